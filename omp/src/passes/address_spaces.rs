//! Address-space inference: a generic pointer that can point into only one kind of memory gets that kind's type.
//!
//! Accesses through it then need no translation, shared addresses take half the registers, and alias analysis tells
//! the kinds apart.
//!
//! Shared and local addresses start at 0, so a pointer just before an array may wrap around. ISO C has no such pointer,
//! but programs do: `while (p >= first) p--`, or `a - 1` for subscripts from 1.

use polygpu_ir::{Builder, Cast, Compare, Function, Inst, Linkage, Module, Op, Remarks, Space, Type, Value, ValueMap};
use polygpu_opt::CallGraph;
use rustc_hash::{FxHashMap, FxHashSet};

use super::pointer_flow::{Node, enters_memory, pointer_operands, receivers};
use super::rewrite;

const PASS: &str = "address-space";

pub fn infer_address_spaces(module: &mut Module, remarks: &mut Remarks) -> bool {
    if !module.functions.iter().any(|f| pointer_operands(f).any(|(_, _, arg)| f.ty(arg) == Type::PTR)) {
        return false;
    }
    let graph = CallGraph::new(module);
    let spaces = solve(module, &graph);
    let mut retyped = vec![FxHashSet::default(); module.functions.len()];
    for (&(index, value), &space) in spaces.iter().filter(|(_, space)| **space != Space::Generic) {
        module.functions[index].set_type(value, Type::Ptr(space));
        retyped[index].insert(value);
    }
    for (index, retyped) in retyped.iter().enumerate() {
        let f = &module.functions[index];
        remark(f, retyped, remarks);
        let wanted = |(inst, position, arg)| {
            let original = if retyped.contains(&arg) { Type::PTR } else { f.ty(arg) };
            let receiver = receivers(module, &graph, index, inst, position).first().copied();
            let received = receiver.map(|(index, value)| module.functions[index].ty(value));
            let ty = received.unwrap_or_else(|| if takes_as_is(f, inst, position) { f.ty(arg) } else { original });
            (ty != f.ty(arg)).then_some(((inst, position), ty))
        };
        let casts = pointer_operands(f).filter_map(wanted).collect();
        repair(&mut module.functions[index], &casts);
    }
    retyped.iter().any(|values| !values.is_empty())
}

/// The space of each generic pointer that is ever given a value.
struct Solver {
    flows: FxHashMap<Node, Vec<Node>>,
    spaces: FxHashMap<Node, Space>,
}

impl Solver {
    fn may_point_to(&mut self, node: Node, space: Space) {
        let mut pending = vec![(node, space)];
        while let Some((node, space)) = pending.pop() {
            let known = self.spaces.get(&node).copied();
            let merged = if known.is_none_or(|known| known == space) { space } else { Space::Generic };
            if known != Some(merged) {
                self.spaces.insert(node, merged);
                pending.extend(self.flows.get(&node).into_iter().flatten().map(|&receiver| (receiver, merged)));
            }
        }
    }
}

/// Memory is taken to hold only global pointers, since a launch starts with no others. That is taken back for each
/// kernel that may store another kind.
fn solve(module: &Module, graph: &CallGraph) -> FxHashMap<Node, Space> {
    let mut solver = Solver { flows: FxHashMap::default(), spaces: FxHashMap::default() };
    let (mut stored, mut stepped_back) = (Vec::new(), Vec::new());
    for (index, f) in module.functions.iter().enumerate() {
        for (inst, position, arg) in pointer_operands(f).filter(|&(_, _, arg)| f.ty(arg) == Type::PTR) {
            solver.flows.entry((index, arg)).or_default().extend(receivers(module, graph, index, inst, position));
            stored.extend(enters_memory(f, inst, position).then_some((index, arg)));
            let is_address =
                position == 0 && matches!(f[inst].op, Op::Load | Op::Store | Op::Atomic(_) | Op::Index | Op::Field(_));
            stepped_back.extend((!is_address && steps_back(f, arg)).then_some((index, arg)));
        }
    }
    let mut loaded = vec![Vec::new(); module.functions.len()];
    for (index, f) in module.functions.iter().enumerate().filter(|(_, f)| f.linkage != Linkage::Import) {
        for &param in f.params().iter().filter(|&&param| f.ty(param) == Type::PTR && f.linkage != Linkage::Internal) {
            solver.may_point_to((index, param), if f.is_kernel() { Space::Global } else { Space::Generic });
        }
        for inst in f.walk(f.body()).into_iter().filter(|&inst| f[inst].blocks.is_empty()) {
            for &result in f[inst].results.iter().filter(|&&result| f.ty(result) == Type::PTR) {
                let space = match f[inst].op {
                    Op::Index | Op::Field(_) | Op::Select => continue,
                    Op::Alloca { .. } => Space::Local,
                    Op::Const(_) => Space::Global,
                    Op::Cast(_) if let Type::Ptr(space) = f.ty(f[inst].args[0]) => space,
                    Op::Cast(_) | Op::Load => {
                        loaded[index].push(result);
                        Space::Global
                    }
                    _ => Space::Generic,
                };
                solver.may_point_to((index, result), space);
            }
        }
    }

    let is_not_global = |node: &Node| solver.spaces.get(node).is_some_and(|&space| space != Space::Global);
    let storing: FxHashSet<usize> = stored.into_iter().filter(is_not_global).map(|(index, _)| index).collect();
    let may_store = |&index: &usize| match module.functions[index].linkage {
        Linkage::Kernel { .. } => graph.reached_from([index]).iter().any(|reached| storing.contains(reached)),
        linkage => linkage == Linkage::Export,
    };
    for index in graph.reached_from((0..module.functions.len()).filter(may_store)) {
        loaded[index].iter().for_each(|&value| solver.may_point_to((index, value), Space::Generic));
    }
    // An address that has wrapped around still reaches its array, but cannot be converted.
    for node in stepped_back {
        if matches!(solver.spaces.get(&node), Some(Space::Shared | Space::Local)) {
            solver.may_point_to(node, Space::Generic);
        }
    }
    solver.spaces
}

