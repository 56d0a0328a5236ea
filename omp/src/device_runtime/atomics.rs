//! Leaves only the atomic operations that a GPU has: on words, outside the thread's own memory, and of a few kinds.

use polygpu_ir::{
    Atomic, Binary, Builder, Cast, Compare, Def, Function, Global, Linkage, Module, Op, Space, Type, Unary, Value,
};
use polygpu_opt::Rewriter;
use polygpu_opt::alias::underlying_object;
use rustc_hash::FxHashMap;

use super::locks::with_lock;

/// Bytes and half words are changed under a lock that their address picks. Swapping the word around them would touch
/// memory that the source does not.
const LOCK_TABLE: &str = "__omp_atomic_locks";
const LOCK_COUNT: i64 = 1024;

/// A `float` of at least this size absorbs every subnormal that is added to it, and no sum with it is subnormal.
const LEAST_SAFE_ADDEND: f64 = f32::MIN_POSITIVE as f64 * (1 << 26) as f64;

pub(super) fn legalize(module: &mut Module) {
    let mut needs_locks = false;
    for f in &mut module.functions {
        let atomics = f.walk(f.body()).into_iter().filter(|&inst| matches!(f[inst].op, Op::Atomic(_)));
        let spaces: FxHashMap<_, _> = atomics.map(|inst| (inst, space(f, f[inst].args[0]))).collect();
        if spaces.is_empty() {
            continue;
        }
        Rewriter::run_inside_out(f, |r, inst| {
            let Op::Atomic(atomic) = r.f[inst].op else { return r.keep(inst) };
            let args = r.f[inst].args.clone();
            let ty = r.f.ty(if atomic == Atomic::Store { args[1] } else { r.f[inst].results[0] });
            needs_locks |= ty.bits() < 32;
            let (access, mut b) = (Access { atomic, ty, space: spaces[&inst], args: &args }, r.builder());
            let old = match access.space {
                Space::Local => access.alone(&mut b),
                Space::Global | Space::Shared => access.among_threads(&mut b),
                Space::Generic => {
                    let is_local = b.value(Op::IsLocal, &args[..1], Type::Bool);
                    b.if_else(is_local, |b| vec![access.alone(b)], |b| vec![access.among_threads(b)])[0]
                }
            };
            r.replace_results(inst, &[old]);
        });
    }
    if needs_locks {
        module.globals.push(Global::zeroed(LOCK_TABLE, Linkage::Internal, LOCK_COUNT as u64 * 4, 4));
    }
}

/// Where `pointer` points; `Generic` if that is not known.
fn space(f: &Function, pointer: Value) -> Space {
    let object = underlying_object(f, pointer);
    match (f.ty(object), f.def(object)) {
        (Type::Ptr(space), _) if space != Space::Generic => space,
        (_, Def::Param(block, _)) if block == f.body() && f.is_kernel() => Space::Global,
        (_, Def::Result(inst, _)) => match f[inst].op {
            Op::Alloca { .. } => Space::Local,
            Op::Cast(Cast::Bits) if f.ty(f[inst].args[0]).is_ptr() => space(f, f[inst].args[0]),
            _ => Space::Generic,
        },
        _ => Space::Generic,
    }
}

struct Access<'a> {
    atomic: Atomic,
    ty: Type,
    space: Space,
    args: &'a [Value],
}

impl Access<'_> {
    /// What memory holds afterwards.
    fn changed(&self, b: &mut Builder, old: Value) -> Value {
        match self.atomic {
            Atomic::Load => old,
            Atomic::Store | Atomic::Exchange => self.args[1],
            Atomic::Update(op) => b.binary(op, old, self.args[1]),
            Atomic::CompareSwap => {
                let is_expected = b.compare(Compare::Eq, old, self.args[1]);
                b.select(is_expected, self.args[2], old)
            }
        }
    }

    fn alone(&self, b: &mut Builder) -> Value {
        let old = if self.atomic == Atomic::Store { self.args[1] } else { b.load(self.ty, self.args[0]) };
        if self.atomic != Atomic::Load {
            let new = self.changed(b, old);
            b.store(self.args[0], new);
        }
        old
    }

    fn among_threads(&self, b: &mut Builder) -> Value {
        use Binary::*;
        let (ty, pointer) = (self.ty, self.args[0]);
        let (op, operand) = match self.atomic {
            Atomic::Load => return b.atomic(Atomic::Load, ty, self.args),
            _ if ty.bits() < 32 => return self.under_lock(b),
            Atomic::Update(Sub) => {
                let zero = b.int(ty, 0);
                (Add, b.binary(Sub, zero, self.args[1]))
            }
            Atomic::Update(FSub) => (FAdd, b.unary(Unary::FNeg, self.args[1])),
            Atomic::Update(op @ (Add | FAdd | And | Or | Xor | SMin | SMax | UMin | UMax)) => (op, self.args[1]),
            Atomic::Update(_) => return b.atomic_modify(ty, pointer, |b, old| self.changed(b, old)).0,
            atomic => return b.atomic(atomic, ty, self.args),
        };
        let in_one_step = |b: &mut Builder| b.atomic(Atomic::Update(op), ty, &[pointer, operand]);
        if ty != Type::F32 || self.space == Space::Shared {
            return in_one_step(b);
        }
        // In global memory, NVIDIA's addition flushes subnormals to zero.
        let (size, least) = (b.unary(Unary::FAbs, operand), b.float(ty, LEAST_SAFE_ADDEND));
        let is_tiny = b.compare(Compare::FLt, size, least);
        b.if_else(is_tiny, |b| vec![self.unless_absorbed(b)], |b| vec![in_one_step(b)])[0]
    }

    /// Most tiny addends are zeros, which need not compete for the word.
    fn unless_absorbed(&self, b: &mut Builder) -> Value {
        let (ty, pointer) = (self.ty, self.args[0]);
        let old_bits = b.atomic(Atomic::Load, ty.as_int(), &[pointer]);
        let old = b.reinterpret(old_bits, ty);
        let new = self.changed(b, old);
        let new_bits = b.reinterpret(new, ty.as_int());
        let is_absorbed = b.compare(Compare::Eq, old_bits, new_bits);
        b.if_else(is_absorbed, |_| vec![old], |b| vec![b.atomic_modify(ty, pointer, |b, old| self.changed(b, old)).0])
            [0]
    }

    fn under_lock(&self, b: &mut Builder) -> Value {
        let (ty, pointer) = (self.ty, self.args[0]);
        let generic = b.reinterpret(pointer, Type::PTR);
        let address = b.cast(Cast::Bits, generic, Type::I64);
        let slot = b.binary_int(Binary::And, address, LOCK_COUNT - 1);
        let table = b.value(Op::Address(LOCK_TABLE.into()), &[], Type::Ptr(Space::Global));
        let lock = b.element(table, slot, 4);
        with_lock(b, lock, &[ty], |b| {
            let old = if self.atomic == Atomic::Store { self.args[1] } else { b.atomic(Atomic::Load, ty, &[pointer]) };
            let new = self.changed(b, old);
            b.atomic(Atomic::Store, ty, &[pointer, new]);
            vec![old]
        })[0]
    }
}
