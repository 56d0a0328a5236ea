//! Fuses multiplications into the additions that use them, where the user's flags allow the different rounding.

use polygpu_ir::{Binary, Flags, Function, Inst, Op, Remarks, Unary};
use rustc_hash::FxHashSet;

use crate::rewriter::Rewriter;

/// Makes an `fma` of each `fadd` or `fsub` of an `fmul`, if both may fuse. Reports those in loops that may not.
pub fn fuse_multiply_add(f: &mut Function, remarks: &mut Remarks) -> bool {
    let earlier = remarks.0.iter().filter(|remark| remark.pass == "fuse");
    let mut reported: FxHashSet<(u32, u32)> = earlier.map(|remark| (remark.loc.file, remark.loc.line)).collect();
    Rewriter::run_inside_out(f, |r, inst| {
        if !matches!(r.f[inst].op, Op::Binary(Binary::FAdd | Binary::FSub)) {
            return r.keep(inst);
        }
        let f = &*r.f;
        let product_at =
            |side: usize| f.def_inst(f[inst].args[side]).filter(|&def| f[def].op == Op::Binary(Binary::FMul));
        let mut products = [0, 1].into_iter().filter_map(|side| Some((side, product_at(side)?))).peekable();
        let has_product = products.peek().is_some();
        match products.find(|&(_, product)| (f[inst].flags & f[product].flags).contains(Flags::MAY_FUSE)) {
            Some((side, product)) => return fuse(r, inst, side, product),
            None if has_product && f.is_in_loop(r.block) && reported.insert((r.loc.file, r.loc.line)) => {
                let message = "this multiply and add would be one faster instruction with -ffp-contract=fast";
                remarks.missed("fuse", r.loc, message);
            }
            None => {}
        }
        r.keep(inst);
    })
}

/// Replaces `sum`, whose operand at `side` is `product`.
fn fuse(r: &mut Rewriter, sum: Inst, side: usize, product: Inst) {
    let mut args = [r.f[product].args[0], r.f[product].args[1], r.f[sum].args[1 - side]];
    let ty = r.f.ty(args[0]);
    if r.f[sum].op == Op::Binary(Binary::FSub) {
        let subtracted = if side == 0 { &mut args[2] } else { &mut args[0] };
        *subtracted = r.emit(Op::Unary(Unary::FNeg), &[*subtracted], ty, Flags::empty());
    }
    let fused = r.emit(Op::Fma, &args, ty, Flags::empty());
    r.replace_results(sum, &[fused]);
}
