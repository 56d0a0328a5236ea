//! Barrier elimination: an aligned barrier goes if nothing before it conflicts with anything after it.
//!
//! All threads pass the same aligned barriers in the same order, so a barrier orders just the accesses on the paths
//! from the previous barriers against those on the paths to the next. Barriers are judged one at a time, each without
//! those that have already gone.

use polygpu_ir::{Block, Function, Inst, Op, Remarks, Space, Type};
use polygpu_opt::alias::{Access, AliasInfo};
use polygpu_opt::motion::Effects;
use rustc_hash::{FxHashMap, FxHashSet};

use super::domains::only_first_thread_runs;
use super::{on_line, rewrite};

const PASS: &str = "barrier-elim";
/// The most steps, and the most different touches, on one side of a barrier. They keep the pass linear.
const STEP_LIMIT: usize = 10_000;
const TOUCH_LIMIT: usize = 64;

pub fn eliminate_barriers(f: &mut Function, remarks: &mut Remarks) -> bool {
    let barriers: Vec<Inst> = f.walk(f.body()).into_iter().filter(|&inst| f[inst].op == Op::Barrier).collect();
    if barriers.is_empty() {
        return false;
    }
    let (paths, aliases) = (Paths::new(f), AliasInfo::new(f));
    let mut removed = FxHashSet::default();
    for barrier in barriers {
        let [before, after] = [&paths.previous, &paths.next].map(|steps| touches(f, steps, barrier, &removed));
        let mut pairs = before.iter().flat_map(|first| after.iter().map(move |second| (first, second)));
        let conflict = pairs.find(|(first, second)| first.conflicts_with(f, &aliases, second));
        removed.extend(conflict.is_none().then_some(barrier));
        let loc = f[barrier].loc;
        match conflict.map(|(first, second)| [first.describe(f), second.describe(f)]) {
            // The device runtime's own barriers have no place in the source.
            _ if loc.line == 0 => {}
            Some([first, second]) => {
                let reason =
                    format!("{first} before it and {second} after it may touch the same memory in two threads");
                let remedy = "if they cannot, use one parallel region and `nowait`";
                remarks.missed(PASS, loc, format!("the barrier stays: {reason}; {remedy}"));
            }
            None => remarks.done(PASS, loc, "removed a barrier that orders no conflicting accesses"),
        }
    }
    if !removed.is_empty() {
        rewrite(f, |_, inst| !removed.contains(&inst));
    }
    !removed.is_empty()
}

/// A place in a function; none for what lies beyond its start and its end.
type Place = Option<Inst>;

/// The control-flow graph of the instructions that branch or use memory.
#[derive(Default)]
struct Paths {
    next: FxHashMap<Place, Vec<Place>>,
    previous: FxHashMap<Place, Vec<Place>>,
    /// For an instruction with blocks, where control goes after it.
    after: FxHashMap<Inst, Inst>,
}

impl Paths {
    fn new(f: &Function) -> Paths {
        let mut paths = Paths::default();
        let first = paths.add_block(f, f.body());
        paths.connect(None, Some(first));
        paths
    }

    fn connect(&mut self, from: Place, to: Place) {
        self.next.entry(from).or_default().push(to);
        self.previous.entry(to).or_default().push(from);
    }

    /// Gives the first place of the block.
    fn add_block(&mut self, f: &Function, block: Block) -> Inst {
        let matters = |&inst: &Inst| {
            let own = Effects::own(f, inst);
            own.reads || own.writes || !f[inst].blocks.is_empty() || f[inst].op.is_terminator()
        };
        let places: Vec<Inst> = f.insts(block).iter().copied().filter(matters).collect();
        for (&inst, &following) in places.iter().zip(&places[1..]) {
            self.after.insert(inst, following);
            for &inner in &f[inst].blocks {
                let first = self.add_block(f, inner);
                self.connect(Some(inst), Some(first));
            }
            if !matches!(f[inst].op, Op::If | Op::Scope | Op::Loop) {
                self.connect(Some(inst), Some(following));
            }
        }
        let end = places[places.len() - 1];
        let target = match (&f[end].op, f.owner(block)) {
            (Op::Break(target), _) => Some(self.after[target]),
            // A loop's own place leads into its body, and that of a `for` also past it.
            (Op::Yield, Some(owner)) if f[owner].op.is_loop() => Some(owner),
            (Op::Yield, Some(owner)) => Some(self.after[&owner]),
            _ => None,
        };
        self.connect(Some(end), target);
        places[0]
    }
}

