//! Calls to functions of the same file, and those functions.
//!
//! A callee takes the address for a struct result, then its own parameters (a struct as the address of a copy), then
//! the addresses of the globals that it and its callees use.

use std::collections::BTreeSet;
use std::rc::Rc;

use polygpu_ir::{Function, Linkage, Type, Value, ValueMap};

use super::access::{Access, Root};
use super::{Lowered, Lowering, Returns, Translator};
use crate::ast::{Definition, Expr, FunctionId, Obstacle, Storage, VariableId};
use crate::source::Offset;
use crate::types::{CType, RecordId};

const MAX_CALL_DEPTH: usize = 8;
/// In instructions. Inlining a tree of calls can take exponential room.
const MAX_INLINED_SIZE: usize = 50_000;

pub struct Callee {
    pub function: Function,
    pub calls: Vec<Rc<Callee>>,
    globals: Vec<VariableId>,
    /// Those that reach outside its own variables.
    pub(super) accesses: BTreeSet<Access>,
    records: BTreeSet<RecordId>,
    has_loop: bool,
    deepest: usize,
    inlined_size: usize,
}

impl<'a> Translator<'a> {
    fn callee(&mut self, id: FunctionId, definition: &'a Definition, at: Offset) -> Lowered<Rc<Callee>> {
        let name = &self.unit.functions[id].name;
        if let Some(known) = self.callees.get(&id) {
            return known.clone();
        } else if self.open.contains(&id) {
            return Err(Obstacle::new(at, "a recursive call is not supported"));
        } else if self.open.len() == MAX_CALL_DEPTH {
            return Err(Obstacle::new(at, format!("the call to `{name}` is nested too deeply")));
        }
        self.open.push(id);
        let callee = self.lower_callee(name, definition).map(Rc::new).map_err(|mut obstacle| {
            if definition.span.contains(&obstacle.at) {
                obstacle.message += &format!(", in `{name}`");
            }
            obstacle
        });
        self.open.pop();
        self.callees.insert(id, callee.clone());
        callee
    }

    fn lower_callee(&mut self, name: &str, definition: &'a Definition) -> Lowered<Callee> {
        let mut function = Function::new(name, Linkage::Internal, &[], definition.result.scalar().as_slice());
        function.loc = self.source.loc(definition.span.start);
        let mut lowering = Lowering::new(self, definition, &mut function);
        lowering.refuse_parallel_pragmas(&definition.span)?;
        lowering.function_body()?;
        let mut replacements = ValueMap::default();
        let free = std::mem::take(&mut lowering.free);
        for (&global, free) in &free {
            let variable = &lowering.unit.variables[global];
            if variable.storage != Storage::Global {
                let at = free.named_at.unwrap_or(definition.span.start);
                return Err(Obstacle::new(at, format!("a jump passes over the declaration of `{}`", variable.name)));
            }
            replacements.insert(free.address, lowering.parameter(Type::PTR, global));
        }
        let Lowering { accesses, calls, records, locals, deepest, .. } = lowering;
        function.replace_uses(&replacements);
        let is_own =
            |access: &Access| matches!(access.root, Root::Variable(variable) if locals.contains_key(&variable));
        let inlined_size = inlined_size(&function, &calls, definition.span.start)?;
        Ok(Callee {
            function,
            globals: free.into_keys().collect(),
            accesses: accesses.into_iter().filter(|access| !is_own(access)).collect(),
            records,
            has_loop: definition.body.has_loop || calls.iter().any(|callee| callee.has_loop),
            deepest,
            inlined_size,
            calls,
        })
    }
}

pub fn inlined_size(function: &Function, calls: &[Rc<Callee>], at: Offset) -> Lowered<usize> {
    let size = function.walk(function.body()).len() + calls.iter().map(|callee| callee.inlined_size).sum::<usize>();
    if size > MAX_INLINED_SIZE {
        Err(Obstacle::new(at, "the code is too large with its calls inlined"))
    } else {
        Ok(size)
    }
}

