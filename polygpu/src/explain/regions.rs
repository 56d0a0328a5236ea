//! A region's transfers, run-time checks and schedule, in words.

use polygpu_ir::Loc;
use polygpu_poly::{Expr, Symbol};
use polygpu_schedule::{Elements, Footprint, Plan, Reduction, deepest_sequential_kernel};
use polygpu_scop::{Access, Array, AssumptionKind, Scop, Statement, Storage};

use super::evidence::Planned;
use super::listing::Listing;
use super::notation::{ELLIPSIS, brief, section, when_large};
use super::roles::Roles;
use super::{Branch, Fact, Kernel, Region, counted, distinct, kernels, quoted_list};

pub fn describe(listing: &Listing, loc: Loc, title: String, Planned { scop, plan, .. }: &Planned) -> Region {
    let roles: Vec<Roles> = plan.kernels.iter().map(|kernel| Roles::of(scop, kernel)).collect();
    // A loop's test or the last step of a sum would only hide the kernels that take the time.
    let is_small = |kernel: &polygpu_schedule::Kernel| match kernel.reduction.as_deref() {
        Some(Reduction { role: polygpu_schedule::Role::Finish(_), .. }) => true,
        _ if kernel.is_parallel() => false,
        _ => kernel.statements.iter().all(|&it| scop.statements[it].deepest_nest() <= kernel.symbols.host_loops),
    };
    let large = plan.kernels.iter().zip(&roles).enumerate().filter(|(_, (kernel, _))| !is_small(kernel));
    let mut kernels: Vec<Kernel> = Vec::new();
    for next in large.map(|(number, (kernel, roles))| kernels::describe(scop, number, kernel, roles)) {
        match kernels.iter_mut().find(|known| (known.line, &known.facts) == (next.line, &next.facts)) {
            Some(known) => known.numbers.extend(next.numbers),
            None => kernels.push(next),
        }
    }
    let small = plan.kernels.iter().filter(|kernel| is_small(kernel)).count();
    let small =
        (small > 0).then(|| format!("{}, for scalars, tests and the totals of reductions", counted(small, "kernel")));
    let mut facts = Vec::from_iter(Fact::new("Small steps", small));
    let transfers = if scop.is_resident { Vec::new() } else { transfers(scop, plan) };
    facts.extend(transfers);
    facts.extend(Fact::new("Checked before each run", checks(scop, plan)));
    let otherwise = match scop.is_resident {
        true => "the loops run as the directives say",
        false => "the original loops run on the host, and nothing is lost",
    };
    facts.extend(Fact::new("If a check fails", [otherwise.to_owned()]));
    Region { line: loc.line, title, facts, kernels, schedule: schedule(listing, scop, plan, &roles) }
}

fn footprints<'p>(scop: &Scop, plan: &'p Plan, on_host: bool) -> impl Iterator<Item = (usize, &'p Footprint)> {
    let all = plan.footprints.iter().enumerate().filter_map(|(array, footprint)| Some((array, footprint.as_ref()?)));
    all.filter(move |&(array, _)| scop.arrays[array].is_on_host() == on_host)
}

fn transfers(scop: &Scop, plan: &Plan) -> Vec<Fact> {
    let copied = |is_write: bool| {
        footprints(scop, plan, true).filter_map(move |(array, footprint)| {
            let accesses = || scop.accesses_to(array).map(|(_, it)| it).filter(|it| it.is_write == is_write);
            let windows = footprint.beside_windows.as_ref().filter(|_| accesses().any(Access::is_indirect));
            let section = section(
                scop,
                array,
                windows.unwrap_or(if is_write { &footprint.written } else { &footprint.live_in }),
            )?;
            let is_partial = accesses().any(|access| scop.needs_mask(access))
                || is_write && footprint.certainly_written.iter().any(|it| matches!(it, Elements::Scan(_)));
            let found = if windows.is_some() { ", as far as its subscripts turn out to reach" } else { "" };
            let rows = if scop.arrays[array].tables.is_empty() { "" } else { ", row by row through its pointers" };
            Some(format!("{}`{section}`{found}{rows}", if is_partial { "the written elements of " } else { "" }))
        })
    };
    let or_nothing = |items: Vec<String>| if items.is_empty() { vec!["nothing".to_owned()] } else { items };
    let list = |names: Vec<&str>| (!names.is_empty()).then(|| quoted_list(names));
    let locals = footprints(scop, plan, false).map(|(array, _)| &scop.arrays[array]);
    let scratch = locals.filter(|array| array.storage != Storage::Device).map(Array::source_name);
    let facts = [
        Fact::new("Copied to the GPU, once", or_nothing(copied(false).collect())),
        Fact::new("Copied back, once", or_nothing(copied(true).collect())),
        Fact::new("Read by the host first", list(scop.invariant_loads.iter().map(|load| &*load.name).collect())),
        Fact::new("Kept only on the GPU", list(scratch.collect())),
    ];
    facts.into_iter().flatten().collect()
}

