//! Passes on the host module, which shows the host's side of data constructs.
//!
//! A data construct is stores into its offload arrays, then a [`DataCall`]. Any other statement is opaque: a `scope`
//! with a load from each object that it may read and a store to each that it may write, or a call if it may do more.

mod offload_arrays;
mod split_transfer;

use polygpu_abi::openmp::DataCall;
use polygpu_ir::{Function, Inst, Op};

pub use offload_arrays::{Item, OffloadArrays, recover_offload_arrays};
pub use split_transfer::split_transfers;

fn data_call(f: &Function, inst: Inst) -> Option<DataCall> {
    let Op::Call(name) = &f[inst].op else { return None };
    DataCall::from_name(name).filter(|_| f[inst].args.len() == 6)
}
