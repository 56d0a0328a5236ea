//! Plans the kernels of a reduction.

use polygpu_ir::Flags;
use polygpu_poly::{Ast, Bounds, Expr, Member, Piece, Result, Set, generate};
use polygpu_scop::{Access, Array, Scop, Storage};

use super::nests::{MOST_ROWS, Nest};
use super::{Operator, Reduction, Role, Table};
use crate::kernel::location;
use crate::positions::{any_happens, image, known_inside, pinned};
use crate::promotion::private_arrays;
use crate::thread::Thread;
use crate::{Footprint, Kernel, Options, axes, footprint};

/// The steps that pay for a thread's shuffles, and for its part in clearing and adding up a block's bins.
const LEAST_STEPS: [u32; 2] = [4, 8];
/// The host vectorizes reductions of no more operations than this, so many bytes at a time.
const HOST_VECTOR: (u32, u32) = (16, 8);

/// In the order of their launches.
pub fn plan(scop: &Scop, nest: &Nest, host: &[Member], options: &Options) -> Result<Vec<Kernel>> {
    let (arch, all, tables) = (options.arch, nest.statements(), &nest.accumulators.tables);
    let rows = nest.rows.clone();
    let row_bounds = image(scop, &all, host, &rows).rough_bounds()?;
    let steps = image(scop, &nest.updates, host, &nest.steps).rough_bounds()?;

    let scattering = |member: &Member| axes::scattering(scop, &nest.updates, member);
    let lanes = match rows.first().zip(nest.steps.last()) {
        Some((row, step)) if scattering(row) < scattering(step) => {
            let extent = row_bounds.constant_extent(0).map_or(u32::MAX, |extent| extent.max(1) as u32);
            extent.min(arch.warp_size).next_power_of_two()
        }
        _ => 1,
    };
    // Enough to fill every multiprocessor, unless each block leaves a whole table to be gathered.
    let most_blocks = arch.blocks_to_fill * if tables.iter().all(Table::is_direct) { 4 } else { 2 };
    let most_rows = if rows.is_empty() { 1 } else { MOST_ROWS[0] as u32 };
    let mut reduction = Reduction {
        role: Role::Gather(0),
        rows: row_bounds,
        steps,
        threads: arch.threads_per_block,
        warp_size: arch.warp_size,
        lanes,
        least_steps: LEAST_STEPS[usize::from(!tables.is_empty())],
        most_blocks,
        variables: nest.accumulators.variables.clone(),
        tables: tables.clone(),
        marked: nest.accumulators.marked.iter().copied().collect(),
        shared_bins: arch.static_shared_bytes / 2 / tables.iter().map(Table::bin_bytes).sum::<u32>().max(1),
        partials: 0,
        slots_each: (most_blocks * lanes).max(most_rows),
    };

    let in_row = known_inside(&Set::always(), &reduction.rows, host.len());
    let has_steps = reduction.steps.present();
    let in_step = known_inside(&in_row.such_that(&has_steps), &reduction.steps, host.len() + rows.len());
    for variable in reduction.variables.iter_mut().filter(|variable| matches!(variable.operator, Operator::Truth(_))) {
        let (cell, outer) = (&variable.cells[0], [host, &rows].concat());
        let own = scop.accesses_to(cell.array).filter(|&(at, access)| cell.accesses.contains(&(at, access.inst)));
        let reached = any_happens(own.map(|(at, access)| access.relation.intersect_domain(&pinned(scop, at, &outer))));
        variable.is_reached = reached.gist(&in_row).condition()?;
    }
    let code = |statements: &[usize], axes: &[Member], known: &Set| -> Result<(Ast, Vec<usize>)> {
        let thread = Thread::new(scop, statements, host, axes)?;
        let instances = |statement| thread.instances[&statement].clone();
        Ok((
            generate(&scop.order.restricted(statements), &instances, known, thread.members.len())?,
            private_arrays(&thread),
        ))
    };
    // Locals that are cells never reach the updates' threads, so those need not have them to themselves.
    let (cells, mut of_finish) =
        (nest.accumulators.cell_arrays(), private_arrays(&Thread::new(scop, &all, host, &rows)?));
    let is_updated = |array: usize| scop.accesses_to(array).any(|(statement, _)| nest.updates.contains(&statement));
    of_finish.retain(|&array| cells.contains(&array) || !is_updated(array));
    let (body, mut private) = code(&nest.updates, &[&rows[..], &nest.steps].concat(), &in_step)?;
    private.extend(of_finish.iter().filter(|array| cells.contains(array)));

    let kernel = |role: Role, statements: Vec<usize>, private: Vec<usize>, present: Expr| {
        let bounds = Bounds { dimensions: 0, pieces: vec![Piece { present, ranges: Vec::new() }] };
        Kernel {
            private,
            reduction: Some(Box::new(Reduction { role, ..reduction.clone() })),
            ..Kernel::new(location(scop, &nest.updates, host.len()), statements, host.len(), Vec::new(), bounds)
        }
    };
    let mut kernels = vec![kernel(Role::Accumulate(body), nest.updates.clone(), private, has_steps.clone())];
    let gathered = (0..tables.len()).filter(|&table| !tables[table].is_direct());
    kernels.extend(gathered.map(|table| kernel(Role::Gather(table), Vec::new(), Vec::new(), has_steps.clone())));
    let around = [&nest.before[..], &nest.after].concat();
    if !around.is_empty() || !reduction.variables.is_empty() {
        let role = Role::Finish([code(&nest.before, &rows, &in_row)?.0, code(&nest.after, &rows, &in_row)?.0]);
        kernels.push(kernel(role, around, of_finish, reduction.rows.present()));
    }
    Ok(kernels)
}

