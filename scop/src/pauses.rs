//! Places at which the host waits for the device, to leave a loop or to call back into the program.
//!
//! Each has a record in device memory: a flag, and then 8-byte slots for values. In the model, a pause is only the
//! statement that fills the record. Nothing is moved across it, because the scheduler orders the statements between
//! two pauses on their own.

use polygpu_abi::HOST_CALL_PREFIX;
use polygpu_ir::{Builder, Compare, Function, Inst, Loc, Op, Remarks, Space, Type, Value, ValueMap};
use polygpu_poly::{Expr, Operator};

use crate::open_loops;
use crate::structure::Structure;
use crate::timed_output::refuse_timed_output;
use crate::{Action, Pause, Result, Scop, Storage, obstacle};

/// What the cost model assumes of a loop that has no lower limit of its own.
const EXPECTED_ROUNDS: i64 = 1000;

/// The store of a flag.
pub struct Marker {
    pub store: Inst,
    action: Action,
}

pub struct Record(Value);

/// Turns the loops to `open` and the calls of the host into stores to records. The markers are in the text's order.
pub fn mark(function: &mut Function, open: &[Inst]) -> Result<Vec<Marker>> {
    let is_for_host = |&inst: &Inst| matches!(&function[inst].op, Op::Call(name) if name.starts_with(HOST_CALL_PREFIX));
    let calls: Vec<Inst> = function.walk(function.body()).into_iter().filter(is_for_host).collect();
    refuse_timed_output(function, &calls)?;
    let mut markers = calls.into_iter().map(|call| mark_call(function, call)).collect::<Result<Vec<_>>>()?;
    for &looping in open {
        markers.extend(open_loops::open(function, looping));
        polygpu_opt::structure_exits(function, &mut Remarks::default());
    }
    if !markers.is_empty() {
        let insts = function.walk(function.body());
        markers.sort_by_cached_key(|marker| insts.iter().position(|&inst| inst == marker.store));
    }
    Ok(markers)
}

fn mark_call(function: &mut Function, call: Inst) -> Result<Marker> {
    let data = function[call].clone();
    let is_input = |value: &Value| function.params().contains(value) && function.ty(*value).is_ptr();
    let (Op::Call(name), &[callee, context, ref arguments @ ..]) = (&data.op, &data.args[..]) else {
        return obstacle(data.loc, "a call of the host lacks its function");
    };
    let slots = arguments.len().max(data.results.len());
    if !is_input(&callee) || !is_input(&context) || slots > polygpu_abi::MAX_HOST_CALL_SLOTS {
        return obstacle(data.loc, "this call cannot be made while the data is on the device");
    }
    let name = name[HOST_CALL_PREFIX.len()..].rsplit_once('_').map_or("call", |(name, _)| name);
    let (record, mut results) = (Record::new(function, name, slots, data.loc), ValueMap::default());
    let action = Action::Call { function: callee, context, arguments: arguments.len(), results: data.results.len() };
    let marker = Builder::before(function, call, |builder| {
        let marker = record.raise(builder, arguments, action);
        for (slot, &result) in data.results.iter().enumerate() {
            results.insert(result, record.load(builder, slot, builder.ty(result)));
        }
        marker
    });
    function.remove(call);
    function.replace_uses(&results);
    Ok(marker)
}

impl Record {
    /// A local of the whole function, whose flag is cleared before anything else.
    pub fn new(function: &mut Function, name: &str, slots: usize, loc: Loc) -> Record {
        let (body, later) = (function.body(), function.take_insts(function.body()));
        let builder = &mut Builder { function, block: body, loc };
        let (record, zero) = (builder.alloca(Space::Generic, 8 * (1 + slots as u32), 8), builder.int(Type::I64, 0));
        builder.store(record, zero);
        function.names.insert(record, name.into());
        later.into_iter().for_each(|inst| function.append(body, inst));
        Record(record)
    }

