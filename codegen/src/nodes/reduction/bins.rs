//! Histograms. Each block fills a table of its own, in shared memory if it fits, and in several copies if those do.
//!
//! Integer bins take atomic operations, whose order leaves no trace. At other bins the threads take turns in the order
//! of their steps, so the result is the same in every run.

use polygpu_ir::{Atomic, Binary, Builder, Compare, Counter, Flags, Op, Space, Type, Unary, Value};
use polygpu_poly::{Expr, Symbol};
use polygpu_schedule::{Operator, Reduction, Table};
use polygpu_scop::Access;

use super::partial::{NOWHERE, Partial, beats, changes, differs, is_nan, merge_block, merge_each, update};
use super::{Block, block_index};
use crate::nodes::idioms::{barrier, both_ways, divide, give_up_if, multiply_add};
use crate::nodes::index::Indices;
use crate::nodes::memory::Memory;
use crate::nodes::symbols::PARTS;
use crate::nodes::windows::WindowPart;

/// No thread has claimed the bin.
const UNCLAIMED: i64 = i32::MAX as i64;
/// The bin of a thread that has nothing to add.
const NO_BIN: i64 = -1;

/// One table, as the threads of a block see it.
#[derive(Clone)]
pub struct Bins {
    table: Table,
    /// An `i64`.
    count: Value,
    is_shared: Value,
    shared: Storage,
    /// The block's part of device memory. A direct table has none.
    spilled: Option<Storage>,
}

#[derive(Clone, Copy)]
struct Storage {
    bins: Value,
    /// For threads that take turns.
    claims: Option<Value>,
    /// A power of two. The copies of a bin are neighbours, so that a warp reaches different banks.
    copies: Value,
}

/// A store to a table.
#[derive(Clone)]
pub struct Site {
    bins: Bins,
    thread: Value,
    /// Where threads take turns: registers for the bin and the value, which wait for the end of the step.
    pending: Option<[Value; 2]>,
}

fn each_in(builder: &mut Builder, [start, bound]: [Value; 2], step: u32, body: impl FnOnce(&mut Builder, Value)) {
    let counter = Counter { start, compare: Compare::SLt, bound, step: step.into(), flags: Flags::NO_WRAP };
    builder.for_(counter, &[], |builder, counter, _| {
        body(builder, counter);
        Vec::new()
    });
}

/// How many bins of a table are on the device.
pub fn count_bins(builder: &mut Builder, table: &Table, mut extent: impl FnMut(&mut Builder, usize) -> Value) -> Value {
    table.moving_dimensions().fold(builder.int(Type::I64, 1), |count, dimension| {
        let extent = extent(builder, dimension);
        builder.binary(Binary::Mul, count, extent)
    })
}

fn own_count(builder: &mut Builder, memory: &mut Memory, table: &Table) -> Value {
    count_bins(builder, table, |builder, dimension| memory.window(builder, table.array, WindowPart::Count(dimension)))
}

fn give_up_if_crowded(builder: &mut Builder, count: Value) {
    let is_crowded = builder.compare_int(Compare::SGt, count, Reduction::MOST_GATHERED_BINS.into());
    give_up_if(builder, is_crowded);
    builder.if_then(is_crowded, |builder| builder.return_(&[]));
}

/// A value of the array as one of a block's table.
fn widen(builder: &mut Builder, table: &Table, value: Value) -> Value {
    let is_signed = matches!(table.operator.atomic(table.ty), Some(Binary::SMin | Binary::SMax));
    if table.ty.is_int() { builder.resize(value, table.bin_type(), is_signed) } else { value }
}

