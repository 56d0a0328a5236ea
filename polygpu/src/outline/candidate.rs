//! A range of instructions as a function of its own.

use std::collections::{HashMap, HashSet};

use polygpu_ir::{Builder, Flags, Function, Inst, Level, Linkage, Module, Value, ValueMap};

use crate::link::{Names, symbol};

/// How many operands name each value.
pub struct UseCounts(HashMap<Value, usize>);

impl UseCounts {
    pub fn new(function: &Function) -> UseCounts {
        UseCounts::within(function, &function.walk(function.body()))
    }

    fn within(function: &Function, insts: &[Inst]) -> UseCounts {
        let mut counts = HashMap::new();
        insts.iter().flat_map(|&inst| &function[inst].args).for_each(|&value| *counts.entry(value).or_default() += 1);
        UseCounts(counts)
    }
}

/// Neighbouring instructions of one block, which no `break` or `return` leaves.
pub struct Range {
    pub insts: Vec<Inst>,
    /// What it uses from outside, but for constants.
    pub inputs: Vec<Value>,
    /// What it defines that is used after it.
    pub outputs: Vec<Value>,
    /// The constants that it uses.
    constants: Vec<Inst>,
}

impl Range {
    pub fn new(function: &Function, insts: &[Inst], uses: &UseCounts) -> Range {
        let all: Vec<Inst> = insts.iter().flat_map(|&inst| function.walk_inst(inst)).collect();
        let mut seen = HashSet::<Value>::new();
        for data in all.iter().map(|&inst| &function[inst]) {
            seen.extend(data.results.iter().chain(data.blocks.iter().flat_map(|&block| function.block_params(block))));
        }
        let from_outside = all.iter().flat_map(|&inst| &function[inst].args).filter(|&&value| seen.insert(value));
        let (constants, inputs): (Vec<Value>, _) = from_outside.partition(|&&value| function.constant(value).is_some());
        let own_uses = UseCounts::within(function, &all);
        let results = insts.iter().flat_map(|&inst| &function[inst].results).copied();
        Range {
            insts: insts.to_vec(),
            inputs,
            outputs: results.filter(|value| uses.0.get(value) > own_uses.0.get(value)).collect(),
            constants: constants.into_iter().filter_map(|value| function.def_inst(value)).collect(),
        }
    }

    /// The candidate: the range as the first function, then all that it refers to.
    ///
    /// `noalias` is not carried over, since another input may be derived from such a parameter.
    pub fn outline(&self, module: &Module, source: &Function) -> Module {
        let mut function = Function::new(
            source.name.clone(),
            Linkage::Export,
            &source.types(&self.inputs),
            &source.types(&self.outputs),
        );
        let first_loop = super::loops(source, self.insts[0]).next();
        function.loc = source[first_loop.unwrap_or(self.insts[0])].loc;
        let mut values: ValueMap = self.inputs.iter().copied().zip(function.params().iter().copied()).collect();
        function.names = values.iter().filter_map(|(old, &new)| Some((new, source.names.get(old)?.clone()))).collect();
        let mut builder = Builder::new(&mut function);
        for &inst in self.constants.iter().chain(&self.insts) {
            builder.copy(source, inst, &mut values);
        }
        builder.return_(&self.outputs.iter().map(|output| values[output]).collect::<Vec<_>>());
        let mut candidate = with_callees(function, module);
        candidate.functions[0].name = Names::of(&candidate).fresh(&format!("{}_region", source.name));
        candidate
    }
}

/// `function`, and then all of `module` that it refers to.
pub fn with_callees(function: Function, module: &Module) -> Module {
    let mut candidate = Module::new(Level::Source, module.files.clone());
    let (mut pending, mut seen) = (vec![function], HashSet::new());
    while let Some(mut function) = pending.pop() {
        for inst in function.walk(function.body()) {
            // The pipeline proves or checks invariance itself, so a false promise cannot change a result.
            function[inst].flags.remove(Flags::INVARIANT);
            let Some(name) = symbol(&function[inst].op).filter(|&name| seen.insert(name.clone())) else { continue };
            candidate.data.extend(module.data.iter().find(|data| data.name == *name).cloned());
            pending.extend(module.function(name).map(internal_copy));
        }
        candidate.functions.push(function);
    }
    candidate
}

fn internal_copy(callee: &Function) -> Function {
    let mut copy = callee.clone();
    if copy.linkage == Linkage::Export {
        copy.linkage = Linkage::Internal;
    }
    copy
}
