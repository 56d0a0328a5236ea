//! One math operation, lowered and compiled for the host.

use polygpu_codegen::native::Jit;
use polygpu_ir::{Math, Module, Type};

/// Parses and lowers a kernel-level module.
pub fn lowered(functions: &str) -> Module {
    let mut module = polygpu_ir::parse(&format!("version 1 kernel\n{functions}"), "test.loop").unwrap();
    polygpu_math::lower_math(&mut module);
    polygpu_ir::verify(&module).unwrap();
    module
}

/// IR that computes `%result` from `%x` and `%y` in `ty`. All three are `f64`, so that callers need not know the type.
pub fn operation(function: Math, ty: Type) -> String {
    let name = function.name();
    let operands = |names: [&str; 2]| names[..function.arity()].join(", ");
    if ty == Type::F64 {
        return format!("%result = {name}.errno {}", operands(["%x", "%y"]));
    }
    format!(
        "%a = fconvert %x to f32
         %b = fconvert %y to f32
         %narrow = {name}.errno {}
         %result = fconvert %narrow to f64",
        operands(["%a", "%b"])
    )
}

/// The same bits, or both NaN.
pub fn is_same(left: f64, right: f64) -> bool {
    left.to_bits() == right.to_bits() || (left.is_nan() && right.is_nan())
}

type Entry = extern "C" fn(&mut i32, f64, f64) -> f64;

pub struct Native {
    entry: Entry,
    _code: Jit,
}

impl Native {
    pub fn new(function: Math, ty: Type) -> Native {
        Native::of(&operation(function, ty))
    }

    /// `body` is like what [`operation`] gives.
    pub fn of(body: &str) -> Native {
        let text =
            format!("export func @f(%status: ptr.global, %x: f64, %y: f64) -> f64 {{\n{body}\nreturn %result\n}}");
        let jit = Jit::new(&lowered(&text), &[]).unwrap();
        // SAFETY: the text above gives the function this signature, and the code lives as long as `self`.
        let entry = unsafe { std::mem::transmute::<*const u8, Entry>(jit.function("f").unwrap()) };
        Native { entry, _code: jit }
    }

    /// The result, and whether the status word was set.
    pub fn call(&self, x: f64, y: f64) -> (f64, bool) {
        let mut status = 0;
        ((self.entry)(&mut status, x, y), status != 0)
    }
}
