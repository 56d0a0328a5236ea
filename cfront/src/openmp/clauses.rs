//! The clauses: which directive takes which, and their arguments.

use super::parser::{Parsed, Tokens};
use super::*;
use crate::ast::Obstacle;
use crate::source::Span;

const MAP_TYPES: [(&str, MapType); 6] = [
    ("alloc", MapType::Alloc),
    ("to", MapType::To),
    ("from", MapType::From),
    ("tofrom", MapType::ToFrom),
    ("release", MapType::Release),
    ("delete", MapType::Delete),
];

const REDUCTIONS: [(&str, Reduction); 10] = [
    ("+", Reduction::Add),
    ("-", Reduction::Add),
    ("*", Reduction::Multiply),
    ("&&", Reduction::LogicalAnd),
    ("||", Reduction::LogicalOr),
    ("&", Reduction::And),
    ("|", Reduction::Or),
    ("^", Reduction::Xor),
    ("min", Reduction::Min),
    ("max", Reduction::Max),
];

const CONDITIONAL_LEAVES: [(&str, Leaf); 10] = [
    ("target data :", Leaf::TargetData),
    ("target enter data :", Leaf::TargetEnterData),
    ("target exit data :", Leaf::TargetExitData),
    ("target update :", Leaf::TargetUpdate),
    ("target :", Leaf::Target),
    ("teams :", Leaf::Teams),
    ("parallel :", Leaf::Parallel),
    ("simd :", Leaf::Simd),
    ("task :", Leaf::Task),
    ("taskloop :", Leaf::Taskloop),
];

/// What a clause has between its parentheses.
enum Form {
    Nothing(ClauseKind),
    List(ClauseKind),
    Expression(ClauseKind),
    /// Anything or nothing, which we do not read.
    Unread(ClauseKind),
    /// A grammar of its own.
    Special,
}

