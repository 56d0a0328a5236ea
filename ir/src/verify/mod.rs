//! Checks that a module is well formed. Passes and back ends may rely on everything checked here.

mod signature;

use cranelift_entity::EntitySet;
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use signature::check_operand_count;

use crate::text::{is_name_character, mnemonic};
use crate::{
    ANY_BLOCK, Block, Def, Diagnostic, Flags, Function, Global, Inst, Level, Linkage, Loc, Module, Omp, Op, Space,
    Type, Value,
};

/// How deep blocks may nest in a function's body. Passes recurse over blocks, and this bounds their stack.
pub const MAX_NESTING: usize = 128;

/// The first fault in `module`, if it has one.
pub fn verify(module: &Module) -> Result<(), Diagnostic> {
    let functions = module.functions.iter().map(|function| (&*function.name, function.loc));
    let mut names = FxHashSet::default();
    let variables = module.data.iter().map(|data| &*data.name).chain(module.globals.iter().map(|global| &*global.name));
    for (name, loc) in variables.map(|name| (name, Loc::default())).chain(functions) {
        if name.is_empty() || !name.chars().all(is_name_character) {
            return Err(Diagnostic::new(loc, format!("{name:?} is not a valid name")));
        }
        if !names.insert(name) {
            return Err(Diagnostic::new(loc, format!("`@{name}` is defined twice")));
        }
    }
    if let Some(data) = module.data.iter().find(|data| data.bytes.is_empty()) {
        return Err(Diagnostic::new(Loc::default(), format!("the data `@{}` is empty", data.name)));
    }
    for global in &module.globals {
        let fault = |message| Diagnostic::new(Loc::default(), format!("the global `@{}` {message}", global.name));
        check_global(global, module.level, &names).map_err(fault)?;
    }
    let callees = module.functions.iter().map(|function| (&*function.name, function)).collect();
    module.functions.iter().try_for_each(|function| {
        let (visible, seen) = Default::default();
        let mut verifier =
            Verifier { module, names: &names, callees: &callees, function, visible, seen, enclosing: Vec::new() };
        verifier.header().map_err(|message| Diagnostic::new(function.loc, message))?;
        if function.linkage == Linkage::Import { Ok(()) } else { verifier.block(function.body(), function.loc) }
    })
}

type Check = Result<(), String>;

fn check_global(global: &Global, level: Level, names: &FxHashSet<&str>) -> Check {
    ensure(matches!(level, Level::OpenMp | Level::Kernel), || format!("is not allowed at the {level} level"))?;
    ensure(!matches!(global.linkage, Linkage::Kernel { .. }), || "cannot be a kernel".into())?;
    ensure(global.align.is_power_of_two(), || "has an alignment that is no power of two".into())?;
    ensure(global.bytes.len() as u64 <= global.size, || "is smaller than its initial value".into())?;
    global.addresses.iter().try_for_each(|(offset, name, _)| {
        ensure(offset % 8 == 0 && offset / 8 < global.size / 8, || format!("has no place for a pointer at {offset}"))?;
        ensure(names.contains(&**name), || format!("points to `@{name}`, which is not defined"))
    })
}

fn ensure(holds: bool, message: impl FnOnce() -> String) -> Check {
    if holds { Ok(()) } else { Err(message()) }
}

pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `(i32, f64)`, or `nothing`.
fn describe(types: &[Type]) -> String {
    match types {
        [] => "nothing".into(),
        [ty] => ty.to_string(),
        _ => format!("({})", types.iter().map(Type::to_string).collect::<Vec<_>>().join(", ")),
    }
}

struct Verifier<'m> {
    module: &'m Module,
    names: &'m FxHashSet<&'m str>,
    callees: &'m FxHashMap<&'m str, &'m Function>,
    function: &'m Function,
    visible: EntitySet<Value>,
    seen: EntitySet<Inst>,
    /// The instructions around the current block, outermost first.
    enclosing: Vec<Inst>,
}

