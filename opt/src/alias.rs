//! Answers "may these two accesses overlap?".

use polygpu_ir::{Binary, Cast, Def, Function, Inst, Op, Space, Type, Value};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::shape::{carried_values, definition, has_no_wrap, result_ends};

/// The pointer that `pointer` is an offset from, through `index` and `field` alone.
pub fn base_pointer(f: &Function, mut pointer: Value) -> Value {
    while let Some((Op::Index | Op::Field(_), args)) = definition(f, pointer) {
        pointer = args[0];
    }
    pointer
}

/// The value that names the object that `pointer` points into: a parameter, `alloca`, `address`, loaded pointer or
/// the like. A pointer that is selected or carried among several objects names its own.
pub fn underlying_object(f: &Function, pointer: Value) -> Value {
    let base = base_pointer(f, pointer);
    let mut objects = origins(f, base).into_iter().map(|origin| base_pointer(f, origin));
    objects.next().filter(|&first| objects.all(|other| other == first)).unwrap_or(base)
}

/// The pointers from which `pointer` may have started, before control flow or a `select` picked one.
pub fn origins(f: &Function, pointer: Value) -> SmallVec<[Value; 2]> {
    let (mut found, mut seen) = (SmallVec::new(), FxHashSet::default());
    let mut pending = SmallVec::<[Value; 2]>::from_elem(pointer, 1);
    while let Some(source) = pending.pop() {
        let base = base_pointer(f, source);
        if !seen.contains(&base) {
            match merged_pointers(f, base) {
                Some(sources) => {
                    seen.insert(base);
                    pending.extend(sources);
                }
                None => found.push(source),
            }
        }
    }
    found
}

/// The values of which `pointer` is one, if control flow or a `select` picks it.
fn merged_pointers(f: &Function, pointer: Value) -> Option<Vec<Value>> {
    let carried_sources = |inst: Inst| {
        let mut all = carried_values(f, inst).into_iter();
        let carried = all.find(|carried| carried.param == pointer || carried.result == Some(pointer))?;
        Some(vec![carried.initial, carried.next])
    };
    match f.def(pointer) {
        // A block that a pass is refilling has no terminator, and does not show yet what it carries.
        Def::Param(block, _) => carried_sources(f.terminator(block).and(f.owner(block))?),
        Def::Result(inst, position) => match f[inst].op {
            Op::Select => Some(f[inst].args[1..].to_vec()),
            Op::For { .. } => carried_sources(inst),
            Op::If | Op::Scope | Op::Loop => {
                Some(result_ends(f, inst).into_iter().map(|end| f[end].args[position]).collect())
            }
            _ => None,
        },
    }
}

/// An address as `base + offset + the sum of the terms`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Address {
    pub offset: i64,
    pub base: Value,
    pub terms: SmallVec<[Term; 2]>,
}

/// `index * scale`, times the stride if that is not constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Term {
    index: Value,
    stride: Option<Value>,
    scale: i64,
}

impl Address {
    pub fn of(f: &Function, pointer: Value) -> Address {
        /// How far an index is taken apart.
        const DEPTH: u32 = 5;
        let mut address = Address { offset: 0, base: pointer, terms: SmallVec::new() };
        while let Some((op @ (Op::Index | Op::Field(_)), args)) = definition(f, address.base) {
            match *op {
                Op::Field(offset) => address.offset = address.offset.wrapping_add(offset),
                _ => match f.constant(args[2]) {
                    Some(stride) => address.add(f, args[1], stride, DEPTH),
                    None => address.terms.push(Term { index: args[1], stride: Some(args[2]), scale: 1 }),
                },
            }
            address.base = args[0];
        }
        address.terms.sort_unstable();
        address
    }

    fn add(&mut self, f: &Function, index: Value, scale: i64, depth: u32) {
        // A narrower index is extended, which does not distribute over arithmetic that wraps.
        let distributes = depth > 0 && (f.ty(index) == Type::I64 || has_no_wrap(f, index));
        match definition(f, index) {
            Some((Op::Const(bits), _)) => self.offset = self.offset.wrapping_add(bits.wrapping_mul(scale)),
            Some((Op::Cast(Cast::SExt), args)) => self.add(f, args[0], scale, depth),
            Some((Op::Binary(Binary::Add), args)) if distributes => {
                args.iter().for_each(|&arg| self.add(f, arg, scale, depth - 1));
            }
            Some((Op::Binary(Binary::Mul), args)) if distributes && let Some(factor) = f.constant(args[1]) => {
                self.add(f, args[0], scale.wrapping_mul(factor), depth - 1);
            }
            _ => self.terms.push(Term { index, stride: None, scale }),
        }
    }
}

