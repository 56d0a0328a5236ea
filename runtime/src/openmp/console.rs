//! Prints what a kernel on an AMD GPU has left in its module's [console](polygpu_abi::console).

use std::sync::Mutex;

use polygpu_abi::console::{ARGUMENTS, CAPACITY, HAS_TRAPPED, RECORDS, USED};

use crate::block::Strip;
use crate::device::lock;
use crate::failure::{Failure, Result};
use crate::lane::{Direction, Lane};

/// The lock keeps the kernels of other threads from writing while the records are read.
pub struct Console(Mutex<u64>);

impl Console {
    pub fn at(address: u64) -> Console {
        Console(Mutex::new(address))
    }

    /// Calls `launch`, waits for its kernel, and prints. A kernel that has trapped is a failure.
    pub fn attend<T>(&self, lane: &mut Lane, launch: impl FnOnce(&Lane) -> Result<T>) -> Result<T> {
        let (address, traffic) = (lock(&self.0), lane.traffic);
        let launched = launch(lane)?;
        lane.fetch(0, *address, RECORDS as usize)?;
        lane.wait()?;
        let field = |lane: &mut Lane, offset, bytes| number(lane.staging(), offset, bytes).unwrap_or(0);
        let (has_trapped, used) = (field(lane, HAS_TRAPPED, 4) != 0, field(lane, USED, 8));
        if used > 0 || has_trapped {
            let mut records = vec![0; used.min(CAPACITY) as usize];
            // SAFETY: the vector outlives the wait, which a failed copy does not need.
            unsafe {
                lane.copy(Direction::ToHost, Strip::single(records.as_mut_ptr(), *address + RECORDS, records.len()))
            }?;
            lane.wait()?;
            lane.zero(*address, RECORDS as usize)?;
            lane.wait()?;
            print(&records);
        }
        if used > CAPACITY {
            eprintln!("polygpu: warning: a kernel printed more than {} MiB, and the rest is lost", CAPACITY >> 20);
        }
        // These bytes are not the program's data.
        lane.traffic = traffic;
        if has_trapped { Err(Failure::Unfit("its kernel stopped at a trap".into())) } else { Ok(launched) }
    }
}

fn number(bytes: &[u8], offset: u64, width: u64) -> Option<u64> {
    let bytes = bytes.get(usize::try_from(offset).ok()?..)?.get(..width as usize)?;
    Some(bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
}

/// To C's `stdout`, so that it keeps its place among what the host prints.
fn print(mut records: &[u8]) {
    while let Some(record) =
        number(records, 0, 4).filter(|&size| size > 0).and_then(|size| records.split_off(..size as usize))
    {
        let mut read = |offset, width| number(record, offset, width).ok_or(());
        let expanded = read(4, 4).and_then(|format| polygpu_sim::expand_format(&mut read, format, ARGUMENTS));
        // SAFETY: `putchar` takes any byte.
        expanded.into_iter().flat_map(|(text, _)| text).for_each(|byte| _ = unsafe { libc::putchar(byte.into()) });
    }
}
