//! Loads whose address does not change during a region: bounds, strides and base pointers kept in memory.
//!
//! They are taken not to be written by the region, which the overlap check confirms at run time. That makes their
//! values parameters. The host loads each one before anything else, but only where the source would.

use polygpu_ir::{Block, Def, Flags, Function, Inst, Op, Remarks, Type, Unary, Value, ValueMap, mapped};
use polygpu_opt::alias::origins;
use polygpu_poly::{Expr, Set, Symbol};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::affine::Analysis;
use crate::describe::{symbol_name, tidied};
use crate::domains::{Guard, guards_of};
use crate::paths::{Path, name_of};
use crate::{InvariantLoad, Result};

/// Gives equal invariant values one representative.
#[derive(Default)]
struct Numbering {
    representatives: ValueMap,
    computations: FxHashMap<(Op, Vec<Value>, Type, Flags), Value>,
}

impl Numbering {
    fn new(function: &Function) -> Numbering {
        Numbering {
            representatives: function.params().iter().map(|&param| (param, param)).collect(),
            ..Numbering::default()
        }
    }

    /// The representative of the result of `inst`, if the host can compute it once for the whole region.
    fn visit(&mut self, function: &Function, inst: Inst) -> Option<Value> {
        let data = &function[inst];
        let suits_host = match data.op {
            Op::Const(_) | Op::Binary(_) | Op::Compare(_) | Op::Select | Op::Cast(_) | Op::Index | Op::Field(_) => true,
            Op::Unary(op) => matches!(op, Unary::FNeg | Unary::FAbs | Unary::FSqrt),
            Op::Load => data.flags.contains(Flags::INVARIANT),
            _ => false,
        };
        if !suits_host {
            return None;
        }
        let args = data.args.iter().map(|arg| self.representatives.get(arg).copied()).collect::<Option<_>>()?;
        let result = data.results[0];
        let representative =
            *self.computations.entry((data.op.clone(), args, function.ty(result), data.flags)).or_insert(result);
        self.representatives.insert(result, representative);
        Some(representative)
    }
}

/// The representative of each invariant value.
pub fn representatives(function: &Function) -> ValueMap {
    let mut numbering = Numbering::new(function);
    function.walk(function.body()).into_iter().for_each(|inst| _ = numbering.visit(function, inst));
    numbering.representatives
}

/// Flags the loads with invariant addresses in arrays that the function does not visibly write. Gives whether there
/// are any. The flag is a guess until a run-time check confirms it, so the result is for [`detect`](crate::detect) only.
///
/// A later call takes no guess back, since the load may have been moved or merged by then.
pub fn mark_invariant_loads(function: &mut Function) -> bool {
    const GUESS: Flags = Flags::INVARIANT.union(Flags::GUESSED);
    let insts = function.walk(function.body());
    let loads: Vec<Inst> = insts.iter().copied().filter(|&inst| function[inst].op == Op::Load).collect();
    let mut undecided = loads.clone();
    undecided.retain(|&load| !function[load].flags.contains(Flags::INVARIANT));

    // Stores can only be matched with loads once chains of loaded pointers are numbered, so start by trusting all.
    loads.iter().for_each(|&load| function[load].flags.insert(GUESS));
    let trusting = representatives(function);
    let with_root = |path: Path| Some((*trusting.get(&path.root)?, path));
    let path = |inst| with_root(Path::of(function, inst)?);
    // A pointer that steps along, or takes turns with another, is yet to be replaced by where it came from.
    let paths = |inst: Inst| {
        let Some(own) = Path::of(function, inst) else { return Vec::new() };
        let others = origins(function, own.root).into_iter().filter(|&origin| origin != own.root);
        others.map(|origin| own.starting_at(function, origin)).chain([own.clone()]).filter_map(with_root).collect()
    };
    let stores: Vec<_> = insts.iter().copied().filter(|&inst| function[inst].op == Op::Store).flat_map(paths).collect();
    let is_written = |&load: &Inst| {
        path(load).is_some_and(|(root, read)| {
            stores.iter().any(|store| store.0 == root && store.1.shares_first_element(&read))
        })
    };
    // Beside `a[i][j]`, the row `a[0]` is one of the same array.
    let is_pointer = |&load: &Inst| function.ty(function[load].results[0]).is_ptr();
    let varies = |&load: &Inst| !trusting.contains_key(&function[load].results[0]);
    let entry = |(root, entry): (Value, Path)| (root, entry.offset);
    let tables: FxHashSet<_> =
        loads.iter().copied().filter(is_pointer).filter(varies).flat_map(paths).map(entry).collect();
    let is_row = |load: &Inst| is_pointer(load) && path(*load).is_some_and(|own| tables.contains(&entry(own)));
    undecided.retain(|load| is_written(load) || is_row(load));
    undecided.iter().for_each(|&load| function[load].flags.remove(GUESS));

    let invariant = representatives(function);
    for &load in &loads {
        let holds = invariant.contains_key(&function[load].results[0]);
        function[load].flags.set(GUESS, holds);
    }
    loads.iter().any(|&load| function[load].flags.contains(Flags::INVARIANT))
}

