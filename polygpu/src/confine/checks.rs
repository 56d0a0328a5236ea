//! Rewrites a host function so that it checks each access and each division, and returns at the first that fails.
//!
//! Every pointer gets a companion: the address of the [`Window`] of the memory that it was derived from. Companions
//! are added at the end of each list of values that holds pointers. A function also takes the list of all windows,
//! and gives 0 or the number of the site that has failed.

use std::collections::{BTreeMap, HashSet};
use std::mem::offset_of;

use polygpu_ir::{Binary, Block, Builder, Cast, Compare, Function, Inst, Linkage, Name, Op, Type, Value, ValueMap};
use polygpu_opt::alias::base_pointer;
use polygpu_runtime::embedded::Window;

use super::{Fixed, Site};

/// What the functions of one module share.
pub struct Checks {
    /// The functions that get checks. The others are regions, which the runtime checks.
    pub checked: HashSet<Name>,
    /// The import that is called when a window does not admit an access.
    pub miss: Name,
    /// What the first windows are for. Those of the arguments follow.
    pub fixed: Vec<Fixed>,
    pub sites: Vec<Site>,
}

struct Rewrite<'a> {
    checks: &'a mut Checks,
    windows: Value,
    companions: ValueMap,
    /// The windows whose limits are final in the current loop.
    ready: HashSet<Value>,
}

impl Checks {
    pub fn add_to(&mut self, function: &mut Function) {
        let (body, params) = (function.body(), function.params().to_vec());
        let mut companions = ValueMap::default();
        add_companions(function, &params, &mut companions, |function| function.add_param(body, Type::PTR));
        let windows = function.add_param(body, Type::PTR);
        let pointers = function.result_types.iter().filter(|ty| ty.is_ptr()).count();
        function.result_types.extend(std::iter::repeat_n(Type::PTR, pointers).chain([Type::I32]));
        function.linkage = Linkage::Internal;
        Rewrite { checks: self, windows, companions, ready: HashSet::new() }.block(function, body);
    }
}

/// The address of a window.
pub fn window(builder: &mut Builder, windows: Value, number: usize) -> Value {
    builder.field(windows, (number * size_of::<Window>()) as i64)
}

/// The address of a window's `start`.
pub fn start_of(builder: &mut Builder, window: Value) -> Value {
    builder.field(window, offset_of!(Window, start) as i64)
}

fn add_companions(
    function: &mut Function,
    values: &[Value],
    companions: &mut ValueMap,
    add: impl Fn(&mut Function) -> Value,
) {
    for &value in values {
        if function.ty(value).is_ptr() {
            companions.insert(value, add(function));
        }
    }
}