fn checks(scop: &Scop, plan: &Plan) -> Vec<String> {
    let arrays = || footprints(scop, plan, true).map(|(array, _)| array).filter(|&array| !scop.is_variable(array));
    let such = |wanted: fn(&Access) -> bool| -> Vec<&str> {
        let chosen = arrays().filter(|&array| scop.accesses_to(array).any(|(_, access)| wanted(access)));
        chosen.map(|array| scop.arrays[array].source_name()).collect()
    };
    let mut checks = Vec::new();
    if deepest_sequential_kernel(scop, plan).is_some() && !scop.is_resident {
        checks.push("`POLYGPU_OFFLOAD=always` is set, since the deepest nest has no parallel loop".to_owned());
    } else if !scop.is_resident {
        checks.push("there is a GPU, and enough work to gain from it after the copies".to_owned());
    }
    let (written, loads) = (such(|access| access.is_write), scop.invariant_loads.iter().map(|load| &*load.name));
    let read: Vec<&str> = such(|_| true).into_iter().filter(|name| !written.contains(name)).chain(loads).collect();
    checks.extend(match (&written[..], &read[..]) {
        ([], _) | ([_], []) => None,
        ([only], _) => Some(format!("`{only}` does not overlap {}", quoted_list(read).replace(" and ", " or "))),
        (_, []) => Some(format!("{} do not overlap each other", quoted_list(&written))),
        _ => Some(format!("{} overlap neither each other nor {}", quoted_list(&written), quoted_list(read))),
    });
    let has_rows = |&array: &usize| scop.arrays[array].strides.iter().any(|stride| !matches!(stride, Expr::Int(_)));
    let with_rows =
        arrays().filter(has_rows).map(|array| scop.arrays[array].source_name()).filter(|it| written.contains(it));
    let with_rows: Vec<&str> = with_rows.collect();
    checks.extend(
        (!with_rows.is_empty()).then(|| format!("rows of {} do not run into the next", quoted_list(with_rows))),
    );
    checks.extend(scop.assumptions.iter().map(|assumption| {
        let (expr, claim) = match &assumption.kind {
            AssumptionKind::Never(condition) => (condition.negated(), "holds"),
            AssumptionKind::Fits { value, .. } => (value.clone(), "fits its integer type"),
        };
        let (text, line) = (brief(scop.describe(&expr, None)), assumption.loc.line);
        let is_nameless = |symbol: &Symbol| match *symbol {
            Symbol::Parameter(index) => scop.parameters[index as usize].name == format!("p{index}"),
            _ => true,
        };
        match expr.symbols().iter().any(is_nameless) || text == ELLIPSIS {
            true => format!("the integer arithmetic of line {line} stays in its range"),
            false => format!("`{text}` {claim}, for line {line}"),
        }
    }));
    checks.extend(
        (!scop.parameters.is_empty()).then(|| "the sizes fit the integers of the kernels' subscripts".to_owned()),
    );
    let probed = such(|access| access.conditional && !access.is_write);
    if !probed.is_empty() && !scop.is_resident {
        checks.push(format!("all of {} that the loops might read can be read", quoted_list(probed)));
    }
    let function = &scop.function;
    let mut watched = function.walk(function.body());
    watched.retain(|&inst| function[inst].flags.contains(polygpu_ir::Flags::ERRNO));
    let (exits, calls): (Vec<_>, Vec<_>) = watched.into_iter().partition(|&it| function[it].op == polygpu_ir::Op::Trap);
    checks.extend(
        exits.iter().map(|&it| format!("afterwards: the error check on line {} has passed", function[it].loc.line)),
    );
    if !calls.is_empty() {
        checks.push("afterwards: no math call would have set `errno` (`-fno-math-errno` drops this)".to_owned());
    }
    checks
}

fn source_of(listing: &Listing, scop: &Scop, statement: &Statement) -> String {
    let (loc, written) = (statement.loc, statement.writes());
    // What only passes a variable into a loop or out of it is located at that loop.
    if statement.deepest_nest() == statement.depth() && listing.loops.iter().any(|looping| looping.loc == loc) {
        let names = distinct(written.map(|access| scop.arrays[access.array].source_name()));
        return format!("line {}: sets {}", loc.line, names.join(", "));
    }
    format!("line {}: {}", loc.line, listing.statement(loc))
}

fn schedule(listing: &Listing, scop: &Scop, plan: &Plan, roles: &[Roles]) -> Vec<Branch> {
    let spell = |expr: &Expr, kernel: usize| {
        let name = |symbol: Symbol| roles.get(kernel)?.name(scop, symbol);
        brief(scop.describe_with(&when_large(expr), &name))
    };
    let branch = |line: polygpu_schedule::Line| {
        let source = line.statement.map(|statement| source_of(listing, scop, &scop.statements[statement]));
        Branch { depth: line.depth, is_source: source.is_some(), text: source.unwrap_or(line.text.replace('`', "")) }
    };
    let mut branches: Vec<Branch> = plan.lines(scop, &spell).into_iter().map(branch).collect();
    // A time tile has each statement once for each step.
    let repeats = |at: usize| {
        let earlier = branches[..at].iter().rev().take_while(|it| it.is_source && it.depth == branches[at].depth);
        earlier.map(|it| &it.text).any(|text| *text == branches[at].text)
    };
    let mut kept = (0..branches.len()).map(|at| !repeats(at)).collect::<Vec<_>>().into_iter();
    branches.retain(|_| kept.next() == Some(true));
    branches
}