/// Adds the array for partial results, which all reductions use in turn, and adapts their statements.
pub fn settle(scop: &mut Scop, kernels: &mut [Kernel], footprints: &mut Vec<Option<Footprint>>) {
    let mut slots = 0;
    for kernel in kernels {
        let Some(reduction) = &mut kernel.reduction else { continue };
        reduction.partials = scop.arrays.len();
        slots = slots.max(reduction.table_slot(reduction.tables.len()));
        if let Role::Accumulate(_) = reduction.role {
            // A partial sum may wrap where the whole one does not.
            let insts: Vec<_> = kernel.statements.iter().flat_map(|&statement| scop.instructions(statement)).collect();
            for inst in insts {
                if scop.function[inst].blocks.is_empty() {
                    scop.function[inst].flags.remove(Flags::NO_WRAP);
                }
            }
            if kernel.only_if == Expr::Bool(true) && reduction.tables.is_empty() {
                discount_work(scop, &kernel.statements, reduction);
            }
        }
    }
    if slots > 0 {
        let strides = vec![Expr::Int(8)];
        scop.arrays.push(Array {
            tables: Vec::new(),
            name: "partial results".into(),
            storage: Storage::Device,
            strides,
            unit: 8,
            align: 8,
        });
        let all = Piece { present: Expr::Bool(true), ranges: vec![[Expr::Int(0), Expr::Int(i64::from(slots) - 1)]] };
        footprints.push(Some(footprint::scratch(Bounds { dimensions: 1, pieces: vec![all] })));
    }
}

/// The host keeps accumulators in registers, loads each element once, and takes several at a time. Counted as
/// written, a reduction that the bus bounds would seem worth the copy.
fn discount_work(scop: &mut Scop, statements: &[usize], reduction: &Reduction) {
    let mut loaded: Vec<Access> = Vec::new();
    for &statement in statements {
        let (own, mut saved, mut widest) = (&mut scop.statements[statement], 0, 0);
        for access in &own.accesses {
            let is_cell = reduction.reduces_into(access.array);
            let is_repeated =
                loaded.iter().any(|known| (known.array, &known.subscripts) == (access.array, &access.subscripts));
            saved += u32::from(is_cell || is_repeated && !access.is_write);
            widest = widest.max(if is_cell { 0 } else { access.ty.bytes() });
            loaded.push(access.clone());
        }
        if let [work] = &mut own.work[..] {
            let (left, (most, bytes)) = (work.operations.saturating_sub(saved), HOST_VECTOR);
            work.operations = if left <= most && widest > 0 { left * widest / bytes } else { left };
            work.operations = work.operations.max((statement == statements[0]).into());
        }
    }
}