impl<'a> Lowering<'_, 'a> {
    /// Adds a parameter that is named after a variable.
    pub(super) fn parameter(&mut self, ty: Type, variable: VariableId) -> Value {
        let value = self.builder.function.add_param(self.builder.function.body(), ty);
        self.name(value, variable);
        value
    }

    pub(super) fn function_body(&mut self) -> Lowered<()> {
        self.receive_parameters()?;
        self.statement(&self.definition.body)?;
        if self.has_ended() { Ok(()) } else { self.return_(None, self.definition.span.end - 1) }
    }

    fn receive_parameters(&mut self) -> Lowered<()> {
        let Definition { result, parameters, span, .. } = self.definition;
        self.returns = match result {
            CType::Void => Returns::Directly,
            CType::Record { .. } => Returns::Through(self.builder.function.add_param(self.builder.block, Type::PTR)),
            _ => self.scalar(result, span.start).map(|_| Returns::Directly)?,
        };
        for parameter in parameters {
            let ty = &self.unit.variables[parameter.variable].ty;
            if ty.is_aggregate() {
                let copy = self.parameter(Type::PTR, parameter.variable);
                self.locals.insert(parameter.variable, copy);
            } else {
                let value = self.parameter(self.scalar(ty, parameter.at)?, parameter.variable);
                let address = self.reserve(parameter)?;
                self.builder.store(address, value);
            }
        }
        parameters.iter().try_for_each(|parameter| self.measure_variable(parameter))
    }

    fn callable(&self, id: FunctionId, call: &Expr) -> Lowered<&'a Definition> {
        let function = &self.unit.functions[id];
        let refuse = |why: &str| Err(Obstacle::new(call.at, format!("the call to `{}` {why}", function.name)));
        match (&function.definition, function.replaceable) {
            (None, _) => refuse("cannot be made on the device"),
            (_, Some(reason)) => refuse(&format!("cannot be inlined: {reason}")),
            (Some(Err(obstacle)), _) => {
                Err(Obstacle::new(obstacle.at, format!("{}, in `{}`", obstacle.message, function.name)))
            }
            (Some(Ok(definition)), _) if definition.is_variadic => refuse("has a variable number of arguments"),
            (Some(Ok(definition)), _) if !definition.fits(call) => refuse("does not match its definition"),
            (Some(Ok(definition)), _) => Ok(definition),
        }
    }

    pub(super) fn call(&mut self, id: FunctionId, call: &Expr) -> Lowered<Option<Value>> {
        if let Some(value) = self.library_value(call)? {
            return Ok(Some(value));
        }
        if let Some(results) = self.host_call(call, None)? {
            return Ok(results.first().copied());
        }
        if self.error_call(call) {
            return Ok(None);
        }
        let (at, definition) = (call.at, self.callable(id, call)?);
        let callee = self.translator.callee(id, definition, at)?;
        if callee.has_loop && self.loop_depth == 0 && self.is_range() {
            return Err(Obstacle::new(
                at,
                format!("the loops of `{}` are considered on their own", callee.function.name),
            ));
        }
        self.descend(callee.deepest + 1, at)?;
        let result = call.ty.is_aggregate().then(|| self.allocate(&call.ty, at)).transpose()?;
        let mut arguments = Vec::from_iter(result);
        let start = self.accesses.len();
        for (argument, parameter) in call.operands.iter().zip(&definition.parameters) {
            let ty = &self.unit.variables[parameter.variable].ty;
            arguments.push(self.unsequenced(start, at, |this| this.argument(argument, ty))?);
        }
        arguments.extend(callee.globals.iter().map(|&global| self.variable_address(global, None)));
        for access in &callee.accesses {
            let passed = |variable| definition.parameters.iter().position(|parameter| parameter.variable == variable);
            let root = match access.root {
                Root::Through(parameter) => {
                    passed(parameter).map_or(Root::Unknown, |position| self.pointer_root(&call.operands[position]))
                }
                root => root,
            };
            self.accesses.push(Access { root, in_call: true, ..*access });
        }
        self.records.extend(&callee.records);
        let results = self.at(at).call(callee.function.name.clone(), &arguments, &callee.function.result_types);
        self.calls.push(callee);
        Ok(result.or(results.first().copied()))
    }

    pub(super) fn argument(&mut self, argument: &Expr, ty: &CType) -> Lowered<Value> {
        if !ty.is_aggregate() || argument.ty != *ty {
            return self.value_as(argument, ty);
        }
        let copy = self.allocate(ty, argument.at)?;
        self.initialize(copy, argument)?;
        Ok(copy)
    }
}