impl Rewrite<'_> {
    fn block(&mut self, function: &mut Function, block: Block) {
        for inst in function.take_insts(block) {
            let loc = function[inst].loc;
            self.instruction(&mut Builder { function, block, loc }, inst);
        }
    }

    /// A pointer of unknown origin, such as null, has the empty window.
    fn companion(&mut self, builder: &mut Builder, pointer: Value) -> Value {
        self.companions.get(&pointer).copied().unwrap_or_else(|| window(builder, self.windows, 0))
    }

    /// Appends the instruction, with what it needs before and after it.
    fn instruction(&mut self, builder: &mut Builder, inst: Inst) {
        let data = builder.function[inst].clone();
        match &data.op {
            Op::Load | Op::Store if !is_runtime_table(builder.function, data.args[0]) => {
                self.check_access(builder, inst)
            }
            &Op::Binary(op @ (Binary::SDiv | Binary::SRem | Binary::UDiv | Binary::URem)) => {
                self.check_division(builder, op, data.args[0], data.args[1]);
            }
            Op::Index | Op::Field(_) => {
                let companion = self.companion(builder, data.args[0]);
                self.companions.insert(data.results[0], companion);
            }
            Op::Select if builder.ty(data.results[0]).is_ptr() => {
                let [one, other] = [1, 2].map(|position| self.companion(builder, data.args[position]));
                self.companions.insert(data.results[0], builder.select(data.args[0], one, other));
            }
            Op::Address(name) => {
                let is_it = |fixed: &Fixed| matches!(fixed, Fixed::Data { name: own, .. } if own == name);
                if let Some(number) = self.checks.fixed.iter().position(is_it) {
                    self.companions.insert(data.results[0], window(builder, self.windows, number));
                }
            }
            // Without recursion, one place for each local is enough. On the heap, it cannot overflow the stack.
            &Op::Alloca { bytes, .. } => {
                let companion = window(builder, self.windows, self.checks.fixed.len());
                let name = builder.function.names.get(&data.results[0]).cloned().unwrap_or_else(|| "a local".into());
                self.checks.fixed.push(Fixed::Local { name, bytes: bytes as usize });
                self.companions.insert(data.results[0], companion);
                let start = start_of(builder, companion);
                (builder.function[inst].op, builder.function[inst].args) = (Op::Load, [start][..].into());
            }
            Op::Call(name) if self.checks.checked.contains(name) => return self.call(builder, inst),
            Op::Return => {
                self.extend_lists(builder, inst);
                let success = builder.int(Type::I32, 0);
                builder.function[inst].args.push(success);
            }
            Op::If | Op::For { .. } | Op::Loop | Op::Scope | Op::Yield | Op::Break(_) => {
                self.extend_lists(builder, inst)
            }
            _ => {}
        }
        let readied = if data.op.is_loop() { self.make_ready(builder, inst) } else { Vec::new() };
        builder.function.append(builder.block, inst);
        for &block in &data.blocks {
            let function = &mut *builder.function;
            let params = function.block_params(block).to_vec();
            add_companions(function, &params, &mut self.companions, |function| function.add_param(block, Type::PTR));
            self.block(function, block);
        }
        self.ready.retain(|window| !readied.contains(window));
        if let Op::For { compare, step } = data.op {
            make_leavable(builder.function, inst, compare, step);
        }
    }

    /// Adds companions to an instruction's operands and results.
    fn extend_lists(&mut self, builder: &mut Builder, inst: Inst) {
        for value in builder.function[inst].args.clone() {
            if builder.ty(value).is_ptr() {
                let companion = self.companion(builder, value);
                builder.function[inst].args.push(companion);
            }
        }
        let results = builder.function[inst].results.clone();
        add_companions(builder.function, &results, &mut self.companions, |function| {
            function.add_result(inst, Type::PTR)
        });
    }

    fn call(&mut self, builder: &mut Builder, call: Inst) {
        self.extend_lists(builder, call);
        builder.function[call].args.push(self.windows);
        let status = builder.function.add_result(call, Type::I32);
        builder.function.append(builder.block, call);
        let has_failed = builder.compare_int(Compare::Ne, status, 0);
        builder.if_then(has_failed, |builder| give_up(builder, status));
    }

    fn check_access(&mut self, builder: &mut Builder, access: Inst) {
        let (pointer, is_write) = (builder.function[access].args[0], builder.function[access].op == Op::Store);
        let (bytes, window) =
            (super::accessed_type(builder.function, access).bytes(), self.companion(builder, pointer));
        let (start, limit) = (start_of(builder, window), builder.field(window, Window::limit_offset(bytes, is_write)));
        let (start, limit) = (builder.load(Type::I64, start), builder.load(Type::I64, limit));
        let address = builder.cast(Cast::Bits, pointer, Type::I64);
        let offset = builder.binary(Binary::Sub, address, start);
        let is_missed = builder.compare(Compare::UGe, offset, limit);
        builder.if_then(is_missed, |builder| {
            let may_go_on = self.miss(builder, window, offset, bytes, is_write);
            let must_stop = if self.ready.contains(&window) { builder.bool(true) } else { builder.not(may_go_on) };
            self.fail_if(builder, must_stop, Site::Access { loc: builder.loc, bytes });
        });
    }

    fn miss(&self, builder: &mut Builder, window: Value, offset: Value, bytes: u32, is_write: bool) -> Value {
        let [width, writes] = [bytes.into(), is_write.into()].map(|number| builder.int(Type::I64, number));
        builder.call(self.checks.miss.clone(), &[window, offset, width, writes], &[Type::Bool])[0]
    }

    /// Brings the buffers that a loop uses to the host, so that its checks need no way back. A call from which the loop
    /// may go on would drive its values out of their registers. Gives the windows that are ready only from now on.
    fn make_ready(&mut self, builder: &mut Builder, looping: Inst) -> Vec<Value> {
        let (function, mut needs) = (&*builder.function, BTreeMap::<Value, bool>::new());
        for data in function.walk_inst(looping).into_iter().map(|inst| &function[inst]) {
            match data.op {
                // It may lead to a region, which takes buffers back to the device.
                Op::Call(_) => return Vec::new(),
                Op::Load | Op::Store => {
                    let window = self.companions.get(&base_pointer(function, data.args[0]));
                    if let Some(&window) = window.filter(|window| !self.ready.contains(window)) {
                        *needs.entry(window).or_default() |= data.op == Op::Store;
                    }
                }
                _ => {}
            }
        }
        for (&window, &is_write) in &needs {
            let start = builder.int(Type::I64, 0);
            self.miss(builder, window, start, 0, is_write);
        }
        self.ready.extend(needs.keys());
        needs.into_keys().collect()
    }

    fn check_division(&mut self, builder: &mut Builder, op: Binary, dividend: Value, divisor: Value) {
        if builder.function.constant(divisor).is_some_and(|divisor| divisor != 0 && divisor != -1) {
            return;
        }
        let mut would_trap = builder.compare_int(Compare::Eq, divisor, 0);
        if matches!(op, Binary::SDiv | Binary::SRem) {
            let is_least = builder.compare_int(Compare::Eq, dividend, -1 << (builder.ty(dividend).bits() - 1));
            let negates = builder.compare_int(Compare::Eq, divisor, -1);
            let overflows = builder.binary(Binary::And, is_least, negates);
            would_trap = builder.binary(Binary::Or, would_trap, overflows);
        }
        self.fail_if(builder, would_trap, Site::Division(builder.loc));
    }

    fn fail_if(&mut self, builder: &mut Builder, condition: Value, site: Site) {
        self.checks.sites.push(site);
        let status = builder.int(Type::I32, self.checks.sites.len() as i64);
        match builder.function.constant(condition) {
            Some(1) => give_up(builder, status),
            _ => builder.if_then(condition, |builder| give_up(builder, status)),
        }
    }
}

