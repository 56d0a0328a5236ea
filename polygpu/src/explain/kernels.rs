//! A kernel's tiles and the places of its arrays, in words.

use polygpu_poly::Expr;
use polygpu_schedule::{self as schedule, Stencil};
use polygpu_scop::{Scop, Storage};

use super::notation::{ELLIPSIS, brief, shape};
use super::picture::{Extent, Operand, Picture};
use super::roles::{Role, Roles, loop_name};
use super::{Fact, Kernel, counted, distinct, quoted_list};

pub fn describe(scop: &Scop, number: usize, kernel: &schedule::Kernel, roles: &Roles) -> Kernel {
    let (tiles, picture) = match (&kernel.stencil, &kernel.team) {
        _ if let Some(reduction) = &kernel.reduction => (vec![reduction.summary(scop)], None),
        (Some(stencil), _) => time_tiles(scop, kernel, stencil, roles),
        (_, Some(team)) => team_tiles(scop, kernel, team.threads, roles),
        _ if kernel.is_parallel() => grid(scop, kernel, roles),
        _ => (vec!["none: a single thread runs it".to_owned()], None),
    };
    let condition = (kernel.only_if != Expr::Bool(true)).then(|| match brief(scop.describe(&kernel.only_if, None)) {
        text if text == ELLIPSIS => "some sizes; another kernel takes the others".to_owned(),
        text => format!("`{text}`"),
    });
    let topic = if kernel.reduction.is_some() { "Work" } else { "Tiles" };
    let facts =
        [Fact::new("Only for", condition), Fact::new(topic, tiles), Fact::new("Memory", placement(scop, kernel))];
    Kernel { numbers: vec![number], line: kernel.loc.line, facts: facts.into_iter().flatten().collect(), picture }
}

type Tiles = (Vec<String>, Option<Picture>);

fn axis_name(scop: &Scop, kernel: &schedule::Kernel, roles: &Roles, axis: usize) -> String {
    roles.direction(scop, kernel.symbols.coordinate(axis)).unwrap_or_else(|| format!("axis {}", ["x", "y", "z"][axis]))
}

fn grid(scop: &Scop, kernel: &schedule::Kernel, roles: &Roles) -> Tiles {
    let extent = |(axis, own): (usize, &schedule::Axis)| Extent {
        name: axis_name(scop, kernel, roles, axis),
        threads: own.threads,
        points: own.points,
    };
    let axes: Vec<Extent> = kernel.axes.iter().enumerate().map(extent).collect();
    // Outermost first, as in the source.
    let sizes =
        |kernel: &schedule::Kernel, size: fn(schedule::Axis) -> u32| shape(kernel.axes.iter().rev().copied().map(size));
    let names = axes.iter().rev().map(|axis| format!("`{}`", axis.name)).collect::<Vec<_>>().join(" x ");
    let each = match kernel.axes.iter().any(|axis| axis.points > 1) {
        true => sizes(kernel, |axis| axis.points),
        false => "one".to_owned(),
    };
    let threads = counted(kernel.block().iter().product::<u32>() as usize, "thread");
    let covered = sizes(kernel, schedule::Axis::size);
    let mut words =
        vec![format!("a block of {threads} covers {covered} values of {names}, and each thread {each} of them")];
    let strips = kernel.phases.iter().filter(|phase| !phase.tiles.is_empty()).find_map(|phase| phase.strips.as_ref());
    let strip = roles.direction(scop, kernel.symbols.strip_counter()).zip(strips.map(|strips| strips.length));
    words.extend(strip.iter().map(|(name, length)| format!("`{name}` is taken {length} values at a time")));
    let smaller = kernel.smaller.iter().map(|(_, smaller)| sizes(smaller, schedule::Axis::size));
    words.extend(smaller.map(|size| format!("for small problems a block covers {size}, to keep the whole GPU busy")));

    let operand = |tile: &schedule::Tile| Operand {
        label: format!("{}: {}", scop.arrays[tile.array].source_name(), shape(tile.extents.iter().copied())),
        moves: [0, 1].map(|axis| axis < kernel.axes.len() && tile.moves_with(axis)),
    };
    let operands = distinct(kernel.phases.iter().flat_map(|phase| &phase.tiles).map(operand));
    (words, Some(Picture::Grid { axes, operands }))
}

