//! Finds the updates that tensor cores can do: `sum += p * q` in `f64`, where all results of a row share `p` and all of
//! a column share `q`, and the two operations may be fused.

use polygpu_arch::{ARCHITECTURES, Arch, MatrixShape};
use polygpu_ir::{Binary, Flags, Inst, Op, Type, Value};
use polygpu_poly::Expr;
use polygpu_scop::Scop;

use crate::{Factor, Kernel, Phase, Product, Tile};

/// The threads of a warp along x and y as the tensor cores have them.
pub const MATRIX_LANES: [u32; 2] = [4, 8];
/// How many neighbouring results a thread has there, along x.
pub const MATRIX_RUN: u32 = 2;

impl Kernel {
    /// Whether its threads and their results make up whole matrices of this shape.
    pub fn suits(&self, shape: MatrixShape) -> bool {
        let ([x, y, ..], [across, down]) = (&self.axes[..], MATRIX_LANES) else { return false };
        x.threads.is_multiple_of(across)
            && y.threads.is_multiple_of(down)
            && x.points.is_multiple_of(MATRIX_RUN)
            && y.points.is_multiple_of(shape.rows / down)
    }
}

impl Phase {
    /// Its product, if its full strips are whole steps of this shape.
    pub fn product(&self, shape: MatrixShape) -> Option<&Product> {
        let strips = self.strips.as_ref()?;
        strips.product.as_ref().filter(|_| strips.length.is_multiple_of(shape.depth) && self.unguarded.is_some())
    }
}

/// A phase's product, and in words the architectures whose tensor cores do it. None if there are none.
pub fn with_architectures<'p>(kernel: &Kernel, phase: &'p Phase) -> Option<(&'p Product, String)> {
    let on = |arch: &Arch| phase.product(arch.f64_matrix.filter(|&shape| kernel.suits(shape))?);
    let first = ARCHITECTURES.iter().find(|arch| on(arch).is_some())?;
    let last = ARCHITECTURES.iter().rfind(|arch| on(arch).is_some())?;
    let is_newest = Arch::for_device(u32::MAX) == Some(last);
    let end = if is_newest { "and later".to_string() } else { format!("to {}", last.name) };
    Some((on(first)?, format!("{} {end}", first.name)))
}

/// The statement must keep what it writes in a register.
pub fn find(scop: &Scop, statement: usize, tiles: &[Tile]) -> Option<Product> {
    let (own, function) = (&scop.statements[statement], &scop.function);
    let write = own.only_write()?;
    if write.ty != Type::F64 || write.guard != Expr::Bool(true) || !own.insts.contains(&write.inst) {
        return None;
    }
    let fusable = |value: Value| {
        let inst = function.def_inst(value).filter(|inst| own.insts.contains(inst))?;
        function[inst].flags.contains(Flags::MAY_FUSE).then(|| (&function[inst].op, &function[inst].args))
    };
    let is_sum = |value: Value| {
        own.accesses_to(write.array).any(|read| {
            function.def_inst(value) == Some(read.inst) && read.subscripts == write.subscripts && read.ty == write.ty
        })
    };
    let (product, is_subtracted) = match fusable(function[write.inst].args[1])? {
        (Op::Binary(Binary::FAdd), terms) if is_sum(terms[1]) => (terms[0], false),
        (Op::Binary(op @ (Binary::FAdd | Binary::FSub)), terms) if is_sum(terms[0]) => (terms[1], *op == Binary::FSub),
        _ => return None,
    };
    let (Op::Binary(Binary::FMul), operands) = fusable(product)? else { return None };

    let factor = |value: Value, shared_along: usize| {
        let is_shared = |load: Inst| {
            let serves = |tile: &&Tile| tile.accesses.iter().any(|access| (access.0, access.1) == (statement, load));
            tiles.iter().find(serves).is_some_and(|tile| !tile.moves_with(shared_along))
        };
        let (mut insts, mut pending) = (Vec::new(), vec![value]);
        while let Some(value) = pending.pop() {
            let is_fixed = function.constant(value).is_some() || scop.invariants.contains(&value);
            let inst = match function.def_inst(value) {
                _ if scop.counters.contains_key(&value) => return None,
                _ if is_fixed => continue,
                inst => inst?,
            };
            match function[inst].op {
                _ if insts.contains(&inst) => continue,
                Op::Load if is_shared(inst) => {}
                Op::Binary(_) | Op::Unary(_) | Op::Cast(_) | Op::Compare(_) | Op::Select => {
                    pending.extend(&function[inst].args)
                }
                _ => return None,
            }
            insts.push(inst);
        }
        Some(Factor { insts: own.insts.iter().copied().filter(|inst| insts.contains(inst)).collect(), value })
    };
    let [of_row, of_column] =
        [0, 1].into_iter().find_map(|side| Some([factor(operands[side], 0)?, factor(operands[1 - side], 1)?]))?;
    Some(Product { statement, of_row, of_column, is_subtracted })
}
