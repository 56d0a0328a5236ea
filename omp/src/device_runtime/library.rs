//! The functions of `runtime.loop`, and the layout of the memory that they keep.

use std::sync::LazyLock;

use polygpu_ir::{Builder, Function, Loc, Module, Name, Op, Value, parse};
use rustc_hash::FxHashMap;

pub(super) const CONTEXT_BYTES: u32 = 64;
/// Where a region's captures start in the mailbox, with a slot for each.
pub(super) const CAPTURES: u32 = 24;

/// A context is one thread's view of its innermost region. The mailbox, in shared memory, is what a main thread tells
/// its workers. Both start with the control variables.
const OFFSETS: [(&str, u64); 14] = [
    ("$MAX_THREADS", 0),
    ("$SCHEDULE_KIND", 4),
    ("$SCHEDULE_CHUNK", 8),
    ("$DEFAULT_DEVICE", 12),
    // The mailbox goes on with the number of a region, and its `num_threads`.
    ("$REGION", 16),
    ("$WANTED", 20),
    // The context goes on with how many regions enclose the thread, and the team of the outermost.
    ("$LEVEL", 16),
    ("$TEAM_SIZE", 20),
    ("$THREAD_LIMIT", 24),
    // Whether the innermost team is the whole block, so that its barriers are aligned.
    ("$IS_ALIGNED", 28),
    ("$MAILBOX", 32),
    // The stack in scratch memory: the team's outside parallel regions, and the thread's own inside them.
    ("$SCRATCH_LEFT", 40),
    ("$SCRATCH", 48),
    // The size of each thread's stack. These lie below the team's. Kept only outside parallel regions.
    ("$THREAD_BYTES", 56),
];

static LIBRARY: LazyLock<FxHashMap<Name, Function>> = LazyLock::new(|| {
    parse_part(include_str!("runtime.loop"), &OFFSETS).functions.into_iter().map(|f| (f.name.clone(), f)).collect()
});

/// A part of the runtime, whose text has names for these numbers.
pub(super) fn parse_part(source: &str, numbers: &[(&str, u64)]) -> Module {
    let text = numbers.iter().fold(source.to_owned(), |text, (name, number)| text.replace(name, &number.to_string()));
    let mut module = parse(&text, "runtime.loop").expect("the runtime is valid");
    for f in &mut module.functions {
        f.loc = Loc::default();
        f.walk(f.body()).into_iter().for_each(|inst| f[inst].loc = Loc::default());
    }
    module
}

pub(super) fn function(name: &str) -> Option<&'static Function> {
    LIBRARY.get(name)
}

/// Whether the function has a first parameter that its callers in lowered code leave out.
pub(super) fn takes_context(f: &Function) -> bool {
    f.params().first().and_then(|first| f.names.get(first)).is_some_and(|name| &**name == "context")
}

/// Calls a function of the runtime.
pub(super) fn call(b: &mut Builder, name: &str, args: &[Value]) -> Vec<Value> {
    let callee = &LIBRARY[name];
    let inst = b.inst(Op::Call(callee.name.clone()), args, &callee.result_types);
    b.function[inst].results.to_vec()
}
