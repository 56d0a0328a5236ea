//! Shows a run of statements to the transfer passes, as a function of opaque operations and runtime calls.

use polygpu_abi::openmp::DataCall;
use polygpu_ir::{Builder, Function, Inst, Linkage, Loc, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::items::Entry;
use super::summary::{Facts, Object, Summary};
use crate::ast::Unit;

const SLOT_BYTES: u32 = 8;

/// What an operation can depend on.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Place {
    Object(Object),
    /// A name, which a declaration writes and a directive reads. So no directive moves to where it means another thing.
    Name(String),
    /// Braces write it and directives read it, so that each stays between its own.
    Braces,
    /// Where escaping addresses go, and unknown ones come from.
    Elsewhere,
}

pub struct HostFunction<'a> {
    unit: &'a Unit,
    facts: &'a Facts,
    function: Function,
    places: FxHashMap<Place, Value>,
    /// The operations that give the places, which come before all others.
    prologue: Vec<Inst>,
}

impl<'a> HostFunction<'a> {
    pub fn new(name: &str, unit: &'a Unit, facts: &'a Facts) -> HostFunction<'a> {
        let function = Function::new(name, Linkage::Internal, &[], &[]);
        HostFunction { unit, facts, function, places: FxHashMap::default(), prologue: Vec::new() }
    }

    pub fn finish(mut self) -> Function {
        let body = self.function.body();
        for inst in [self.prologue, self.function.take_insts(body)].concat() {
            self.function.append(body, inst);
        }
        Builder::new(&mut self.function).return_(&[]);
        self.function
    }

    fn at(&mut self, loc: Loc) -> Builder<'_> {
        Builder { loc, ..Builder::new(&mut self.function) }
    }

    fn in_prologue(&mut self, op: Op, args: &[Value], results: &[Type]) -> &[Value] {
        let inst = self.function.create(op, args, results, Loc::default());
        self.prologue.push(inst);
        &self.function[inst].results
    }

    fn alloca(&mut self) -> Value {
        self.in_prologue(Op::Alloca { bytes: SLOT_BYTES, align: SLOT_BYTES }, &[], &[Type::PTR])[0]
    }

    fn place(&mut self, place: Place) -> Value {
        if let Some(&known) = self.places.get(&place) {
            return known;
        }
        let value = match place {
            Place::Object(object) => self.object(object),
            _ => self.alloca(),
        };
        self.places.insert(place, value);
        value
    }

    fn object(&mut self, object: Object) -> Value {
        let elsewhere = self.place(Place::Elsewhere);
        let id = match object {
            Object::Variable(id) if !self.unit.variables[id].is_aliased => id,
            Object::Argument(id) | Object::Allocation(id) => id,
            Object::Variable(_) | Object::Any => return self.in_prologue(Op::Load, &[elsewhere], &[Type::PTR])[0],
        };
        let variable = &self.unit.variables[id];
        let value = match object {
            Object::Argument(_) => {
                let parameter = self.function.add_param(self.function.body(), Type::PTR);
                self.function.noalias.extend(self.facts.restricted.contains(&id).then_some(parameter));
                parameter
            }
            Object::Variable(_) if !variable.is_automatic() => {
                self.in_prologue(Op::Address(variable.name.as_str().into()), &[], &[Type::PTR])[0]
            }
            _ => self.alloca(),
        };
        self.function.names.insert(value, variable.name.as_str().into());
        if object != Object::Variable(id) || self.facts.addressed.contains(&id) {
            self.in_prologue(Op::Store, &[elsewhere, value], &[]);
        }
        value
    }

    /// A `scope` that does what the summary says, and also reads and writes these other places.
    fn opaque(&mut self, loc: Loc, summary: &Summary, others: [Vec<Place>; 2], results: &[Type]) -> Inst {
        let [read, written] = others;
        let [reads, writes] = [(&summary.reads, read), (&summary.writes, written)].map(|(objects, others)| {
            let places = objects.iter().map(|&object| Place::Object(object)).chain(others);
            places.map(|place| self.place(place)).collect::<Vec<_>>()
        });
        let mut builder = self.at(loc);
        let scope = builder.inst(Op::Scope, &[], results);
        builder.nested(scope, &[], |builder, _| {
            if summary.is_unknown {
                builder.call("anything", &[], &[]);
            }
            let mut value = builder.int(Type::I64, 0);
            reads.iter().for_each(|&place| value = builder.load(Type::I64, place));
            writes.iter().for_each(|&place| builder.store(place, value));
            vec![value; results.len()]
        });
        scope
    }

    pub fn statement(&mut self, loc: Loc, summary: &Summary, declared: Vec<String>) -> Inst {
        self.opaque(loc, summary, [Vec::new(), declared.into_iter().map(Place::Name).collect()], &[])
    }

    pub fn brace(&mut self, loc: Loc) -> Inst {
        let braces = self.place(Place::Braces);
        let mut builder = self.at(loc);
        let zero = builder.int(Type::I64, 0);
        builder.inst(Op::Store, &[braces, zero], &[])
    }

    /// Evaluates the clauses of a directive that has these words, and fills its arrays. Gives the operands of its calls.
    pub fn prepare(&mut self, loc: Loc, clauses: &Summary, words: Vec<String>, entries: &[Entry]) -> Vec<Value> {
        let read = words.into_iter().map(Place::Name).chain([Place::Braces]).collect();
        let evaluated = self.opaque(loc, clauses, [read, Vec::new()], &[Type::I64]);
        let evaluated = self.function[evaluated].results[0];
        let bytes = SLOT_BYTES * entries.len().max(1) as u32;
        let arrays = [(); 4].map(|()| self.in_prologue(Op::Alloca { bytes, align: SLOT_BYTES }, &[], &[Type::PTR])[0]);
        for (index, entry) in entries.iter().enumerate() {
            let object = entry.listed.map_or(Object::Any, |listed| self.facts.object(listed));
            let base = self.place(Place::Object(object));
            let mut builder = self.at(loc);
            let pointer = builder.element(base, evaluated, 1);
            builder.function.names.insert(pointer, entry.name.as_str().into());
            let flags = builder.int(Type::I64, entry.flags);
            for (array, value) in arrays.into_iter().zip([base, pointer, evaluated, flags]) {
                let slot = builder.field(array, index as i64 * i64::from(SLOT_BYTES));
                builder.store(slot, value);
            }
        }
        [&[evaluated, self.at(loc).int(Type::I64, entries.len() as i64)], &arrays[..]].concat()
    }

    pub fn call(&mut self, loc: Loc, kind: DataCall, operands: &[Value]) -> Inst {
        self.at(loc).inst(Op::Call(kind.name().into()), operands, &[])
    }
}