/// The address of a bin in the array, or of its flags in the mask.
fn in_array(
    builder: &mut Builder,
    indices: &mut Indices,
    memory: &mut Memory,
    table: &Table,
    bin: Value,
    of_mask: bool,
) -> Value {
    let fixed: Vec<Expr> = table.subscripts.iter().map(|fixed| fixed.clone().unwrap_or(Expr::Int(0))).collect();
    let (mut address, mut left) = (memory.global(builder, indices, table.array, &fixed, of_mask), bin);
    let dimensions: Vec<usize> = table.moving_dimensions().collect();
    for (position, &dimension) in dimensions.iter().enumerate().rev() {
        let mut offset = left;
        if position > 0 {
            let extent = memory.window(builder, table.array, WindowPart::Count(dimension));
            [offset, left] = [Binary::URem, Binary::UDiv].map(|op| builder.binary(op, left, extent));
        }
        let first = memory.window(builder, table.array, WindowPart::First(dimension));
        let (subscript, pitch) =
            (builder.binary(Binary::Add, first, offset), memory.pitch(builder, table.array, dimension, of_mask));
        address = builder.index(address, subscript, pitch);
    }
    address
}

fn flag(builder: &mut Builder, indices: &mut Indices, memory: &mut Memory, table: &Table, bin: Value) {
    if memory.scop.is_masked(table.array) {
        let flags = in_array(builder, indices, memory, table, bin, true);
        memory.flag_at(builder, flags, table.array, table.ty);
    }
}

/// Combines `value` into the array itself. A bin that stays as it is gets no flag, since the source may not have
/// written it.
fn add_directly(
    builder: &mut Builder,
    indices: &mut Indices,
    memory: &mut Memory,
    table: &Table,
    bin: Value,
    value: Value,
) {
    let op = table.operator.atomic(table.ty).expect("a direct table has an atomic operation");
    let matters = differs(builder, value, table.operator.neutral(table.ty));
    builder.if_then(matters, |builder| {
        let address = in_array(builder, indices, memory, table, bin, false);
        let old = builder.atomic(Atomic::Update(op), table.ty, &[address, value]);
        // These change every value, so their threads need not wait for the old one.
        if matches!(op, Binary::Add | Binary::Xor) {
            return flag(builder, indices, memory, table, bin);
        }
        let new = builder.binary(op, old, value);
        let is_changed = changes(builder, old, new);
        builder.if_then(is_changed, |builder| flag(builder, indices, memory, table, bin));
    });
}

impl Storage {
    /// The place of the copy of an `i32` bin that `thread` uses.
    fn entry(self, builder: &mut Builder, bin: Value, thread: Value) -> Value {
        let (first, mask) =
            (builder.binary(Binary::Mul, bin, self.copies), builder.binary_int(Binary::Sub, self.copies, 1));
        let copy = builder.binary(Binary::And, thread, mask);
        builder.binary(Binary::Add, first, copy)
    }

    fn bin(self, builder: &mut Builder, table: &Table, entry: Value) -> Value {
        builder.element(self.bins, entry, table.bin_type().bytes().into())
    }
}

impl Bins {
    /// Runs `body` for the storage that is in use, if there is one.
    fn in_storage(&self, builder: &mut Builder, mut body: impl FnMut(&mut Builder, Option<Storage>)) {
        both_ways(builder, self.is_shared, |builder, is_shared| {
            body(builder, if is_shared { Some(self.shared) } else { self.spilled })
        });
    }
}

impl Site {
    /// Does what the source does to a bin, given the `value` that it makes of a neutral one.
    pub fn store(
        &self,
        builder: &mut Builder,
        indices: &mut Indices,
        memory: &mut Memory,
        access: &Access,
        (subscripts, data): (&[Expr], &[(Symbol, Value)]),
        value: Value,
    ) {
        if !access.is_indirect() {
            return self.contribute(builder, indices, memory, (subscripts, &[]), value);
        }
        memory.guard(builder, indices, access, (subscripts, data), |builder, indices, memory, element| {
            self.contribute(builder, indices, memory, (subscripts, &element.windowed), value);
            Vec::new()
        });
    }