fn give_up(builder: &mut Builder, status: Value) {
    let types = builder.function.result_types.clone();
    let zeros: Vec<Value> = types[..types.len() - 1].iter().map(|&ty| builder.int(ty, 0)).collect();
    builder.return_(&[&zeros[..], &[status]].concat());
}

/// Only the code around a region names it, since the source may take the address of nothing but its own data.
fn is_runtime_table(function: &Function, pointer: Value) -> bool {
    let definition = function.def_inst(base_pointer(function, pointer)).map(|inst| &function[inst].op);
    matches!(definition, Some(Op::Address(name)) if &**name == polygpu_abi::RUNTIME_SYMBOL)
}

/// Turns a `for` into a `loop`, which a `return` may leave.
fn make_leavable(function: &mut Function, inst: Inst, compare: Compare, step: i64) {
    let (block, loc, bound) = (function[inst].blocks[0], function[inst].loc, function[inst].args.remove(1));
    (function[inst].op, function[inst].flags) = (Op::Loop, Default::default());
    let (state, mut body) = (function.block_params(block).to_vec(), function.take_insts(block));
    let end = body.pop().expect("a block has a terminator");
    let builder = &mut Builder { function, block, loc };
    let goes_on = builder.compare(compare, state[0], bound);
    let leave = |builder: &mut Builder| {
        builder.break_(inst, &state);
        Vec::new()
    };
    builder.if_else(goes_on, |_| Vec::new(), leave);
    body.into_iter().for_each(|inner| builder.function.append(block, inner));
    let next = builder.binary_int(Binary::Add, state[0], step);
    builder.function[end].args.insert(0, next);
    builder.function.append(block, end);
}
