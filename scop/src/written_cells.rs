//! Pointers and indices in memory that a time loop changes: the members of a struct that are swapped, or globals.
//!
//! Each becomes a variable, which is loaded on entry and stored at the end if the source has stored it. That nothing
//! else reaches its bytes is a guess, which the overlap check confirms: the cell is an array that the region writes.

use std::collections::BTreeMap;

use polygpu_ir::{Builder, Flags, Function, Inst, Op, Remarks, Space, Type, Value, ValueMap};
use rustc_hash::FxHashSet;

use crate::invariant_load::representatives;
use crate::paths::{Path, name_of, number_arrays};
use crate::{Access, Result, Scop};

struct Cell {
    root: Value,
    offset: i64,
    ty: Type,
    accesses: Vec<Inst>,
}

/// It expects [`mark_invariant_loads`](crate::mark_invariant_loads) to have run, and leaves allocas to be promoted.
/// The result is for [`detect`](crate::detect) only.
pub fn promote_written_cells(function: &mut Function, remarks: &mut Remarks) -> bool {
    let (cells, body) = (find(function), function.body());
    let ends_once = |inst: Inst| function[inst].op != Op::Return || function.parent(inst) == body;
    if cells.is_empty() || !function.walk(body).into_iter().all(ends_once) {
        return false;
    }
    let source = function.clone();
    let (insts, end) = function.take_work(body);
    let (builder, mut on_entry) = (&mut Builder::new(function), ValueMap::default());
    let mut variables = Vec::new();
    for cell in &cells {
        builder.loc = source[cell.accesses[0]].loc;
        let root = compute_on_entry(builder, &source, cell.root, &mut on_entry);
        let address = builder.field(root, cell.offset);
        let initial = builder.load(cell.ty, address);
        builder.flagged(initial, Flags::INVARIANT | Flags::GUESSED | Flags::ON_ENTRY);
        let name = cell.accesses.iter().find_map(|&inst| name_of(&source, *source[inst].results.first()?));
        builder.function.names.extend(name.as_deref().map(|name| (initial, name.into())));
        let message = format!("`{}` is loaded once, and stored once at the end", name.as_deref().unwrap_or("a value"));
        remarks.done("rotate-buffers", builder.loc, message);
        let [variable, is_stored] = [initial, builder.bool(false)].map(|value| builder.variable(Space::Generic, value));
        variables.push((address, variable, is_stored));
    }
    let stored = builder.bool(true);
    insts.into_iter().for_each(|inst| builder.function.append(body, inst));
    for (cell, (address, variable, is_stored)) in cells.iter().zip(variables) {
        for &inst in &cell.accesses {
            builder.function[inst].args[0] = variable;
            if source[inst].op == Op::Store {
                builder.loc = source[inst].loc;
                let mark = builder.function.create(Op::Store, &[is_stored, stored], &[], builder.loc);
                builder.function.insert_before(inst, mark);
            }
        }
        let (is_stored, last) = (builder.load(Type::Bool, is_stored), builder.load(cell.ty, variable));
        builder.if_then(is_stored, |builder| {
            let store = builder.inst(Op::Store, &[address, last], &[]);
            builder.function[store].flags = Flags::GUESSED;
        });
    }
    builder.function.append(body, end);
    true
}

/// Keeps the overlap check from holding a cell's final store against its load on entry, unless the cell's array has
/// gained another access to it, as it does where a swapped pointer turns out to be its address.
pub fn exempt_from_check(scop: &mut Scop) -> Result<()> {
    let function = &scop.function;
    for load in scop.invariant_loads.iter_mut().filter(|load| function[load.inst].flags.contains(Flags::ON_ENTRY)) {
        let accesses = || scop.statements.iter().flat_map(|statement| &statement.accesses);
        let is_final = |access: &&Access| {
            let data = &function[access.inst];
            data.flags.contains(Flags::GUESSED) && data.args[0] == function[load.inst].args[0]
        };
        for store in accesses().filter(is_final) {
            let others = accesses().filter(|other| other.array == store.array && !is_final(other));
            let alone = others.fold(store.relation.range(), |cell, other| cell.subtract(&other.relation.range()));
            load.unchanged_if = load.unchanged_if.clone().and(alone.params().coalesce().condition()?.negated());
        }
    }
    Ok(())
}