/// Whether `pointer` is another one less a constant.
fn steps_back(f: &Function, pointer: Value) -> bool {
    f.def_inst(pointer).is_some_and(|inst| match f[inst].op {
        Op::Field(offset) => offset < 0,
        Op::Index => f[inst].args[1..].iter().any(|&factor| f.constant(factor).is_some_and(|factor| factor < 0)),
        _ => false,
    })
}

/// Whether an operand from which nothing flows may keep the type that it now has.
fn takes_as_is(f: &Function, inst: Inst, position: usize) -> bool {
    let ty = f.ty(f[inst].args[position]);
    match f[inst].op {
        Op::Load | Op::Store => position == 0,
        Op::Atomic(_) => position == 0 && ty != Type::Ptr(Space::Local),
        Op::Compare(_) => ty == f.ty(f[inst].args[1 - position]),
        Op::Cast(_) => ty == f.ty(f[inst].results[0]),
        Op::IsLocal => true,
        _ => false,
    }
}

/// Converts the operands that `casts` lists, and drops the conversions and tests that are now decided.
fn repair(f: &mut Function, casts: &FxHashMap<(Inst, usize), Type>) {
    let mut replacements = ValueMap::default();
    rewrite(f, |builder: &mut Builder, inst| {
        let data = builder.function[inst].clone();
        for (position, &arg) in data.args.iter().enumerate() {
            if let Some(&ty) = casts.get(&(inst, position)) {
                builder.function[inst].args[position] = builder.cast(Cast::Bits, arg, ty);
            }
        }
        if let Op::Compare(order) = data.op
            && let Type::Ptr(Space::Shared | Space::Local) = builder.ty(builder.function[inst].args[0])
        {
            builder.function[inst].op = Op::Compare(signed(order));
        }
        let replacement = match (data.op, data.args.first().map(|&arg| builder.ty(arg))) {
            (Op::Cast(Cast::Bits), Some(from)) if from == builder.ty(data.results[0]) => data.args[0],
            (Op::IsLocal, Some(Type::Ptr(space))) if space != Space::Generic => builder.bool(space == Space::Local),
            _ => return true,
        };
        replacements.insert(data.results[0], replacement);
        false
    });
    f.replace_uses(&replacements);
}

/// The comparison under which an address that has wrapped around lies before the others.
fn signed(order: Compare) -> Compare {
    match order {
        Compare::ULt => Compare::SLt,
        Compare::ULe => Compare::SLe,
        Compare::UGt => Compare::SGt,
        Compare::UGe => Compare::SGe,
        other => other,
    }
}

fn remark(f: &Function, retyped: &FxHashSet<Value>, remarks: &mut Remarks) {
    let accesses = pointer_operands(f).filter(|&(inst, position, _)| {
        position == 0 && matches!(f[inst].op, Op::Load | Op::Store | Op::Atomic(_)) && f[inst].loc.line > 0
    });
    let (known, others): (Vec<_>, Vec<_>) = accesses.partition(|(_, _, pointer)| retyped.contains(pointer));
    if !known.is_empty() {
        remarks.done(PASS, f.loc, format!("found the address space of {} of the accesses here", known.len()));
    }
    if let Some(&(inst, ..)) = others.iter().find(|&&(_, _, pointer)| f.ty(pointer) == Type::PTR) {
        let reason = "its pointer may point to a local variable or elsewhere";
        let remedy = "do not store, return or mix in the addresses of local variables";
        remarks.missed(PASS, f[inst].loc, format!("the access uses a generic address: {reason}; {remedy}"));
    }
}