fn time_tiles(scop: &Scop, kernel: &schedule::Kernel, stencil: &Stencil, roles: &Roles) -> Tiles {
    let pipeline = &stencil.pipeline;
    let statements = kernel.statements.iter().map(|&statement| &scop.statements[statement]);
    let loops = statements.max_by_key(|statement| statement.depth()).map_or(&[][..], |statement| &statement.loops);
    let name = |depth: usize| loops.get(depth).map_or("", |&index| loop_name(scop, index));
    let names: Vec<_> = pipeline.across().rev().map(|it| format!("`{}`", axis_name(scop, kernel, roles, it))).collect();
    let cells = |along: &dyn Fn(usize) -> i64| shape(pipeline.across().rev().map(|axis| along(axis) as u32));
    let (loaded, stored) = (cells(&|axis| pipeline.width(axis)), cells(&|axis| pipeline.owned(axis)));
    let mut words = vec![
        format!("one launch takes {} of `{}` without going back to memory", counted(pipeline.steps, "step"), name(0)),
        format!(
            "a block of {} threads loads {loaded} cells along {} and stores the middle {stored}; the rest is a halo \
             that its neighbours compute too",
            pipeline.threads(),
            names.join(" x "),
        ),
    ];
    words.extend(pipeline.stream().map(|_| format!("it moves along `{}` row by row", name(1))));
    let picture = Picture::TimeTiles {
        time: name(0).to_owned(),
        across: axis_name(scop, kernel, roles, 0),
        steps: pipeline.steps,
        loaded: pipeline.width(0),
        stored: pipeline.owned(0),
    };
    (words, Some(picture))
}

fn team_tiles(scop: &Scop, kernel: &schedule::Kernel, threads: u32, roles: &Roles) -> Tiles {
    let playing = |wanted: Role| {
        let loops = roles.loops.iter().filter(|&&(_, role, _)| role == wanted);
        distinct(loops.map(|&(index, ..)| loop_name(scop, index).to_owned()))
    };
    let blocks = match &playing(Role::Blocks)[..] {
        _ if kernel.axes.is_empty() => format!("one block of {threads} threads does all the work"),
        [] => format!("a block of {threads} threads works on each tile"),
        names => format!("a block of {threads} threads works on each value of {}", quoted_list(names)),
    };
    let mut words = vec![format!("{blocks}, and its threads wait for each other between steps")];
    let picture = match &playing(Role::Diagonals)[..] {
        [.., down, across] if !kernel.axes.is_empty() && kernel.symbols.host_loops > 0 => {
            words.push("each launch runs one diagonal of tiles".to_owned());
            Some(Picture::Wavefront { down: down.clone(), across: across.clone() })
        }
        _ => None,
    };
    (words, picture)
}

fn placement(scop: &Scop, kernel: &schedule::Kernel) -> Vec<String> {
    let shared = |extents: &[u32]| format!("tiles of {} in the block's fast shared memory", shape(extents.to_vec()));
    let tiles = kernel.phases.iter().flat_map(|phase| &phase.tiles).map(|tile| (tile.array, shared(&tile.extents)));
    let resident = kernel.team.iter().flat_map(|team| &team.resident).map(|it| (it.array, shared(&it.extents)));
    let in_register = "each element stays in a register while its thread works on it";
    let accumulators = kernel.accumulators.iter().map(|it| (it.array, in_register.to_owned()));
    let private = kernel.private.iter().map(|&array| (array, "each thread has a copy of its own".to_owned()));
    let between_steps = "in registers and shared memory from one step to the next";
    let fields = kernel.stencil.iter().flat_map(|stencil| &stencil.fields).map(|field| field.grid.array);
    let fields = fields.filter(|array| !kernel.private.contains(array)).map(|array| (array, between_steps.to_owned()));
    let mut places: Vec<(usize, String)> =
        tiles.chain(resident).chain(accumulators).chain(private).chain(fields).collect();
    for reduction in kernel.reduction.iter().filter(|it| matches!(it.role, schedule::Role::Accumulate(_))) {
        let cells = reduction.variables.iter().flat_map(|variable| &variable.cells);
        places.extend(cells.map(|cell| (cell.array, "each thread keeps a partial result in a register".to_owned())));
        let bins = format!("each block has up to {} bins of its own in shared memory", reduction.shared_bins);
        places.extend(reduction.tables.iter().map(|table| (table.array, bins.clone())));
    }

    let accessed = kernel.statements.iter().flat_map(|&statement| &scop.statements[statement].accesses);
    // The arrays that transformations add mean nothing to the reader.
    places.retain(|&(array, _)| !(scop.is_variable(array) && kernel.private.contains(&array)));
    for array in accessed
        .filter(|access| !kernel.private.contains(&access.array))
        .map(|access| access.array)
        .filter(|&array| scop.arrays[array].storage != Storage::Device)
    {
        if places.iter().all(|&(placed, _)| placed != array) {
            places.push((array, "used directly in the GPU's main memory".to_owned()));
        }
    }
    let sharing = |(_, place): &(usize, String)| {
        let arrays = places.iter().filter(|(_, other)| other == place);
        format!("{}: {place}", quoted_list(arrays.map(|&(array, _)| scop.arrays[array].source_name())))
    };
    places.iter().map(sharing).collect()
}
