//! Outlines a range of statements: lowers it, then decides what it takes and what it gives.

use std::collections::BTreeSet;
use std::rc::Rc;

use polygpu_ir::{Function, Level, Linkage, Loc, Module, Op, Type, Value, ValueMap};
use rustc_hash::{FxHashMap, FxHashSet};

use super::access::Root;
use super::call::{Callee, inlined_size};
use super::{Free, HostCall, Lowered, Lowering, Translator};
use crate::ast::{Declarator, Definition, Expr, Obstacle, Stmt, StmtKind, Storage, VariableId, has_label};
use crate::liveness::Liveness;
use crate::source::Offset;
use crate::surroundings::{Known, Lifted, known_value};
use crate::types::{CType, RecordId};

const MAX_SCRATCH_BYTES: i64 = 256;

/// How the call site gets one argument.
#[derive(Clone, Copy)]
pub enum Input {
    Value(VariableId),
    Address(VariableId),
    /// Of a global that only callees name. At the call site it may be hidden, or not declared yet.
    GlobalAddress(VariableId),
    /// `sizeof` of the variable with this many `[0]` after it.
    Size(VariableId, usize),
    /// The function that makes the host's calls for the range that starts here.
    HostFunction(Offset),
    /// The address of the count of that function's output.
    OutputCount,
}

pub struct Outlined {
    pub module: Module,
    /// One for each parameter.
    pub inputs: Vec<Input>,
    /// One for each result.
    pub outputs: Vec<VariableId>,
    /// The types of the results after those: whether the range has returned, and with what.
    pub returned: Vec<Type>,
    pub records: BTreeSet<RecordId>,
    pub host_calls: Vec<HostCall>,
    /// For each location in the module, the position of the first statement that has or calls that code.
    pub owners: FxHashMap<Loc, usize>,
}

impl<'a> Translator<'a> {
    /// On failure, gives the position of the statement that is in the way too, if it is one statement.
    pub fn outline(
        &mut self,
        name: &str,
        definition: &'a Definition,
        liveness: &Liveness,
        statements: &[Stmt],
        lifted: &[Lifted],
    ) -> Result<Outlined, (Obstacle, Option<usize>)> {
        let first_loop = statements[0].walk().find(|statement| statement.is_loop());
        let at = first_loop.unwrap_or(&statements[0]).span.start;
        let mut function = Function::new(name, Linkage::Export, &[], &[]);
        function.loc = self.source.loc(at);
        let files = self.source.files.clone();
        let mut lowering = Lowering::new(self, definition, &mut function);
        // A jump into the original code would pass over the count of its output.
        lowering.host.are_allowed = !has_label(statements);
        let (mut owners, mut callees) = (FxHashMap::default(), Vec::new());
        for (position, statement) in statements.iter().enumerate() {
            let body = lowering.builder.block;
            let (first_inst, first_call) = (lowering.builder.function.insts(body).len(), lowering.calls.len());
            let lowered = lowering.refuse_parallel_pragmas(&statement.span).and_then(|()| match &statement.kind {
                StmtKind::Declare { variables, .. }
                    if lifted.iter().any(|lifted| lifted.statement == statement.span) =>
                {
                    variables.iter().try_for_each(|declarator| lowering.initialize_lifted(declarator))
                }
                _ if position + 1 == statements.len() => lowering.last_statement(statement),
                _ => lowering.statement(statement),
            });
            lowered.map_err(|obstacle| (obstacle, Some(position)))?;
            let known = callees.len();
            add_callees(&lowering.calls[first_call..], &mut callees);
            let own = &*lowering.builder.function;
            let insts = own.insts(body)[first_inst..].iter().flat_map(|&inst| own.walk_inst(inst));
            let called = callees[known..].iter().map(|callee| &callee.function);
            let called = called.flat_map(|callee| callee.walk(callee.body()).into_iter().map(|inst| callee[inst].loc));
            for loc in insts.map(|inst| own[inst].loc).chain(called) {
                owners.entry(loc).or_insert(position);
            }
        }
        inlined_size(lowering.builder.function, &lowering.calls, at).map_err(|obstacle| (obstacle, None))?;
        let (inputs, outputs) =
            lowering.check_moves().and_then(|()| lowering.connect(liveness, statements)).map_err(|obstacle| {
                let position = statements.iter().position(|statement| statement.span.contains(&obstacle.at));
                (obstacle, position)
            })?;
        let Lowering { records, host, .. } = lowering;
        function.name = format!("{name}_line{}", function.loc.line).into();
        while callees.iter().any(|callee| callee.function.name == function.name) {
            function.name = format!("{}_", function.name).into();
        }
        let returned = function.result_types[outputs.len()..].to_vec();
        let mut module = Module::new(Level::Source, files);
        module.functions.push(function);
        module.functions.extend(callees.iter().map(|callee| callee.function.clone()));
        module.functions.extend(host.imports);
        super::error_exit::declare(&mut module);
        Ok(Outlined { module, inputs, outputs, returned, records, host_calls: host.calls, owners })
    }
}

