//! Finds what a function does with each of its parameters, and refuses what no check could make safe.

use std::collections::{HashMap, HashSet};

use polygpu_ir::{Cast, Diagnostic, Function, Inst, Linkage, Module, Op, Type, Value};
use polygpu_opt::CallGraph;

use crate::{Parameter, ParameterKind};

/// Something that holds a pointer, in the function at this position.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Value(usize, Value),
    Result(usize, usize),
}

pub struct Survey {
    /// Where each pointer goes, or one that is derived from it.
    flows: HashMap<Holder, Vec<Holder>>,
    /// The type of each access through a pointer, and whether it is a store.
    accesses: HashMap<Holder, Vec<(Type, bool)>>,
}

impl Survey {
    pub fn of(module: &Module) -> Result<Survey, Diagnostic> {
        let (graph, mut survey) = (CallGraph::new(module), Survey { flows: HashMap::new(), accesses: HashMap::new() });
        for (index, function) in module.functions.iter().enumerate() {
            let refuse = |loc, what: &str| {
                Diagnostic::new(loc, format!("a safe call cannot check {what}; `polygpu::load` compiles it unchecked"))
            };
            for inst in function.walk(function.body()) {
                if let Some(what) = obstacle(module, function, inst) {
                    return Err(refuse(function[inst].loc, &what));
                }
                survey.add(module, &graph, index, inst);
            }
            if graph.is_recursive(index) {
                return Err(refuse(function.loc, &format!("the depth of the recursion of `@{}`", function.name)));
            } else if function.linkage == Linkage::Export && function.result_types.contains(&Type::PTR) {
                return Err(refuse(function.loc, "a result that is a pointer"));
            }
        }
        Ok(survey)
    }

    /// Of the function at `index`.
    pub fn parameters(&self, index: usize, function: &Function) -> Vec<Parameter> {
        let parameter = |(position, &value): (usize, &Value)| Parameter {
            name: function.names.get(&value).map_or_else(|| position.to_string(), ToString::to_string),
            kind: match function.ty(value) {
                Type::Ptr(_) => self.array(Holder::Value(index, value)),
                ty => ParameterKind::Scalar(ty),
            },
        };
        function.params().iter().enumerate().map(parameter).collect()
    }

    fn array(&self, pointer: Holder) -> ParameterKind {
        let (mut pending, mut seen, mut accesses) = (vec![pointer], HashSet::new(), Vec::<(Type, bool)>::new());
        while let Some(holder) = pending.pop() {
            accesses.extend(self.accesses.get(&holder).into_iter().flatten());
            pending.extend(self.flows.get(&holder).into_iter().flatten().filter(|&&next| seen.insert(next)));
        }
        let first = accesses.first().map(|&(ty, _)| ty);
        ParameterKind::Array {
            element: first.filter(|&first| accesses.iter().all(|&(ty, _)| ty == first)),
            is_written: accesses.iter().any(|&(_, is_store)| is_store),
        }
    }

    fn add(&mut self, module: &Module, graph: &CallGraph, index: usize, inst: Inst) {
        let function = &module.functions[index];
        let data = &function[inst];
        let own = |values: &[Value]| values.iter().map(|&value| Holder::Value(index, value)).collect::<Vec<_>>();
        let results_of =
            |callee: usize| (0..module.functions[callee].result_types.len()).map(move |k| Holder::Result(callee, k));
        let mut flow = |from: Vec<Holder>, to: Vec<Holder>| {
            from.into_iter().zip(to).for_each(|(from, to)| self.flows.entry(from).or_default().push(to));
        };
        let carried = |owner: Inst| function.block_params(function[owner].blocks[0]);
        match &data.op {
            Op::Index | Op::Field(_) => flow(own(&data.args), own(&data.results)),
            Op::Select => flow(own(&data.args[1..]), own(&[data.results[0]; 2])),
            Op::For { .. } => {
                flow(own(&data.args[2..]), own(&carried(inst)[1..]));
                flow(own(carried(inst)), own(&data.results));
            }
            Op::Loop => flow(own(&data.args), own(carried(inst))),
            Op::Yield => {
                let owner =
                    function.owner(function.parent(inst)).expect("the verifier allows no yield from a function");
                let receivers = match function[owner].op {
                    Op::For { .. } => &carried(owner)[1..],
                    Op::Loop => carried(owner),
                    _ => &function[owner].results,
                };
                flow(own(&data.args), own(receivers));
            }
            Op::Break(target) => flow(own(&data.args), own(&function[*target].results)),
            Op::Return => flow(own(&data.args), results_of(index).collect()),
            Op::Call(name) => {
                let callee = graph.indices[name];
                let params = module.functions[callee].params().iter().map(|&param| Holder::Value(callee, param));
                flow(own(&data.args), params.collect());
                flow(results_of(callee).collect(), own(&data.results));
            }
            Op::Load | Op::Store => {
                let access = (super::accessed_type(function, inst), data.op == Op::Store);
                self.accesses.entry(Holder::Value(index, data.args[0])).or_default().push(access);
            }
            _ => {}
        }
    }
}

fn obstacle(module: &Module, function: &Function, inst: Inst) -> Option<String> {
    let data = &function[inst];
    match &data.op {
        Op::Call(name) if module.function(name).is_none_or(|callee| callee.linkage == Linkage::Import) => {
            Some(format!("what the imported `@{name}` does"))
        }
        Op::Address(name) if module.data.iter().all(|data| data.name != *name) => {
            Some(format!("the address of `@{name}`, which is not data of the module"))
        }
        Op::Load | Op::Store if super::accessed_type(function, inst).is_ptr() => Some("a pointer in memory".into()),
        Op::Cast(Cast::Bits) if function.ty(data.results[0]).is_ptr() => Some("a pointer made from an integer".into()),
        _ => None,
    }
}