/// The form of a clause, and the constructs that take it.
fn describe(name: &str, first: Leaf) -> Option<(Form, &'static [Leaf])> {
    use ClauseKind as Kind;
    use Form::*;
    use Leaf::*;
    Some(match name {
        "" if first == Critical => (Special, &[Critical]),
        "" if first == DeclareReduction => (Special, &[DeclareReduction]),
        "initializer" => (Expression(Kind::Initializer), &[DeclareReduction]),
        "" if first == Flush => (Unread(Kind::Ignored), &[Flush]),
        "" | "enter" => (List(Kind::To), &[DeclareTarget]),
        "to" => (List(Kind::To), &[DeclareTarget, TargetUpdate]),
        "from" => (List(Kind::From), &[TargetUpdate]),
        "link" => (List(Kind::Link), &[DeclareTarget]),
        "device_type" => (Special, &[DeclareTarget]),
        "map" => (Special, &[Target, TargetData, TargetEnterData, TargetExitData]),
        "defaultmap" => (Special, &[Target]),
        "is_device_ptr" => (List(Kind::IsDevicePtr), &[Target]),
        "has_device_addr" => (List(Kind::HasDeviceAddr), &[Target]),
        "use_device_ptr" => (List(Kind::UseDevicePtr), &[TargetData]),
        "use_device_addr" => (List(Kind::UseDeviceAddr), &[TargetData]),
        "device" => (Special, &[Target, TargetData, TargetEnterData, TargetExitData, TargetUpdate]),
        "if" => (
            Special,
            &[Target, TargetData, TargetEnterData, TargetExitData, TargetUpdate, Parallel, Simd, Task, Taskloop],
        ),
        "nowait" => {
            (Nothing(Kind::Nowait), &[Target, TargetEnterData, TargetExitData, TargetUpdate, For, Sections, Single])
        }
        "depend" => (Unread(Kind::Depend), &[Target, TargetEnterData, TargetExitData, TargetUpdate, Task, Taskwait]),
        "num_teams" => (Special, &[Teams]),
        "thread_limit" => (Expression(Kind::ThreadLimit), &[Target, Teams]),
        "num_threads" => (Expression(Kind::NumThreads), &[Parallel]),
        "private" => (
            List(Kind::Private),
            &[Target, Teams, Distribute, Parallel, For, Simd, Loop, Sections, Single, Task, Taskloop],
        ),
        "firstprivate" => {
            (List(Kind::Firstprivate), &[Target, Teams, Distribute, Parallel, For, Sections, Single, Task, Taskloop])
        }
        "lastprivate" => (List(Kind::Lastprivate), &[Distribute, For, Simd, Loop, Sections, Taskloop]),
        "shared" => (List(Kind::Shared), &[Teams, Parallel, Task, Taskloop]),
        "copyprivate" => (List(Kind::Copyprivate), &[Single]),
        "linear" => (Special, &[For, Simd]),
        "reduction" => (Special, &[Teams, Parallel, For, Simd, Loop, Sections, Taskloop]),
        "default" => (Special, &[Teams, Parallel, Task, Taskloop]),
        "collapse" => (Expression(Kind::Collapse), &[Distribute, For, Simd, Loop, Taskloop]),
        "schedule" => (Special, &[For]),
        "dist_schedule" => (Special, &[Distribute]),
        "safelen" => (Expression(Kind::Ignored), &[Simd]),
        "ordered" => (Nothing(Kind::Ordered), &[For]),
        "bind" => (Special, &[Loop]),
        "filter" => (Expression(Kind::Filter), &[Master]),
        "read" => (Nothing(Kind::Atomic(AtomicForm::Read)), &[Atomic]),
        "write" => (Nothing(Kind::Atomic(AtomicForm::Write)), &[Atomic]),
        "update" => (Nothing(Kind::Atomic(AtomicForm::Update)), &[Atomic]),
        "capture" => (Nothing(Kind::Atomic(AtomicForm::Capture)), &[Atomic]),
        "seq_cst" | "acq_rel" | "acquire" | "release" => (Nothing(Kind::Ordering), &[Atomic, Flush]),
        "relaxed" => (Nothing(Kind::Ignored), &[Atomic]),
        "final" | "priority" => (Expression(Kind::Ignored), &[Task, Taskloop]),
        "grainsize" | "num_tasks" => (Expression(Kind::Ignored), &[Taskloop]),
        "untied" | "mergeable" => (Nothing(Kind::Ignored), &[Task, Taskloop]),
        "nogroup" => (Nothing(Kind::Ignored), &[Taskloop]),
        "threads" | "simd" => (Nothing(Kind::Ignored), &[Ordered]),
        "affinity" => (Unread(Kind::Ignored), &[Task]),
        "hint" => (Unread(Kind::Ignored), &[Atomic, Critical]),
        "proc_bind" => (Unread(Kind::Ignored), &[Parallel]),
        "order" => (Unread(Kind::Ignored), &[Distribute, For, Simd, Loop]),
        "simdlen" | "aligned" | "nontemporal" => (Unread(Kind::Ignored), &[Simd]),
        "atomic_default_mem_order" => (Special, &[Requires]),
        "dynamic_allocators" => (Nothing(Kind::Ignored), &[Requires]),
        _ => return None,
    })
}

/// The choice that must be next.
fn keyword<T: Clone>(tokens: &mut Tokens, choices: &[(&str, T)]) -> Parsed<T> {
    let names = || choices.iter().map(|(text, _)| format!("`{}`", text.replace(' ', ""))).collect::<Vec<_>>();
    tokens.choose(choices).map_or_else(|| tokens.error(format!("expected one of {}", names().join(", "))), Ok)
}

fn mapping(directive: &Directive, tokens: &mut Tokens) -> Parsed<Mapping> {
    let (usual, allowed): (_, &[MapType]) = match directive.leaves[0] {
        Leaf::TargetEnterData => (MapType::To, &[MapType::To, MapType::Alloc]),
        Leaf::TargetExitData => (MapType::From, &[MapType::From, MapType::Release, MapType::Delete]),
        _ => (MapType::ToFrom, &[MapType::Alloc, MapType::To, MapType::From, MapType::ToFrom]),
    };
    let mut mapping = Mapping::plain(usual);
    let Some(mut prefix) = tokens.until(b':') else { return Ok(mapping) };
    while !prefix.is_empty() {
        match prefix.choose(&[("always", (true, false)), ("present", (false, true)), ("close", (false, false))]) {
            Some((always, present)) => {
                mapping.always |= always;
                mapping.present |= present;
            }
            None if matches!(prefix.peek(), "mapper" | "iterator") => {
                return prefix.error(format!("the `{}` modifier is not supported", prefix.peek()));
            }
            None => {
                let types: Vec<_> = MAP_TYPES.into_iter().filter(|(_, ty)| allowed.contains(ty)).collect();
                mapping.ty = keyword(&mut prefix, &types)?;
                prefix.finish()?;
            }
        }
        prefix.eat(",");
    }
    Ok(mapping)
}