impl Verifier<'_> {
    fn header(&self) -> Check {
        let function = self.function;
        self.spaces(&function.types(function.params()))?;
        self.spaces(&function.result_types)?;
        let is_pointer_param = |value: &Value| function.params().contains(value) && function.ty(*value).is_ptr();
        ensure(function.noalias.iter().all(is_pointer_param), || "only a pointer parameter can be `noalias`".into())?;
        match function.linkage {
            Linkage::Import => {
                ensure(function.insts(function.body()).is_empty(), || "an import has no body".into())?;
                ensure(function.result_types.len() <= 1, || "an import has at most one result".into())
            }
            Linkage::Kernel { block } => {
                self.on_device("a kernel")?;
                ensure(block == ANY_BLOCK || !block.contains(&0), || "a kernel's block shape has no zeros".into())?;
                ensure(function.result_types.is_empty(), || "a kernel has no results".into())
            }
            Linkage::Export | Linkage::Internal => Ok(()),
        }
    }

    fn only_at(&self, level: Level, what: &str) -> Check {
        ensure(self.module.level == level, || format!("{what} is not allowed at the {} level", self.module.level))
    }

    fn on_device(&self, what: &str) -> Check {
        self.only_at(Level::OpenMp, what).or_else(|_| self.only_at(Level::Kernel, what))
    }

    fn spaces(&self, types: &[Type]) -> Check {
        let special = types.iter().find(|ty| matches!(ty, Type::Ptr(space) if *space != Space::Generic));
        special.map_or(Ok(()), |ty| self.only_at(Level::Kernel, &format!("the type {ty}")))
    }

    /// Makes `values` visible, if they know that `def` defines them.
    fn define(&mut self, values: &[Value], def: impl Fn(usize) -> Def) -> Check {
        for (position, &value) in values.iter().enumerate() {
            ensure(self.function.def(value) == def(position), || format!("{value} is defined in two places"))?;
            self.visible.insert(value);
        }
        self.spaces(&self.function.types(values))
    }

    fn block(&mut self, block: Block, loc: Loc) -> Result<(), Diagnostic> {
        let function = self.function;
        self.enter(block).map_err(|message| Diagnostic::new(loc, message))?;
        let insts = function.insts(block);
        for (position, &inst) in insts.iter().enumerate() {
            let data = &function[inst];
            let located = |message| Diagnostic::new(data.loc, message);
            if let Some(&next) = insts.get(position + 1).filter(|_| data.op.is_terminator()) {
                let message = format!("nothing can follow `{}` in its block", mnemonic(&data.op));
                return Err(Diagnostic::new(function[next].loc, message));
            }
            self.instruction(inst, block).map_err(located)?;
            self.enclosing.push(inst);
            data.blocks.iter().try_for_each(|&inner| self.block(inner, data.loc))?;
            self.enclosing.pop();
            self.define(&data.results, |position| Def::Result(inst, position)).map_err(located)?;
        }
        for &value in insts.iter().flat_map(|&inst| &function[inst].results).chain(function.block_params(block)) {
            self.visible.remove(value);
        }
        Ok(())
    }

    fn enter(&mut self, block: Block) -> Check {
        let function = self.function;
        ensure(self.enclosing.len() <= MAX_NESTING, || format!("blocks are nested more than {MAX_NESTING} deep"))?;
        ensure(function.owner(block) == self.enclosing.last().copied(), || format!("{block} has two owners"))?;
        ensure(function.terminator(block).is_some(), || "a block must end with `yield`, `break` or `return`".into())?;
        self.define(function.block_params(block), |position| Def::Param(block, position))
    }

    fn instruction(&mut self, inst: Inst, block: Block) -> Check {
        let function = self.function;
        let data = &function[inst];
        let name = mnemonic(&data.op);
        ensure(self.seen.insert(inst) && function.parent(inst) == block, || format!("this `{name}` is in two places"))?;
        if let Some(position) = data.args.iter().position(|&arg| !self.visible.contains(arg)) {
            return Err(format!("operand {} of `{name}` is not defined here", position + 1));
        }
        signature::check(function, data)?;
        let args = function.types(&data.args);
        let gives = |wanted: &[Type]| {
            ensure(args == wanted, || format!("expected `{name}` with {}, found {}", describe(wanted), describe(&args)))
        };
        match &data.op {
            Op::Yield => gives(&self.yielded_types()?),
            Op::Break(target) => {
                let depth = self.enclosing.iter().position(|enclosing| enclosing == target);
                let depth = depth.filter(|_| matches!(function[*target].op, Op::Loop | Op::Scope));
                self.leaves(depth.ok_or("`break` must name an enclosing `loop` or `scope`")?, name)?;
                gives(&function.types(&function[*target].results))
            }
            Op::Return => self.leaves(0, name).and_then(|()| gives(&function.result_types)),
            Op::Call(callee) => self.call(callee, &args, &function.types(&data.results)),
            Op::Address(symbol) if self.module.level == Level::Kernel => {
                ensure(function.ty(data.results[0]) == Type::Ptr(Space::Global), || "data is in global memory".into())?;
                let is_data = self.names.contains(&**symbol) && !self.callees.contains_key(&**symbol);
                ensure(is_data, || format!("the module has no data `@{symbol}`"))
            }
            Op::CallIndirect if self.module.level == Level::OpenMp => Ok(()),
            Op::Omp(Omp::Last) => {
                let in_loop =
                    self.enclosing.iter().any(|&outer| matches!(function[outer].op, Op::Omp(Omp::For { .. })));
                ensure(in_loop, || "`omp_last` must be inside an `omp_for`".into())
            }
            Op::Omp(Omp::For { .. } | Omp::Critical(_)) => self.only_at(Level::OpenMp, &format!("`{name}`")),
            Op::For { .. } if data.flags.contains(Flags::COLLAPSE) => self.only_at(Level::OpenMp, "`collapse`"),
            Op::Omp(Omp::AlignedParallel) | Op::BarrierAny | Op::ShuffleDown | Op::IsLocal => {
                self.only_at(Level::Kernel, &format!("`{name}`"))
            }
            Op::Omp(_) | Op::Atomic(_) | Op::Fence | Op::Trap => self.on_device(&format!("`{name}`")),
            Op::CallIndirect | Op::Overflows(_) => self.only_at(Level::Host, &format!("`{name}`")),
            Op::Grid(..) | Op::Barrier | Op::Bulk(_) => self.only_at(Level::Kernel, &format!("`{name}`")),
            _ => Ok(()),
        }
    }

    fn yielded_types(&self) -> Result<Vec<Type>, String> {
        let owner = &self.function[*self.enclosing.last().ok_or("a function ends with `return`, not `yield`")?];
        Ok(self.function.types(match owner.op {
            Op::For { .. } => &owner.results[1..],
            Op::Loop => &owner.args,
            _ => &owner.results,
        }))
    }

    /// Checks a jump out of all the enclosing instructions from `depth` inwards.
    fn leaves(&self, depth: usize, name: &str) -> Check {
        let leaves_construct = self.enclosing[depth..].iter().any(|&inst| matches!(self.function[inst].op, Op::Omp(_)));
        ensure(!leaves_construct, || format!("`{name}` cannot leave an OpenMP construct"))?;
        let leaves_for = self.enclosing[depth..].iter().any(|&inst| matches!(self.function[inst].op, Op::For { .. }));
        ensure(!leaves_for, || format!("`{name}` cannot leave a `for`; use a `loop`"))
    }

    fn call(&self, name: &str, args: &[Type], results: &[Type]) -> Check {
        let callee = self.callees.get(name).ok_or_else(|| format!("no function `@{name}` is defined or imported"))?;
        ensure(!matches!(callee.linkage, Linkage::Kernel { .. }), || format!("the kernel `@{name}` cannot be called"))?;
        let (params, gives) = (callee.types(callee.params()), &callee.result_types);
        ensure(params == args, || format!("`@{name}` takes {}, not {}", describe(&params), describe(args)))?;
        ensure(gives == results, || format!("`@{name}` gives {}, not {}", describe(gives), describe(results)))
    }
}