/// A place where the source makes an invariant load.
pub struct Site {
    load: Inst,
    pub guards: Vec<Guard>,
    before_every_store: bool,
    /// The guards that come after some store.
    late_guards: Vec<Guard>,
}

pub struct Hoisted {
    pub invariants: FxHashSet<Value>,
    pub sites: Vec<Site>,
}

struct Hoister<'f> {
    function: &'f mut Function,
    numbering: Numbering,
    prologue: Vec<Inst>,
    sites: Vec<Site>,
    seen_store: bool,
    /// The instructions that come after some store.
    late: FxHashSet<Inst>,
}

/// Moves one copy of each invariant computation to the start of the function, and notes where the loads were.
pub fn hoist_invariants(function: &mut Function) -> Hoisted {
    let (numbering, body) = (Numbering::new(function), function.body());
    let (prologue, sites, late) = Default::default();
    let mut hoister = Hoister { function, numbering, prologue, sites, seen_store: false, late };
    hoister.sweep(body);
    let Hoister { numbering, prologue, sites, .. } = hoister;
    let rest = function.take_insts(body);
    prologue.into_iter().chain(rest).for_each(|inst| function.append(body, inst));
    Hoisted { invariants: numbering.representatives.into_values().collect(), sites }
}

impl Hoister<'_> {
    fn sweep(&mut self, block: Block) {
        for inst in self.function.take_insts(block) {
            self.place(block, inst);
        }
    }

    fn place(&mut self, block: Block, inst: Inst) {
        for arg in &mut self.function[inst].args {
            *arg = mapped(&self.numbering.representatives, *arg);
        }
        if let Some(representative) = self.numbering.visit(self.function, inst) {
            let first = self.function.def_inst(representative).expect("an instruction's result stands for another's");
            if first == inst {
                self.prologue.push(inst);
            }
            if self.function[inst].op == Op::Load {
                let guards = guards_of(self.function, block, self.function.body());
                let is_late = |&(Guard::Body(owner) | Guard::Branch(owner, _)): &Guard| self.late.contains(&owner);
                let late_guards = guards.iter().copied().filter(is_late).collect();
                self.sites.push(Site { load: first, guards, before_every_store: !self.seen_store, late_guards });
            }
            return;
        }
        self.late.extend(self.seen_store.then_some(inst));
        self.seen_store |= self.function[inst].op == Op::Store;
        let data = self.function[inst].clone();
        data.blocks.iter().for_each(|&inner| self.sweep(inner));

        // An `if` that held nothing but invariant loads is a choice between values, which may be invariant too.
        let only_yield = |&block: &Block| match *self.function.insts(block) {
            [end] if self.function[end].op == Op::Yield => Some(self.function[end].args.clone()),
            _ => None,
        };
        match data.blocks.iter().map(only_yield).collect::<Option<Vec<_>>>() {
            Some(yields) if data.op == Op::If => {
                for (position, &result) in data.results.iter().enumerate() {
                    let args = [data.args[0], yields[0][position], yields[1][position]];
                    let select = self.function.create(Op::Select, &args, &[], data.loc);
                    self.function.set_results(select, &[result]);
                    self.place(block, select);
                }
            }
            _ => self.function.append(block, inst),
        }
    }
}