/// An invariant value, whether or not the source comes to compute it.
fn compute_on_entry(builder: &mut Builder, source: &Function, value: Value, values: &mut ValueMap) -> Value {
    let Some(inst) = source.def_inst(value) else { return value };
    if !values.contains_key(&value) {
        source[inst].args.iter().for_each(|&arg| _ = compute_on_entry(builder, source, arg, values));
        let copy = builder.copy(source, inst, values);
        builder.function[copy].flags.set(Flags::ON_ENTRY, source[inst].op == Op::Load);
    }
    values[&value]
}

/// The integers and pointers at fixed addresses that are written beside loops, if an address depends on one of them.
fn find(function: &Function) -> Vec<Cell> {
    let insts = function.walk(function.body());
    let has_loop = |looping: Inst| function.holds_loop(function[looping].blocks[0]);
    let is_store = |inst: &Inst| function[*inst].op == Op::Store;
    let may_be_wanted = |inst: &Inst| {
        !function.ty(function[*inst].args[1]).is_float() && function.loop_around(*inst).is_some_and(has_loop)
    };
    if !insts.iter().filter(|inst| is_store(inst)).any(may_be_wanted) {
        return Vec::new();
    }

    let invariants = representatives(function);
    let invariant_path = |&inst: &Inst| {
        let path = Path::of(function, inst)?;
        Some((inst, Path { root: *invariants.get(&path.root)?, ..path }))
    };
    let paths: Vec<(Inst, Path)> = insts.iter().filter_map(invariant_path).collect();
    let fixed_offset = |path: &Path| {
        path.steps.iter().try_fold(path.offset, |offset, &[index, stride]| {
            offset.checked_add(function.constant(index)?.checked_mul(function.constant(stride)?)?)
        })
    };
    let mut cells: BTreeMap<(Value, i64, Type), Vec<Inst>> = BTreeMap::new();
    for (inst, path) in &paths {
        if let Some(offset) = fixed_offset(path) {
            cells.entry((path.root, offset, path.ty)).or_default().push(*inst);
        }
    }
    let places: Vec<(Value, i64, Type)> = cells.keys().copied().collect();
    // Within one array of the model, no check would tell that a subscript has reached the cell.
    let stands_alone = |&Cell { root, offset, ty, .. }: &Cell| {
        let bytes = offset..offset.saturating_add(ty.bytes().into());
        let overlaps = |&&(other_root, start, other): &&(Value, i64, Type)| {
            other_root == root && start < bytes.end && bytes.start < start.saturating_add(other.bytes().into())
        };
        let own = Path {
            root,
            steps: Vec::new(),
            offset,
            first_element: bytes.clone(),
            ty,
            is_write: true,
            tables: Vec::new(),
        };
        let all: Vec<&Path> = [&own].into_iter().chain(paths.iter().map(|(_, path)| path)).collect();
        let mut in_its_array = all.iter().zip(number_arrays(function, &all)).filter(|&(_, array)| array == 0);
        places.iter().filter(overlaps).count() == 1 && in_its_array.all(|(path, _)| fixed_offset(path).is_some())
    };
    let is_wanted = |cell: &Cell| {
        let stores = || cell.accesses.iter().filter(|inst| is_store(inst));
        stores().any(may_be_wanted) && stores().all(|&store| function.loop_around(store).is_none_or(has_loop))
    };
    // A load that was guessed to be invariant may have left its place. As a variable's, nothing would check it.
    cells.retain(|_, accesses| !accesses.iter().any(|&inst| function[inst].flags.contains(Flags::INVARIANT)));
    let cells = cells.into_iter().map(|((root, offset, ty), accesses)| Cell { root, offset, ty, accesses });
    let cells: Vec<Cell> = cells.filter(is_wanted).filter(stands_alone).collect();

    let accesses = insts.iter().filter(|&&inst| matches!(function[inst].op, Op::Load | Op::Store));
    let (mut pending, mut in_addresses) =
        (Vec::from_iter(accesses.map(|&it| function[it].args[0])), FxHashSet::default());
    while let Some(value) = pending.pop() {
        let inst = function.def_inst(value).or_else(|| function.owner(function.def_block(value)));
        pending.extend(inst.filter(|&inst| in_addresses.insert(inst)).iter().flat_map(|&inst| &function[inst].args));
    }
    if cells.iter().flat_map(|cell| &cell.accesses).any(|inst| in_addresses.contains(inst)) {
        cells
    } else {
        Vec::new()
    }
}