    /// `windowed` has the subscripts of some dimensions as `i64`s.
    fn contribute(
        &self,
        builder: &mut Builder,
        indices: &mut Indices,
        memory: &mut Memory,
        (subscripts, windowed): (&[Expr], &[(usize, Value)]),
        value: Value,
    ) {
        let table = &self.bins.table;
        let mut bin = builder.int(Type::I64, 0);
        for dimension in table.moving_dimensions() {
            let [first, extent] =
                [WindowPart::First, WindowPart::Count].map(|part| memory.window(builder, table.array, part(dimension)));
            let known = windowed.iter().find(|(own, _)| *own == dimension).map(|&(_, subscript)| subscript);
            let subscript = known.unwrap_or_else(|| indices.value(builder, &subscripts[dimension]));
            let subscript = builder.resize(subscript, Type::I64, true);
            let (before, offset) =
                (builder.binary(Binary::Mul, bin, extent), builder.binary(Binary::Sub, subscript, first));
            bin = builder.binary(Binary::Add, before, offset);
        }
        let narrow = builder.resize(bin, Type::I32, false);
        if let Some(registers) = self.pending {
            if matches!(table.operator, Operator::Choice(Some(rule)) if rule.takes_nan) {
                let is_nan = is_nan(builder, value);
                give_up_if(builder, is_nan);
            }
            return registers.into_iter().zip([narrow, value]).for_each(|(register, own)| builder.store(register, own));
        }
        self.bins.in_storage(builder, |builder, storage| {
            let Some(storage) = storage else { return add_directly(builder, indices, memory, table, bin, value) };
            let op = table.operator.atomic(table.ty).expect("the others take turns");
            let (entry, value) = (storage.entry(builder, narrow, self.thread), widen(builder, table, value));
            let address = storage.bin(builder, table, entry);
            builder.atomic(Atomic::Update(op), table.bin_type(), &[address, value]);
        });
    }

    /// Every thread of the block gets here. In each round, the first of those that want a bin has it.
    pub fn take_turns(&self, builder: &mut Builder) {
        let (Some([bin_register, value_register]), table) = (self.pending, &self.bins.table) else { return };
        let (bin, value) = (builder.load(Type::I32, bin_register), builder.load(table.ty, value_register));
        let (has_value, no_bin) = (differs(builder, bin, NO_BIN), builder.int(Type::I32, NO_BIN));
        builder.store(bin_register, no_bin);
        self.bins.in_storage(builder, |builder, storage| {
            let (storage, claims) = storage.and_then(|it| Some((it, it.claims?))).expect("it is not direct");
            let entry = storage.entry(builder, bin, self.thread);
            let (address, claim) = (storage.bin(builder, table, entry), builder.element(claims, entry, 4));
            let only_if = |builder: &mut Builder, condition, test: &dyn Fn(&mut Builder) -> Value| {
                builder.if_else(condition, |builder| vec![test(builder)], |builder| vec![builder.bool(false)])[0]
            };
            builder.loop_(&[has_value], &[], |builder, exit, carried| {
                let mut is_waiting = carried[0];
                let any_waits = builder.value(Op::BarrierAny, &[is_waiting], Type::Bool);
                builder.if_else(
                    any_waits,
                    |_| Vec::new(),
                    |builder| {
                        builder.break_(exit, &[]);
                        Vec::new()
                    },
                );
                // A bin only gets better, so most candidates need no turn.
                if let Operator::Choice(Some(rule)) = table.operator {
                    is_waiting = only_if(builder, is_waiting, &|builder| {
                        let key = builder.load(table.ty, address);
                        beats(builder, rule, key, value)
                    });
                }
                builder.if_then(is_waiting, |builder| {
                    builder.atomic(Atomic::Update(Binary::SMin), Type::I32, &[claim, self.thread]);
                });
                barrier(builder);
                let has_turn = only_if(builder, is_waiting, &|builder| {
                    let first = builder.atomic(Atomic::Load, Type::I32, &[claim]);
                    builder.compare(Compare::Eq, first, self.thread)
                });
                builder.if_then(has_turn, |builder| {
                    let old = builder.load(table.ty, address);
                    let (new, unclaimed) =
                        (update(builder, table.operator, old, value), builder.int(Type::I32, UNCLAIMED));
                    builder.store(address, new);
                    builder.atomic(Atomic::Store, Type::I32, &[claim, unclaimed]);
                });
                vec![builder.binary(Binary::Xor, is_waiting, has_turn)]
            });
        });
    }
}