    /// Stores `values`, and then sets the flag.
    pub fn raise(&self, builder: &mut Builder, values: &[Value], action: Action) -> Marker {
        for (slot, &value) in values.iter().enumerate() {
            let bits = builder.reinterpret(value, builder.ty(value).as_int());
            let (address, bits) = (self.slot(builder, slot), builder.resize(bits, Type::I64, false));
            builder.store(address, bits);
        }
        let one = builder.int(Type::I64, 1);
        Marker { store: builder.inst(Op::Store, &[self.0, one], &[]), action }
    }

    pub fn load(&self, builder: &mut Builder, slot: usize, ty: Type) -> Value {
        let address = self.slot(builder, slot);
        let bits = builder.load(Type::I64, address);
        if ty == Type::Bool {
            return builder.compare_int(Compare::Ne, bits, 0);
        }
        let bits = builder.resize(bits, ty.as_int(), false);
        builder.reinterpret(bits, ty)
    }

    fn slot(&self, builder: &mut Builder, slot: usize) -> Value {
        builder.field(self.0, 8 * (1 + slot as i64))
    }
}

/// The `for`s that data ends.
pub fn open_loops(function: &Function, markers: &[Marker]) -> Vec<Inst> {
    let exits = markers.iter().filter(|marker| marker.action == Action::Leave);
    exits.filter_map(|marker| function.loop_around(marker.store)).collect()
}

/// Ends a statement after the instruction that is or holds each marker.
pub fn end_statements(function: &mut Function, structure: &mut Structure, markers: &[Marker]) {
    let outermost = |marker: &Marker| {
        let mut holders = [marker.store].into_iter().chain(function.ancestors(function.parent(marker.store)));
        holders.find(|&holder| structure.divisible.contains(&function.parent(holder)))
    };
    let mut holders: Vec<Inst> = markers.iter().filter_map(outermost).collect();
    holders.dedup();
    for holder in holders.into_iter().filter(|holder| !structure.control.contains(holder)) {
        // Its results must be in memory when the statement ends.
        let results = function[holder].results.len();
        crate::scalars::spill(function, holder);
        let after = &function.insts(function.parent(holder))[function.position(holder) + 1..];
        let last_store = after.iter().filter(|&&inst| function[inst].op == Op::Store).take(results).last();
        structure.pauses.insert(*last_store.unwrap_or(&holder));
    }
}

/// Finds the statement of each marker. Each must be one that the host can stop after.
pub fn locate(scop: &mut Scop, markers: &[Marker], structure: &Structure) -> Result<()> {
    for &Marker { store, action } in markers {
        let (function, loc) = (&scop.function, scop.function[store].loc);
        let accesses =
            scop.statements.iter().zip(0..).flat_map(|(own, index)| own.accesses.iter().map(move |it| (index, it)));
        let found = accesses.into_iter().find(|(_, access)| access.inst == store).filter(|&(index, _)| {
            let own: &crate::Statement = &scop.statements[index];
            let last = own.insts[own.insts.len() - 1];
            let gives_results = matches!(action, Action::Call { results: 1.., .. });
            structure.divisible.contains(&function.parent(last))
                && function.loop_around(store) == function.loop_around(last)
                && (store == last || !gives_results)
        });
        let Some((statement, record)) = found.map(|(index, access)| (index, access.array)) else {
            let what = if action == Action::Leave { "a loop that data ends" } else { "a call of the host" };
            return obstacle(loc, format!("{what} is under a condition on data, or in a loop that is not affine"));
        };
        scop.arrays[record].storage = Storage::Device;
        scop.pauses.push(Pause { statement, record, action, loc });
    }
    for looping in open_loops(&scop.function, markers) {
        let Some(index) = scop.loops.iter().position(|model| model.inst == looping) else { continue };
        let inside = scop.statements.iter().filter(|statement| statement.loops.contains(&index));
        let Some(deepest) = inside.max_by_key(|statement| statement.deepest_nest()) else { continue };
        let depth = deepest.loops.iter().take_while(|&&outer| outer != index).count();
        let [_, last] = deepest.domain.shadow(depth)?.rough_bounds()?.widest_range(0);
        scop.loops[index].expected_last = Some(last.apply(Operator::Min, Expr::Int(EXPECTED_ROUNDS - 1)));
    }
    Ok(())
}
