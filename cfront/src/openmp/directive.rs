//! A parsed `#pragma omp` line. Its expressions are spans of the text.

use crate::source::{Offset, Span};

/// One of the constructs that a directive combines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Leaf {
    Target,
    TargetData,
    TargetEnterData,
    TargetExitData,
    TargetUpdate,
    Teams,
    Distribute,
    Parallel,
    For,
    Simd,
    Loop,
    Sections,
    Section,
    Single,
    /// Also `masked`.
    Master,
    Critical,
    Atomic,
    Ordered,
    Barrier,
    Flush,
    Task,
    Taskloop,
    Taskgroup,
    Taskwait,
    Taskyield,
    /// Also `begin declare target`. Without a list, it holds until `end declare target`.
    DeclareTarget,
    EndDeclareTarget,
    /// Its first clause is the combiner.
    DeclareReduction,
    Requires,
}

#[derive(Clone, Debug)]
pub struct Directive {
    /// The whole line, without its newline.
    pub span: Span,
    /// As it is written: `target teams distribute`.
    pub name: String,
    /// Outermost first. Never empty.
    pub leaves: Vec<Leaf>,
    pub clauses: Vec<Clause>,
}

#[derive(Clone, Debug)]
pub struct Clause {
    /// Empty for the parentheses that follow `critical`, `flush` or `declare target`.
    pub name: String,
    /// From its name to its closing parenthesis. Empty for the `map` that a reduction of sections implies.
    pub span: Span,
    pub kind: ClauseKind,
    pub items: Vec<Item>,
    /// Its condition, count, chunk size, step or device.
    pub expression: Option<Span>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ClauseKind {
    Map(Mapping),
    /// Of `target update`, and of `declare target`, where it is also spelled `enter` or has no name.
    To,
    From,
    Link,
    /// For one category, or else for all.
    Defaultmap(ImplicitRule, Option<Category>),
    IsDevicePtr,
    HasDeviceAddr,
    UseDevicePtr,
    UseDeviceAddr,
    Device,
    /// For the construct that it names, or else for all.
    If(Option<Leaf>),
    Nowait,
    /// Only the host compiler reads its arguments.
    Depend,
    NumTeams,
    ThreadLimit,
    NumThreads,
    Private,
    Firstprivate,
    Lastprivate,
    Shared,
    Copyprivate,
    Linear,
    /// Its identifier or operator, and what that means unless `declare reduction` says otherwise.
    Reduction(String, Option<Reduction>),
    /// The parentheses of `declare reduction`, with the first of its types.
    Combiner {
        name: String,
        ty: Span,
    },
    Initializer,
    DefaultShared,
    /// `default(private)` or `default(firstprivate)`.
    Default {
        is_initialized: bool,
    },
    Collapse,
    Schedule(Schedule),
    DistSchedule,
    Ordered,
    Bind(Binding),
    Filter,
    Atomic(AtomicForm),
    /// `seq_cst`, `acq_rel`, `acquire` or `release`.
    Ordering,
    /// The name of a `critical` construct.
    Name(String),
    /// `device_type(host)`
    HostOnly,
    /// `device_type(nohost)`
    DeviceOnly,
    /// A hint, or a clause that means nothing where tasks run at once.
    Ignored,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MapType {
    Alloc,
    To,
    From,
    ToFrom,
    Release,
    Delete,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mapping {
    pub ty: MapType,
    pub always: bool,
    pub present: bool,
}

impl Mapping {
    pub fn plain(ty: MapType) -> Mapping {
        Mapping { ty, always: false, present: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImplicitRule {
    Map(Mapping),
    Firstprivate,
    None,
    Default,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
    Scalar,
    Aggregate,
    Pointer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    /// Also `-`.
    Add,
    Multiply,
    And,
    Or,
    Xor,
    LogicalAnd,
    LogicalOr,
    Min,
    Max,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Schedule {
    Static,
    /// `dynamic`, `guided`, `auto` or `runtime`: any thread may run any chunk.
    Free,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    Teams,
    Parallel,
    Thread,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AtomicForm {
    Read,
    Write,
    Update,
    Capture,
}

/// An entry of a clause's list: a variable, then what selects a part of it or of what it points to.
#[derive(Clone, Debug)]
pub struct Item {
    pub span: Span,
    pub name: Span,
    pub selectors: Vec<Selector>,
}

#[derive(Clone, Debug)]
pub struct Selector {
    /// With its `.`, `->` or brackets.
    pub span: Span,
    pub kind: SelectorKind,
}

impl Selector {
    pub fn is_member(&self) -> bool {
        matches!(self.kind, SelectorKind::Dot | SelectorKind::Arrow)
    }
}

#[derive(Clone, Debug)]
pub enum SelectorKind {
    Dot,
    Arrow,
    Element,
    Section { lower: Option<Span>, colon: Offset, length: Option<Span> },
}

impl Directive {
    pub fn has(&self, leaf: Leaf) -> bool {
        self.leaves.contains(&leaf)
    }

    /// Whether it is `target`, one of its combinations, or one of the directives that move data.
    pub fn is_for_device(&self) -> bool {
        use Leaf::*;
        matches!(self.leaves[0], Target | TargetData | TargetEnterData | TargetExitData | TargetUpdate)
    }

    /// Whether it governs no statement.
    pub fn stands_alone(&self) -> bool {
        use Leaf::*;
        matches!(
            self.leaves[0],
            TargetEnterData
                | TargetExitData
                | TargetUpdate
                | Barrier
                | Flush
                | Taskwait
                | Taskyield
                | DeclareReduction
                | Requires
        )
    }

    pub fn governs_loops(&self) -> bool {
        use Leaf::*;
        matches!(self.leaves[..], [.., Distribute | For | Simd | Loop | Taskloop])
    }

    /// The spans of all items and expressions, in the order of the text.
    pub fn operands(&self) -> impl Iterator<Item = &Span> {
        let written = self.clauses.iter().filter(|clause| !clause.span.is_empty());
        written.flat_map(|clause| clause.items.iter().map(|item| &item.span).chain(&clause.expression))
    }

    /// The first clause of a kind.
    pub fn clause(&self, kind: &ClauseKind) -> Option<&Clause> {
        self.clauses.iter().find(|clause| clause.kind == *kind)
    }

    /// The expression of the first clause of a kind.
    pub fn expression(&self, kind: &ClauseKind) -> Option<&Span> {
        self.clause(kind)?.expression.as_ref()
    }

    /// The condition of the `if` clause that applies to a leaf.
    pub fn condition(&self, leaf: Leaf) -> Option<&Span> {
        self.expression(&ClauseKind::If(Some(leaf))).or(self.expression(&ClauseKind::If(None)))
    }

    /// The items of all clauses, each with its clause.
    pub fn items(&self) -> impl Iterator<Item = (&Clause, &Item)> {
        self.clauses.iter().flat_map(|clause| clause.items.iter().map(move |item| (clause, item)))
    }
}