impl Block<'_, '_> {
    /// The table that the block of an `i64` part has in device memory.
    fn spilled(&mut self, builder: &mut Builder, number: usize, count: Value, part: Value) -> Storage {
        let (table, first) = (&self.reduction.tables[number], self.reduction.table_slot(number));
        let [bins, claims] = [first, first + Reduction::TABLE_SLOTS].map(|slot| self.slots(builder, slot));
        let earlier = builder.binary(Binary::Mul, part, count);
        Storage {
            bins: builder.element(bins, earlier, table.bin_type().bytes().into()),
            claims: table.takes_turns().then(|| builder.element(claims, earlier, 4)),
            copies: builder.int(Type::I32, 1),
        }
    }

    /// Makes the block's tables, with neutral bins, and points the statements' accesses at them.
    pub fn open_tables(&mut self, builder: &mut Builder) -> Vec<Bins> {
        let (reduction, mut all) = (self.reduction, Vec::new());
        for (number, table) in reduction.tables.iter().enumerate() {
            let (count, capacity) = (own_count(builder, self.memory, table), reduction.shared_bins);
            let spilled = (!table.is_direct()).then(|| {
                give_up_if_crowded(builder, count);
                let part = block_index(builder, 0);
                self.spilled(builder, number, count, part)
            });
            let most_copies = match table.operator {
                Operator::Choice(_) => 1,
                _ if table.takes_turns() => reduction.threads,
                _ => reduction.warp_size / 2,
            };
            let mut allocate = |bytes: u32| builder.alloca(Space::Shared, capacity * bytes, 8);
            let (bins, claims) = (allocate(table.bin_type().bytes()), table.takes_turns().then(|| allocate(4)));
            let shared = Storage { bins, claims, copies: copies(builder, count, capacity, most_copies) };
            let is_shared = builder.compare_int(Compare::SLe, count, capacity.into());
            let bins = Bins { table: table.clone(), count, is_shared, shared, spilled };
            self.clear(builder, &bins);
            for &(statement, inst) in &table.accesses {
                let neutral = builder.int(table.ty, table.operator.neutral(table.ty));
                if self.memory.scop.function[inst].op == Op::Load {
                    self.memory.redirects.constants.insert((statement, inst), neutral);
                    continue;
                }
                let no_bin = builder.int(Type::I32, NO_BIN);
                let pending = table
                    .takes_turns()
                    .then(|| [no_bin, neutral].map(|initial| builder.variable(Space::Local, initial)));
                self.memory
                    .redirects
                    .sites
                    .push(((statement, inst), Site { bins: bins.clone(), thread: self.thread, pending }));
            }
            all.push(bins);
        }
        if !all.is_empty() {
            barrier(builder);
        }
        all
    }

    fn clear(&self, builder: &mut Builder, bins: &Bins) {
        let (table, count) = (&bins.table, builder.resize(bins.count, Type::I32, false));
        bins.in_storage(builder, |builder, storage| {
            let Some(storage) = storage else { return };
            let entries = builder.binary(Binary::Mul, count, storage.copies);
            each_in(builder, [self.thread, entries], self.reduction.threads, |builder, entry| {
                let neutral = builder.int(table.ty, table.operator.neutral(table.ty));
                let (address, neutral) = (storage.bin(builder, table, entry), widen(builder, table, neutral));
                builder.store(address, neutral);
                if let Some(claims) = storage.claims {
                    let (claim, unclaimed) = (builder.element(claims, entry, 4), builder.int(Type::I32, UNCLAIMED));
                    builder.store(claim, unclaimed);
                }
            });
        });
    }