/// Adds the functions that `calls` lead to, each once.
fn add_callees(calls: &[Rc<Callee>], callees: &mut Vec<Rc<Callee>>) {
    for callee in calls {
        if !callees.iter().any(|known| Rc::ptr_eq(known, callee)) {
            callees.push(callee.clone());
            add_callees(&callee.calls, callees);
        }
    }
}

impl Lowering<'_, '_> {
    fn initialize_lifted(&mut self, declarator: &Declarator) -> Lowered<()> {
        let Some(initializer) = &declarator.initializer else { return Ok(()) };
        let address = self.variable_address(declarator.variable, Some(declarator.at));
        self.initialize(address, initializer)?;
        self.log(&Expr::of_variable(declarator.variable, self.unit, declarator.at), true);
        Ok(())
    }

    /// Whether the range can work on a copy of a variable that is declared outside it.
    fn is_copied(&self, id: VariableId, free: &Free, is_written: bool) -> bool {
        let variable = &self.unit.variables[id];
        if variable.is_followed() {
            return variable.ty.scalar().is_some();
        }
        // Old C counts and sums in globals. In memory they would tie iterations together, so copy those that no pointer
        // reaches.
        let (CType::Int { ty, .. } | CType::Float(ty)) = variable.ty else { return false };
        let is_strict = self.translator.has_strict_aliasing
            && !self.records.iter().any(|&record| self.unit.has_overlapping_members(record));
        let mut indirect = self.accesses.iter().filter(|access| !matches!(access.root, Root::Variable(_)));
        is_written
            && free.named_at.is_some()
            && !variable.is_aliased
            && (!variable.escapes || indirect.all(|access| is_strict && access.ty != ty && access.ty != Type::I8))
    }

    /// Whether a small array or struct that is declared outside the range has no value before it and no use after it.
    /// As a local of the range it can become scalars, where memory would tie all iterations together.
    fn is_scratch(&self, id: VariableId, liveness: &Liveness, statements: &[Stmt]) -> bool {
        let (variable, last) = (&self.unit.variables[id], &statements[statements.len() - 1]);
        let outside = [self.definition.span.start..statements[0].span.start, last.span.end..self.definition.span.end];
        let words = outside.iter().flat_map(|span| self.translator.source.words_in(span));
        variable.storage == Storage::Automatic
            && variable.ty.is_aggregate()
            && variable.ty.size().is_some_and(|bytes| bytes <= MAX_SCRATCH_BYTES)
            && !variable.escapes
            && !variable.has_initializer
            && !liveness.is_live_after(last, id)
            && words.filter(|&word| word == variable.name.as_bytes()).count() == 1
    }