/// Gives each hoisted load the union of the contexts of its sites.
pub fn find_contexts(
    analysis: &mut Analysis,
    sites: &[Site],
    open_loops: &[Inst],
    remarks: &mut Remarks,
) -> Result<Vec<InvariantLoad>> {
    let mut loads: Vec<(InvariantLoad, Set)> = Vec::new();
    let mut tainted = FxHashMap::default();
    for site in sites {
        let domain = analysis.enter_all(0, &site.guards)?;
        let (function, domain) = (&analysis.function, &analysis.domains[domain]);
        let mut context = domain.set.params().coalesce();
        let is_doubtful = domain.conditional || open_loops.iter().any(|&open| site.guards.contains(&Guard::Body(open)));
        let controls: Vec<Value> = site.guards.iter().flat_map(|guard| guard.operands(function)).collect();

        // Until the overlap check, an earlier invariant load may be stale: a store could have changed it, and with it
        // this load's address or whether it happens. That cannot be if, on the way to its first run, every load that
        // decides one of the two comes before every store.
        let address = function[site.load].args[0];
        let is_free = !controls.iter().chain([&address]).any(|&value| depends_on_load(function, value, &mut tainted));
        let mut decided_late = site.late_guards.iter().flat_map(|guard| guard.operands(function)).chain([address]);
        let is_fresh =
            site.before_every_store || !decided_late.any(|value| depends_on_load(function, value, &mut tainted));
        let comes_first = is_fresh && controls.iter().all(|value| analysis.invariants.contains(value));

        let Some((load, known)) = loads.iter_mut().find(|(load, _)| load.inst == site.load) else {
            let name =
                name_of(function, function[site.load].results[0]).unwrap_or_else(|| format!("load{}", loads.len()));
            let is_added = function[site.load].flags.contains(Flags::ON_ENTRY);
            let speculative = is_added || is_doubtful || !(is_free || comes_first);
            let (condition, assumptions) = (context.condition()?, domain.assumptions.clone());
            let load = InvariantLoad {
                inst: site.load,
                name,
                unchanged_if: Expr::Bool(true),
                context: condition,
                speculative,
                assumptions,
            };
            loads.push((load, context));
            continue;
        };
        if !context.is_subset(known)? {
            if is_free && !is_doubtful {
                load.assumptions.extend(&domain.assumptions);
            } else {
                load.speculative = true;
                for symbol in context.condition()?.symbols() {
                    if matches!(symbol, Symbol::Parameter(index) if !analysis.is_known_before(index, site.load)) {
                        context = context.for_some(symbol);
                    }
                }
            }
            *known = known.union(&context).coalesce();
            load.context = known.condition()?;
        }
    }

    for (load, _) in &loads {
        let context = tidied(&load.context).describe(&|symbol| symbol_name(&analysis.parameters, &[], symbol));
        let message = format!("`{}` is loaded once on the host, in the context: {context}", load.name);
        remarks.done("invariant-load", analysis.function[load.inst].loc, message);
    }
    Ok(loads.into_iter().map(|(load, _)| load).collect())
}

fn depends_on_load(function: &Function, value: Value, known: &mut FxHashMap<Value, bool>) -> bool {
    if let Some(&answer) = known.get(&value) {
        return answer;
    }
    let inst = match function.def(value) {
        Def::Result(inst, _) => Some(inst),
        Def::Param(block, _) => function.owner(block),
    };
    let answer = inst.is_some_and(|inst| {
        function[inst].op == Op::Load || function[inst].args.iter().any(|&arg| depends_on_load(function, arg, known))
    });
    known.insert(value, answer);
    answer
}