fn defaultmap(tokens: &mut Tokens) -> Parsed<ClauseKind> {
    let maps = MAP_TYPES[..4].iter().map(|&(name, ty)| (name, ImplicitRule::Map(Mapping::plain(ty))));
    let others = [
        ("present", ImplicitRule::Map(Mapping { present: true, ..Mapping::plain(MapType::Alloc) })),
        ("firstprivate", ImplicitRule::Firstprivate),
        ("none", ImplicitRule::None),
        ("default", ImplicitRule::Default),
    ];
    let rule = keyword(tokens, &maps.chain(others).collect::<Vec<_>>())?;
    let categories = [("scalar", Category::Scalar), ("aggregate", Category::Aggregate), ("pointer", Category::Pointer)];
    Ok(ClauseKind::Defaultmap(rule, tokens.eat(":").then(|| keyword(tokens, &categories)).transpose()?))
}

fn before_colon<'p>(tokens: &mut Tokens<'p>, what: &str) -> Parsed<Tokens<'p>> {
    let before = tokens.until(b':').filter(|before| !before.is_empty());
    before.map_or_else(|| tokens.error(format!("expected {what} and `:`")), Ok)
}

fn reduction(tokens: &mut Tokens) -> Parsed<ClauseKind> {
    tokens.eat("default ,");
    let mut operator = before_colon(tokens, "an operator")?;
    if let Some(modifier) = operator.until(b',') {
        return modifier.error(format!("the `{}` modifier is not supported", modifier.peek()));
    }
    let name = operator.joined();
    let built_in = REDUCTIONS.iter().find(|(text, _)| *text == name).map(|&(_, reduction)| reduction);
    Ok(ClauseKind::Reduction(name, built_in))
}

/// Parses the arguments of a clause that has a grammar of its own.
fn special(directive: &Directive, clause: &mut Clause, mut tokens: Tokens) -> Parsed<()> {
    use ClauseKind as Kind;
    clause.kind = match clause.name.as_str() {
        "" if directive.has(Leaf::DeclareReduction) => {
            let name = before_colon(&mut tokens, "a name")?.joined();
            let mut types = before_colon(&mut tokens, "a type")?;
            Kind::Combiner { name, ty: types.until(b',').unwrap_or(types).expression()? }
        }
        "" => {
            let name = tokens.peek().into();
            tokens.name("a name").map(|_| Kind::Name(name))?
        }
        "map" => Kind::Map(mapping(directive, &mut tokens)?),
        "reduction" => reduction(&mut tokens)?,
        "defaultmap" => defaultmap(&mut tokens)?,
        "linear" => {
            let list = tokens.until(b':');
            clause.expression = list.map(|_| tokens.expression()).transpose()?;
            tokens = list.unwrap_or(tokens);
            Kind::Linear
        }
        "if" => {
            let leaf = tokens.choose(&CONDITIONAL_LEAVES);
            if leaf.is_some_and(|leaf| !directive.has(leaf)) {
                let message = format!("this `if` names a construct that is no part of `{}`", directive.name);
                return Err(Obstacle::new(clause.span.start, message));
            }
            Kind::If(leaf)
        }
        "device" if tokens.eat("ancestor :") => return tokens.error("offloading to an ancestor is not supported"),
        "device" => {
            tokens.eat("device_num :");
            Kind::Device
        }
        // The upper bound is always met.
        "num_teams" => {
            tokens.until(b':');
            Kind::NumTeams
        }
        "schedule" => {
            tokens.until(b':');
            let free = ["dynamic", "guided", "auto", "runtime"].map(|name| (name, Schedule::Free));
            Kind::Schedule(keyword(&mut tokens, &[&[("static", Schedule::Static)], &free[..]].concat())?)
        }
        "dist_schedule" => keyword(&mut tokens, &[("static", Kind::DistSchedule)])?,
        "default" => {
            let private = |is_initialized| Kind::Default { is_initialized };
            let shared = [("shared", Kind::DefaultShared), ("none", Kind::Ignored)];
            keyword(&mut tokens, &[shared, [("private", private(false)), ("firstprivate", private(true))]].concat())?
        }
        "bind" => {
            let bindings = [("teams", Binding::Teams), ("parallel", Binding::Parallel), ("thread", Binding::Thread)];
            Kind::Bind(keyword(&mut tokens, &bindings)?)
        }
        "device_type" => {
            keyword(&mut tokens, &[("any", Kind::Ignored), ("host", Kind::HostOnly), ("nohost", Kind::DeviceOnly)])?
        }
        _ => keyword(
            &mut tokens,
            &[("seq_cst", Kind::Ordering), ("acq_rel", Kind::Ordering), ("relaxed", Kind::Ignored)],
        )?,
    };
    match clause.kind {
        Kind::Map(_) | Kind::Reduction(..) | Kind::Linear => clause.items = tokens.items()?,
        Kind::If(_) | Kind::Device | Kind::NumTeams => clause.expression = Some(tokens.expression()?),
        Kind::Combiner { .. } => clause.expression = Some(tokens.comma_expression()?),
        Kind::Schedule(_) | Kind::DistSchedule if tokens.eat(",") => clause.expression = Some(tokens.expression()?),
        _ => tokens.finish()?,
    }
    Ok(())
}