    /// Gives the function its parameters and results.
    fn connect(&mut self, liveness: &Liveness, statements: &[Stmt]) -> Lowered<(Vec<Input>, Vec<VariableId>)> {
        let written: FxHashSet<VariableId> = (self.accesses.iter())
            .filter_map(
                |access| if let (Root::Variable(id), true) = (access.root, access.writes) { Some(id) } else { None },
            )
            .collect();
        let free = std::mem::take(&mut self.free);
        let copied: BTreeSet<VariableId> = free
            .iter()
            .filter(|&(&id, free)| self.is_copied(id, free, written.contains(&id)))
            .map(|(&id, _)| id)
            .collect();
        let variables = &self.unit.variables;
        let last = &statements[statements.len() - 1];
        let is_output = |&id: &VariableId| {
            written.contains(&id) && (!variables[id].is_followed() || liveness.is_live_after(last, id))
        };
        let outputs: Vec<VariableId> = copied.iter().copied().filter(is_output).collect();
        let needed = liveness.before(statements, &outputs);

        let body = self.builder.function.take_insts(self.builder.block);
        let (mut inputs, mut replacements, mut stepping) = (Vec::new(), ValueMap::default(), Vec::new());
        let mut on_entry = FxHashMap::default();
        if !self.host.calls.is_empty() {
            inputs.extend([Input::HostFunction(statements[0].span.start), Input::OutputCount]);
        }
        for (&id, free) in &free {
            let (variable, at) = (&variables[id], statements[0].span.start);
            let is_scratch = self.is_scratch(id, liveness, statements);
            let address = if is_scratch || copied.contains(&id) {
                let copy = self.allocate(&variable.ty, at)?;
                self.name(copy, id);
                let is_needed = !is_scratch && (!variable.is_followed() || needed.contains(id));
                let context = (self.translator.source, self.translator.dialect);
                let known = (is_needed && variable.is_followed() && written.contains(&id))
                    .then(|| known_value(self.unit, context, self.definition, &statements[0], id));
                if let Some(known) = known.flatten() {
                    stepping.push((id, copy, known));
                } else if is_needed {
                    let value = self.parameter(self.scalar(&variable.ty, at)?, id);
                    self.builder.store(copy, value);
                    inputs.push(Input::Value(id));
                    on_entry.insert(Known::ValueOf(id), value);
                }
                copy
            } else if variable.is_register {
                let message = format!("`{}` is `register`, so its address cannot be passed", variable.name);
                return Err(Obstacle::new(free.named_at.unwrap_or(at), message));
            } else {
                inputs.push(if free.named_at.is_some() { Input::Address(id) } else { Input::GlobalAddress(id) });
                *on_entry.entry(Known::AddressOf(id)).or_insert(self.parameter(Type::PTR, id))
            };
            replacements.insert(free.address, address);
            for (&level, &stand_in) in free.sizes.iter().rev() {
                let size = self.builder.function.add_param(self.builder.block, Type::I64);
                self.builder.function.names.insert(size, format!("{}_stride", variable.name).into());
                inputs.push(Input::Size(id, variable.ty.depth_of_variable_level(level)));
                replacements.insert(stand_in, size);
            }
        }
        // An index of a buffer shows its period only with its first value. And a pointer that starts as another would
        // seem to be an array that overlaps it.
        for (id, copy, known) in stepping {
            let ty = self.scalar(&variables[id].ty, statements[0].span.start)?;
            let value = match known {
                Known::Bits(bits) => self.builder.int(ty, bits),
                _ => on_entry.get(&known).copied().unwrap_or_else(|| {
                    inputs.push(Input::Value(id));
                    self.parameter(ty, id)
                }),
            };
            self.builder.store(copy, value);
        }
        body.into_iter().for_each(|inst| self.builder.function.append(self.builder.block, inst));

        let mut results: Vec<Value> = Vec::new();
        for id in &outputs {
            let ty = self.scalar(&variables[*id].ty, last.span.start)?;
            results.push(self.at(last.span.start).load(ty, free[id].address));
        }
        results.extend(self.early_results());
        self.builder.function.result_types = self.builder.function.types(&results);
        self.builder.inst(Op::Return, &results, &[]);
        self.builder.function.replace_uses(&replacements);
        Ok((inputs, outputs))
    }
}