/// A use of memory that other threads may use too.
struct Touch {
    place: Place,
    /// None if it may touch anything, or publish what other threads have written.
    access: Option<Access>,
    writes: bool,
    by_first_thread: bool,
}

impl Touch {
    const ANYTHING: Touch = Touch { place: None, access: None, writes: true, by_first_thread: false };

    fn at(f: &Function, place: Place) -> Option<Touch> {
        let Some(inst) = place else { return (!f.is_kernel()).then_some(Touch::ANYTHING) };
        let own = Effects::own(f, inst);
        // An atomic access orders no other without a fence. Only its object matters here, and not its size.
        let access = match f[inst].op {
            Op::Atomic(_) => Access::at(f, f[inst].args[0], Type::I8),
            _ => Access::of(f, inst),
        };
        let is_private = access.as_ref().is_some_and(|access| access.space == Space::Local);
        ((own.reads || own.writes) && !is_private).then(|| Touch {
            place,
            access,
            writes: own.writes,
            by_first_thread: only_first_thread_runs(f, inst),
        })
    }

    fn is_like(&self, other: &Touch) -> bool {
        let key = |touch: &Touch| (touch.access.as_ref().map(|it| it.object), touch.writes, touch.by_first_thread);
        key(self) == key(other)
    }

    fn conflicts_with(&self, f: &Function, aliases: &AliasInfo, other: &Touch) -> bool {
        let accesses = self.access.as_ref().zip(other.access.as_ref());
        (self.writes || other.writes)
            && !(self.by_first_thread && other.by_first_thread)
            && accesses.is_none_or(|(first, second)| aliases.may_share_object(f, first, second))
    }

    fn describe(&self, f: &Function) -> String {
        let Some(inst) = self.place else { return "other code".into() };
        let what = match f[inst].op {
            Op::Load => "a load",
            Op::Store => "a store",
            Op::Atomic(_) => "an atomic access",
            Op::Call(_) => "a call",
            Op::Fence | Op::BarrierAny => "a synchronization",
            _ => "an operation",
        };
        format!("{what}{}", on_line(f[inst].loc))
    }
}

/// What is touched on the paths from `barrier` to the nearest barriers that have not been `removed`.
fn touches(f: &Function, steps: &FxHashMap<Place, Vec<Place>>, barrier: Inst, removed: &FxHashSet<Inst>) -> Vec<Touch> {
    let neighbours = |inst: Inst| steps.get(&Some(inst)).into_iter().flatten().copied();
    let mut pending: Vec<Place> = neighbours(barrier).collect();
    let (mut seen, mut found) = (FxHashSet::default(), Vec::<Touch>::new());
    while let Some(place) = pending.pop() {
        if seen.len() > STEP_LIMIT || found.len() > TOUCH_LIMIT {
            return vec![Touch::ANYTHING];
        }
        if !seen.insert(place) {
            continue;
        }
        match place {
            Some(inst) if removed.contains(&inst) => {}
            Some(inst) if f[inst].op == Op::Barrier => continue,
            _ => {
                let touch = Touch::at(f, place).filter(|touch| !found.iter().any(|known| known.is_like(touch)));
                found.extend(touch);
            }
        }
        pending.extend(place.into_iter().flat_map(neighbours));
    }
    found
}