    /// Moves what is in shared memory to device memory.
    pub fn close_tables(&mut self, builder: &mut Builder, indices: &mut Indices, all: &[Bins]) {
        if !all.is_empty() {
            barrier(builder);
        }
        for Bins { table, count, is_shared, shared, spilled } in all {
            let (count, none) = (builder.resize(*count, Type::I32, false), builder.int(Type::I32, 0));
            let count = builder.select(*is_shared, count, none);
            each_in(builder, [self.thread, count], self.reduction.threads, |builder, bin| {
                // Each thread starts at another copy, and so in another bank.
                let copy = |builder: &mut Builder, number: Value| {
                    let turned = builder.binary(Binary::Add, bin, number);
                    let entry = shared.entry(builder, bin, turned);
                    let address = shared.bin(builder, table, entry);
                    builder.load(table.bin_type(), address)
                };
                let (first, start) = (copy(builder, none), builder.int(Type::I32, 1));
                let others =
                    Counter { start, compare: Compare::SLt, bound: shared.copies, step: 1, flags: Flags::NO_WRAP };
                let total = builder.for_(others, &[first], |builder, number, total| {
                    let other = copy(builder, number);
                    vec![update(builder, table.operator, total[0], other)]
                })[0];
                let Some(spilled) = spilled else {
                    let bin = builder.resize(bin, Type::I64, false);
                    return add_directly(builder, indices, self.memory, table, bin, total);
                };
                let address = spilled.bin(builder, table, bin);
                builder.store(address, total);
            });
        }
    }

    /// A block merges a warp's worth of bins from all parts, and takes the totals into the array.
    pub fn gather(&mut self, builder: &mut Builder, indices: &mut Indices, number: usize) {
        let (reduction, table) = (self.reduction, &self.reduction.tables[number]);
        let (count, neutral) = (own_count(builder, self.memory, table), table.operator.neutral(table.ty));
        give_up_if_crowded(builder, count);
        let [share, lane] =
            divide(builder, self.thread, reduction.warp_size).map(|it| builder.resize(it, Type::I64, false));
        let block = block_index(builder, 0);
        let bin = multiply_add(builder, block, reduction.warp_size.into(), lane);
        let (exists, parts, none) =
            (builder.compare(Compare::SLt, bin, count), self.given(builder, PARTS), builder.int(Type::I64, 0));
        let (parts, start) =
            (builder.select(exists, parts, none), Partial::neutral(builder, table.operator, [table.ty]));
        let sharers = reduction.threads / reduction.warp_size;
        let partials = merge_each(builder, [share, parts], sharers, &[start], |builder, part, _, own| {
            let address = self.spilled(builder, number, count, part).bin(builder, table, bin);
            let value = builder.load(table.bin_type(), address);
            let value = if table.ty.is_int() { builder.resize(value, table.ty, false) } else { value };
            let (is_taken, nowhere) = (differs(builder, value, neutral), builder.int(Type::I64, NOWHERE));
            own.map(|field, _| if field == 0 { value } else { builder.select(is_taken, part, nowhere) })
        });
        merge_block(builder, reduction, reduction.warp_size, self.thread, partials, |builder, totals| {
            let total = totals[0].values[0];
            let matters = differs(builder, total, neutral);
            builder.if_then(matters, |builder| {
                let address = in_array(builder, indices, self.memory, table, bin, false);
                let old = builder.load(table.ty, address);
                let new = update(builder, table.operator, old, total);
                let is_changed = changes(builder, old, new);
                builder.if_then(is_changed, |builder| {
                    builder.store(address, new);
                    flag(builder, indices, self.memory, table, bin);
                });
            });
        });
    }
}

/// The greatest power of two, up to `most`, of tables of `count` bins that fit in `capacity`. At least 1.
fn copies(builder: &mut Builder, count: Value, capacity: u32, most: u32) -> Value {
    let count = builder.binary_int(Binary::SMin, count, capacity.into());
    let count = builder.resize(count, Type::I32, false);
    let (capacity, count) = (builder.int(Type::I32, capacity.into()), builder.binary_int(Binary::SMax, count, 1));
    let fitting = builder.binary(Binary::UDiv, capacity, count);
    let fitting = builder.binary_int(Binary::UMin, fitting, most.into());
    let (top_bit, zeros) = (builder.int(Type::I32, 1 << 31), builder.unary(Unary::LeadingZeros, fitting));
    builder.binary(Binary::LShr, top_bit, zeros)
}