pub fn parse(directive: &Directive, name: &str, span: Span, arguments: Option<Tokens>) -> Parsed<Clause> {
    let at = span.start;
    let refuse = |message: String| Err(Obstacle::new(at, message));
    let mut clause = Clause { name: name.into(), span, kind: ClauseKind::Ignored, items: Vec::new(), expression: None };
    let form = match describe(name, directive.leaves[0]) {
        Some((form, leaves)) if leaves.iter().any(|&leaf| directive.has(leaf)) => form,
        _ if name.is_empty() => return refuse("expected a clause".into()),
        Some(_) => return refuse(format!("`{}` takes no `{name}` clause", directive.name)),
        None => return refuse(format!("the `{name}` clause of `{}` is not supported", directive.name)),
    };
    match (form, arguments) {
        (Form::Nothing(kind), None) | (Form::Unread(kind), _) => clause.kind = kind,
        (Form::Nothing(_), Some(_)) => return refuse(format!("`{name}` with arguments is not supported")),
        (_, None) => return refuse(format!("expected `(` after `{name}`")),
        (Form::List(kind), Some(mut tokens)) => {
            if let Some(modifier) = tokens.until(b':') {
                return modifier.error(format!("the `{}` modifier is not supported", modifier.peek()));
            }
            (clause.kind, clause.items) = (kind, tokens.items()?);
        }
        (Form::Expression(kind), Some(tokens)) => (clause.kind, clause.expression) = (kind, Some(tokens.expression()?)),
        (Form::Special, Some(tokens)) => special(directive, &mut clause, tokens)?,
    }
    Ok(clause)
}

/// The rules on the clauses of a directive together.
pub fn check(directive: &Directive) -> Parsed<()> {
    use ClauseKind as Kind;
    let first = directive.leaves[0];
    for (position, clause) in directive.clauses.iter().enumerate() {
        let may_repeat = !clause.items.is_empty() || matches!(clause.kind, Kind::Ignored | Kind::Depend);
        if !may_repeat && directive.clauses[..position].iter().any(|earlier| earlier.kind == clause.kind) {
            return Err(Obstacle::new(clause.span.start, format!("there is more than one `{}` clause", clause.name)));
        }
        let takes_parts = match clause.kind {
            Kind::Map(_) | Kind::Reduction(..) | Kind::HasDeviceAddr | Kind::UseDeviceAddr => true,
            Kind::To | Kind::From => first == Leaf::TargetUpdate,
            _ => false,
        };
        if let Some(item) = clause.items.iter().find(|item| !takes_parts && !item.selectors.is_empty()) {
            return Err(Obstacle::new(item.span.start, "this clause takes only whole variables"));
        }
    }
    let needed = match first {
        Leaf::DeclareReduction if !directive.clauses.first().is_some_and(|clause| clause.name.is_empty()) => {
            return Err(Obstacle::new(directive.span.start, "expected `(` after `declare reduction`"));
        }
        Leaf::TargetData => "`map` or `use_device_ptr`",
        Leaf::TargetEnterData | Leaf::TargetExitData => "`map`",
        Leaf::TargetUpdate => "`to` or `from`",
        _ => return Ok(()),
    };
    match directive.items().next() {
        Some(_) => Ok(()),
        None => Err(Obstacle::new(directive.span.start, format!("`{}` needs a {needed} clause", directive.name))),
    }
}
