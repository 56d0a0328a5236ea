//! Turns a choice between two pointers of one table into a choice between their subscripts.

use polygpu_ir::{Block, Cast, Flags, Function, Inst, Op, Remarks, Type};

use crate::motion::{is_speculatable, writes_memory};
use crate::rewriter::Rewriter;
use crate::shape::definition;

/// `i > 0 ? a[i - 1] : a[i]` becomes `a[i > 0 ? i - 1 : i]`.
pub fn choose_rows(f: &mut Function, _: &mut Remarks) -> bool {
    f.walk(f.body()).into_iter().any(|inst| chooses_pointer(f, inst))
        && Rewriter::run_inside_out(f, |r, inst| merge(r, inst).unwrap_or_else(|| r.keep(inst)))
}

fn chooses_pointer(f: &Function, inst: Inst) -> bool {
    f[inst].op == Op::If && matches!(f[inst].results[..], [result] if f.ty(result).is_ptr())
}

fn merge(r: &mut Rewriter, choice: Inst) -> Option<()> {
    chooses_pointer(r.f, choice).then_some(())?;
    let (blocks, ty) = ([0, 1].map(|side| r.f[choice].blocks[side]), r.f.ty(r.f[choice].results[0]));
    let loads = [load_of(r, blocks[0])?, load_of(r, blocks[1])?];
    let addresses = loads.map(|load| r.f[load].args[0]);
    let entries = addresses.map(|address| match definition(r.f, address) {
        Some((Op::Index, &[table, subscript, stride])) => (table, Some((subscript, stride))),
        _ => (address, None),
    });
    let (table, (_, stride)) = (entries[0].0, entries[0].1.or(entries[1].1)?);
    entries.iter().all(|&(own, step)| own == table && step.is_none_or(|(_, own)| own == stride)).then_some(())?;

    for (block, load) in blocks.into_iter().zip(loads) {
        if r.f.parent(load) == block {
            r.f.remove(load);
        }
        r.splice(block);
    }
    let [if_true, if_false] = entries.map(|(_, step)| match step {
        Some((subscript, _)) => r.resize(Cast::SExt, subscript, Type::I64),
        None => r.constant(Type::I64, 0),
    });
    let subscript = r.select(r.f[choice].args[0], if_true, if_false);
    let address = r.index(table, subscript, stride);
    let row = r.emit(Op::Load, &[address], ty, Flags::empty());
    r.replace_results(choice, &[row]);
    Some(())
}

/// The load whose value a branch yields, if it would read the same after the branch, and the rest may always run.
fn load_of(r: &Rewriter, branch: Block) -> Option<Inst> {
    let (&end, insts) = r.f.insts(branch).split_last().filter(|&(&end, _)| r.f[end].op == Op::Yield)?;
    let load = r.f.def_inst(r.f[end].args[0]).filter(|&load| r.f[load].op == Op::Load)?;
    let mut unchanged = r.f.insts(r.block).iter().rev().take_while(|&&inst| !writes_memory(r.f, inst));
    let is_current = insts.contains(&load) || unchanged.any(|&inst| inst == load);
    (is_current && insts.iter().all(|&inst| inst == load || is_speculatable(r.f, inst))).then_some(load)
}
