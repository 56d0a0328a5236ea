//! Structured control as basic blocks and `phi`s.

use std::fmt;

use polygpu_ir::{Atomic, Block, Bulk, Compare, Diagnostic, Flags, Inst, InstData, Op, Space, Type, Value};
use rustc_hash::FxHashSet;

use super::printer::{Printer, compute, emit, joined};

#[derive(Clone, Copy)]
pub struct Label(pub u32);

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "%b{}", self.0)
    }
}

/// A branch from a block, with the values that it hands on.
#[derive(Clone)]
pub struct Edge {
    from: Label,
    operands: Vec<String>,
}

impl Printer<'_, '_> {
    fn new_labels<const COUNT: usize>(&mut self) -> [Label; COUNT] {
        [(); COUNT].map(|()| Label(self.number()))
    }

    fn edge(&self, from: Label, values: &[Value]) -> Edge {
        Edge { from, operands: values.iter().map(|&value| self.operand(value)).collect() }
    }

    fn jump(&mut self, to: Label, values: &[Value]) -> Edge {
        emit!(self, "br label {to}");
        self.edge(self.label, values)
    }

    /// Starts the basic block in which `receivers` get their values from `edges`.
    fn start(&mut self, label: Label, receivers: &[Value], edges: &[Edge]) {
        self.code += &format!("b{}:\n", label.0);
        self.label = label;
        for (position, &receiver) in receivers.iter().enumerate() {
            let sources = joined(edges.iter().map(|edge| format!("[{}, {}]", edge.operands[position], edge.from)));
            let ty = self.ty(receiver);
            self.define(
                receiver,
                &if edges.is_empty() { format!("freeze {ty} poison") } else { format!("phi {ty} {sources}") },
            );
        }
    }

    /// What `block` hands on, if it yields.
    fn yielded(&self, block: Block) -> Option<&[Value]> {
        let end = &self.function[self.function.terminator(block)?];
        (end.op == Op::Yield).then_some(&end.args)
    }

    /// Prints `block`. If it yields, it goes on at `next`.
    pub fn block(&mut self, block: Block, next: Label) -> Result<Option<Edge>, Diagnostic> {
        let function = self.function;
        let mut from_tiles = FxHashSet::default();
        for &inst in function.insts(block) {
            let data = &function[inst];
            if !data.blocks.is_empty() {
                self.finish_results(block, &std::mem::take(&mut from_tiles));
            } else if self.reads_shared_memory(data) || data.args.iter().any(|arg| from_tiles.contains(arg)) {
                from_tiles.extend(data.results.iter().copied());
            }
            match data.op {
                Op::If => self.if_(data)?,
                Op::For { compare, step } => self.for_(data, compare, step)?,
                Op::Loop | Op::Scope => self.loop_or_scope(inst)?,
                Op::Yield => return Ok(Some(self.jump(next, &data.args))),
                Op::Break(target) => {
                    let edge = self.jump(self.exits[&target].0, &data.args);
                    self.exits.entry(target).and_modify(|(_, edges)| edges.push(edge));
                }
                Op::Return => self.return_(&data.args),
                _ => self.operation(inst)?,
            }
        }
        Ok(None)
    }

    fn reads_shared_memory(&self, data: &InstData) -> bool {
        matches!(data.op, Op::Load | Op::Bulk(Bulk::Load)) && self.function.ty(data.args[0]) == Type::Ptr(Space::Shared)
    }

    /// Makes LLVM compute, before a branch, those of `values` that `block` yields. It would sink a tile's arithmetic to
    /// the end of the loop, where its loads cannot follow, and so keep every operand in a register.
    fn finish_results(&mut self, block: Block, values: &FxHashSet<Value>) {
        let results = self.yielded(block).unwrap_or_default().iter().copied();
        let results = results.filter(|result| values.contains(result) && self.function.ty(*result).bytes() >= 4);
        for result in results.collect::<Vec<_>>() {
            let result = self.typed(result);
            emit!(self, "call void asm sideeffect \"\", \"v\"({result}) nounwind memory(inaccessiblemem: readwrite)");
        }
    }

