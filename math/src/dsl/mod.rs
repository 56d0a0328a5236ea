//! Arithmetic that reads like Rust and appends IR.
//!
//! A [`Float`] knows whether it is `f32` or `f64`, and literals take the type of the other operand, so one Rust
//! function describes both versions of an algorithm. Nothing is flagged `MAY_FUSE`: every rounding is the one written.

mod float;
mod int;
mod pair;

use std::cell::{Cell, RefCell};

use polygpu_ir::{Block, Builder, Function, Inst, Linkage, Loc, Op, Type, Value};

pub use float::{Float, Format, Numbers};
pub use int::{Bool, Int};
pub use pair::Pair;

/// A function that device code calls.
#[derive(Clone, Copy)]
pub struct Routine {
    pub name: &'static str,
    pub body: Body,
}

#[derive(Clone, Copy)]
pub enum Body {
    Unary(fn(Float) -> Float),
    Binary(for<'c> fn(Float<'c>, Float<'c>) -> Float<'c>),
}

impl Body {
    pub fn arity(self) -> usize {
        match self {
            Body::Unary(_) => 1,
            Body::Binary(_) => 2,
        }
    }

    pub fn apply<'c>(self, args: &[Float<'c>]) -> Float<'c> {
        match self {
            Body::Unary(body) => body(args[0]),
            Body::Binary(body) => body(args[0], args[1]),
        }
    }
}

impl Routine {
    pub const PREFIX: &str = "__polygpu_";

    pub fn symbol(self, ty: Type) -> String {
        format!("{}{}_f{}", Routine::PREFIX, self.name, ty.bits())
    }

    pub fn call<'c>(self, args: &[Float<'c>]) -> Float<'c> {
        let (code, ty) = (args[0].code, args[0].ty);
        code.callees.borrow_mut().push((self, ty));
        let args: Vec<Value> = args.iter().map(|arg| arg.value).collect();
        code.float(code.build(|builder| builder.call(self.symbol(ty), &args, &[ty])[0]))
    }

    /// The function for this type, and what it calls.
    pub fn define(self, ty: Type) -> (Function, Callees) {
        let function = Function::new(self.symbol(ty), Linkage::Internal, &vec![ty; self.body.arity()], &[ty]);
        let params = function.params().to_vec();
        let code = Code::new(function);
        let result = self.body.apply(&code.floats(&params));
        code.build(|builder| builder.return_(&[result.value]));
        code.finish()
    }
}

pub type Callees = Vec<(Routine, Type)>;

/// A function under construction, shared by all of its values.
pub struct Code {
    function: RefCell<Function>,
    block: Cell<Block>,
    loc: Cell<Loc>,
    callees: RefCell<Callees>,
}

impl Code {
    pub fn new(function: Function) -> Code {
        let (block, loc) = (function.body().into(), function.loc.into());
        Code { function: function.into(), block, loc, callees: RefCell::default() }
    }

    pub fn finish(self) -> (Function, Callees) {
        (self.function.into_inner(), self.callees.into_inner())
    }

    /// Sends what follows to the end of `block`.
    pub fn move_to(&self, block: Block, loc: Loc) {
        self.block.set(block);
        self.loc.set(loc);
    }

    pub fn build<T>(&self, append: impl FnOnce(&mut Builder) -> T) -> T {
        append(&mut Builder { function: &mut self.function.borrow_mut(), block: self.block.get(), loc: self.loc.get() })
    }

    pub fn float(&self, value: Value) -> Float<'_> {
        Float { code: self, value, ty: self.function.borrow().ty(value) }
    }

    pub fn floats(&self, values: &[Value]) -> Vec<Float<'_>> {
        values.iter().map(|&value| self.float(value)).collect()
    }

    fn int(&self, value: Value) -> Int<'_> {
        Int { code: self, value, ty: self.function.borrow().ty(value) }
    }

    /// Gives `owner` a block that yields what `fill` makes of its parameters.
    fn nested<'c>(&'c self, owner: Inst, params: &[Type], fill: impl FnOnce(&[Value]) -> Float<'c>) -> Type {
        let block = self.function.borrow_mut().add_block(owner, params);
        let params = self.function.borrow().block_params(block).to_vec();
        let outer = self.block.replace(block);
        let yielded = fill(&params);
        self.build(|builder| builder.yield_(&[yielded.value]));
        self.block.set(outer);
        yielded.ty
    }
}

/// Computes only the side that is taken, where [`Bool::select`] computes both.
pub fn branch<'c>(
    condition: Bool<'c>,
    then: impl FnOnce() -> Float<'c>,
    otherwise: impl FnOnce() -> Float<'c>,
) -> Float<'c> {
    let code = condition.code;
    let inst = code.build(|builder| builder.inst(Op::If, &[condition.value], &[]));
    let ty = code.nested(inst, &[], |_| then());
    code.nested(inst, &[], |_| otherwise());
    code.float(code.build(|builder| builder.function.add_result(inst, ty)))
}

/// `while condition(x) { x = step(x) }`
pub fn repeat_while<'c>(
    start: Float<'c>,
    condition: impl FnOnce(Float<'c>) -> Bool<'c>,
    step: impl FnOnce(Float<'c>) -> Float<'c>,
) -> Float<'c> {
    let code = start.code;
    let inst = code.build(|builder| builder.inst(Op::Loop, &[start.value], &[]));
    code.nested(inst, &[start.ty], |params| {
        let current = code.float(params[0]);
        let done = !condition(current);
        code.build(|builder| builder.if_then(done.value, |builder| builder.break_(inst, params)));
        step(current)
    });
    code.float(code.build(|builder| builder.function.add_result(inst, start.ty)))
}

/// A value, or a literal that takes the type of the value beside it.
pub trait Operand<T>: Copy {
    fn beside(self, other: T) -> T;
}

/// Implements Rust's operators as the IR's binary operations.
macro_rules! operators {
    ($type:ident: $($trait:ident $method:ident $op:ident),*) => {
        impl<'c> $crate::dsl::Operand<$type<'c>> for $type<'c> {
            fn beside(self, _: Self) -> Self {
                self
            }
        }

        impl<'c> $type<'c> {
            fn binary(self, op: polygpu_ir::Binary, right: impl $crate::dsl::Operand<Self>) -> Self {
                let right = right.beside(self);
                Self { value: self.code.build(|builder| builder.binary(op, self.value, right.value)), ..self }
            }
        }

        $(impl<'c, Right: $crate::dsl::Operand<$type<'c>>> std::ops::$trait<Right> for $type<'c> {
            type Output = Self;

            fn $method(self, right: Right) -> Self {
                self.binary(polygpu_ir::Binary::$op, right)
            }
        })*
    };
}

/// Implements comparisons as methods, since Rust's operators can only give a `bool`.
macro_rules! comparisons {
    ($type:ident: $($method:ident $op:ident),*) => {
        impl<'c> $type<'c> {
            $(pub fn $method(self, right: impl $crate::dsl::Operand<Self>) -> $crate::dsl::Bool<'c> {
                let (code, right) = (self.code, right.beside(self));
                let value = code.build(|builder| builder.compare(polygpu_ir::Compare::$op, self.value, right.value));
                $crate::dsl::Bool { code, value }
            })*
        }
    };
}

use {comparisons, operators};