/// The bytes that a load or store touches.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub(crate) address: Address,
    pub ty: Type,
    pub space: Space,
    pub object: Value,
}

impl Access {
    /// None unless `inst` is a load or a store.
    pub fn of(f: &Function, inst: Inst) -> Option<Access> {
        let data = &f[inst];
        let value = match data.op {
            Op::Load => data.results[0],
            Op::Store => data.args[1],
            _ => return None,
        };
        Access::at(f, data.args[0], f.ty(value))
    }

    /// None unless `pointer` is one.
    pub fn at(f: &Function, pointer: Value, ty: Type) -> Option<Access> {
        let Type::Ptr(space) = f.ty(pointer) else { return None };
        let address = Address::of(f, pointer);
        Some(Access { object: underlying_object(f, address.base), address, ty, space })
    }
}

/// What is known about the objects of one function. It stays true while instructions are moved or removed.
pub struct AliasInfo {
    /// The objects whose address is used for more than loading and storing, and the allocas that an OpenMP construct
    /// stores to from inside.
    escaped: FxHashSet<Value>,
}

impl AliasInfo {
    pub fn new(f: &Function) -> AliasInfo {
        let mut escaped = FxHashSet::default();
        for inst in f.walk(f.body()) {
            if matches!(f[inst].op, Op::Omp(_)) {
                let stores = f.walk_inst(inst).into_iter().filter(|&inner| f[inner].op == Op::Store);
                let objects = stores.map(|store| base_pointer(f, f[store].args[0]));
                escaped.extend(objects.filter(|&object| f.is_alloca(object) && !f.is_defined_inside(object, inst)));
            }
            let addresses = usize::from(matches!(f[inst].op, Op::Load | Op::Store | Op::Index | Op::Field(_)));
            let pointers = f[inst].args[addresses..].iter().filter(|&&arg| f.ty(arg).is_ptr());
            escaped.extend(pointers.map(|&pointer| base_pointer(f, pointer)));
        }
        AliasInfo { escaped }
    }

    /// Whether `object` is an alloca that only loads and stores based on it can reach.
    pub fn is_private(&self, f: &Function, object: Value) -> bool {
        f.is_alloca(object) && !self.escaped.contains(&object)
    }

    /// Whether the accesses may share a byte, given that each value that both depend on is the same for both.
    pub fn may_alias(&self, f: &Function, first: &Access, second: &Access) -> bool {
        let (a, b) = (&first.address, &second.address);
        if a.base == b.base && a.terms == b.terms {
            let distance = b.offset.wrapping_sub(a.offset);
            return -i64::from(second.ty.bytes()) < distance && distance < first.ty.bytes().into();
        }
        self.may_share_object(f, first, second)
    }

    /// Whether the accesses may reach one object, even when different threads or iterations make them.
    pub fn may_share_object(&self, f: &Function, first: &Access, second: &Access) -> bool {
        if first.space != second.space && first.space != Space::Generic && second.space != Space::Generic {
            return false;
        }
        first.object == second.object
            || !(self.excludes(f, first.object, second.object) || self.excludes(f, second.object, first.object))
    }

    /// Whether what is known of `object` shows that `other`, a different value, does not point into it.
    fn excludes(&self, f: &Function, object: Value, other: Value) -> bool {
        let other_op = definition(f, other).map(|(op, _)| op);
        let is_named = matches!(other_op, Some(Op::Alloca { .. } | Op::Address(_)))
            || matches!(f.def(other), Def::Param(block, _) if block == f.body());
        if f.is_alloca(object) {
            return is_named || self.is_private(f, object);
        }
        // `noalias` says nothing of a symbol, nor of a copy of the pointer that the function itself has stored.
        let is_foreign_load = other_op == Some(&Op::Load) && !self.escaped.contains(&object);
        f.noalias.contains(&object) && (is_foreign_load || (is_named && other_op.is_none()))
    }
}