    fn if_(&mut self, data: &InstData) -> Result<(), Diagnostic> {
        let ([then, otherwise, end], mut edges) = (self.new_labels(), Vec::new());
        emit!(self, "br {}, label {then}, label {otherwise}", self.typed(data.args[0]));
        for (label, &block) in [then, otherwise].into_iter().zip(&data.blocks) {
            self.start(label, &[], &[]);
            edges.extend(self.block(block, end)?);
        }
        self.start(end, &data.results, &edges);
        if self.waiting_loops > 0 && edges.len() == 2 {
            // LLVM does not copy this, so it cannot move a lock's winner out of the loop, where the winner would wait for
            // the lanes that wait for its lock.
            let call = self.intrinsic("void", "amdgcn.wave.barrier", &[]);
            self.line(&call);
        }
        Ok(())
    }

    /// The test comes before the loop and at the end of its body.
    fn for_(&mut self, data: &InstData, compare: Compare, step: i64) -> Result<(), Diagnostic> {
        let (start, bound, body) = (data.args[0], data.args[1], data.blocks[0]);
        let ([head, latch, end], params) = (self.new_labels(), self.function.block_params(body));
        let first = self.edge(self.label, &[&[start], &data.args[2..]].concat());
        let runs = compute!(self, "{}", self.compare(compare, &first.operands[0], bound));
        emit!(self, "br i1 {runs}, label {head}, label {end}");

        let next = format!("%{}.next", params[0]);
        let mut again = self.edge(latch, self.yielded(body).expect("nothing else leaves a `for`"));
        again.operands.insert(0, next.clone());
        let edges = [first, again];
        self.start(head, params, &edges);
        self.block(body, latch)?;
        self.start(latch, &[], &[]);
        let promise = if data.flags.contains(Flags::NO_WRAP) { " nsw" } else { "" };
        emit!(self, "{next} = add{promise} {}, {step}", self.typed(params[0]));
        let repeats = compute!(self, "{}", self.compare(compare, &next, bound));
        let mut hint = String::new();
        if data.flags.contains(Flags::ROLLED) {
            let node = self.metadata(|own| format!("distinct !{{{own}, !{{!\"llvm.loop.unroll.disable\"}}}}"));
            hint = format!(", !llvm.loop {node}");
        }
        emit!(self, "br i1 {repeats}, label {head}, label {end}{hint}");
        self.start(end, &data.results, &edges);
        Ok(())
    }

    fn loop_or_scope(&mut self, inst: Inst) -> Result<(), Diagnostic> {
        let (function, [head, latch, end]) = (self.function, self.new_labels());
        let (data, body) = (&function[inst], function[inst].blocks[0]);
        self.exits.insert(inst, (end, Vec::new()));
        let mut edges = Vec::new();
        if data.op == Op::Scope {
            edges.extend(self.block(body, end)?);
        } else {
            let mut entries = vec![self.jump(head, &data.args)];
            entries.extend(self.yielded(body).map(|values| self.edge(latch, values)));
            self.start(head, function.block_params(body), &entries);
            let takes_lock =
                |inner| matches!(function[inner].op, Op::Atomic(Atomic::CompareSwap | Atomic::Exchange) | Op::Call(_));
            let may_wait = u32::from(function.walk(body).into_iter().any(takes_lock));
            self.waiting_loops += may_wait;
            if self.block(body, latch)?.is_some() {
                self.start(latch, &[], &[]);
                self.jump(head, &[]);
            }
            self.waiting_loops -= may_wait;
        }
        edges.extend(self.exits.remove(&inst).into_iter().flat_map(|(_, breaks)| breaks));
        self.start(end, &data.results, &edges);
        Ok(())
    }
}
