//! The C that holds a region's code and image, and calls the code.

use std::fmt::Write;
use std::mem::offset_of;

use polygpu_abi::{RUNTIME_SYMBOL, Runtime};
use polygpu_ir::Type;

use super::c_type;
use super::size_test::float_literal;
use crate::{Accepted, Machine};

/// Only an infinite `min_work` is more than this.
const UNKNOWN_WORK: f64 = 1e300;

pub fn slot_member(ty: Type) -> String {
    format!("__{ty}")
}

pub fn common() -> String {
    let types = [Type::I8, Type::I16, Type::I32, Type::I64, Type::F32, Type::F64, Type::PTR];
    let members = types.map(|ty| format!("{} {};", c_type(ty), slot_member(ty))).join(" ");
    format!(
        "union __polygpu_slot {{ {members} }};\n\
         extern long {RUNTIME_SYMBOL}[] __attribute__((__visibility__(\"hidden\")));\n"
    )
}

/// Sixteen bytes that let an indirect call land, where the processor checks that: `endbr64` or `bti c`, then no-ops.
fn landing_pad(machine: Machine) -> Vec<u8> {
    match machine {
        Machine::X86_64 => {
            [[0xf3, 0x0f, 0x1e, 0xfa], [0x0f, 0x1f, 0x40, 0], [0x0f, 0x1f, 0x40, 0], [0x0f, 0x1f, 0x40, 0]]
        }
        Machine::Aarch64 => [0xd503245f, 0xd503201f, 0xd503201f, 0xd503201f].map(u32::to_le_bytes),
    }
    .concat()
}

/// A C string literal with these bytes.
pub fn string_literal(bytes: &[u8]) -> String {
    let mut text = String::from("\"");
    for &byte in bytes {
        match byte {
            b'\n' => text += "\\n\"\n\"",
            // A question mark could begin a trigraph.
            b' '..=b'~' if !b"\"\\?".contains(&byte) => text.push(byte.into()),
            _ => write!(text, "\\{byte:03o}").expect("a string takes all that is written"),
        }
    }
    text + "\""
}

/// Defines `__polygpu_code_SUFFIX` and `__polygpu_image_SUFFIX`.
///
/// The code is constant data in a section whose name makes linkers put it with the text. That survives link-time
/// optimization, unlike top-level assembly.
pub fn code_and_image(suffix: &str, accepted: &Accepted, machine: Machine) -> String {
    let code = string_literal(&[landing_pad(machine), accepted.code.clone()].concat());
    let image = string_literal(&accepted.image);
    format!(
        "static const char __polygpu_code_{suffix}[]
  __attribute__((__section__(\".text.polygpu.{suffix}\"), __aligned__(16))) = {code};
static const char __polygpu_image_{suffix}[] __attribute__((__aligned__(16))) = {image};\n"
    )
}

pub fn region_function(number: usize) -> String {
    format!("__polygpu_region_{number}")
}

/// Holds the least size for which the region is worth calling. Each call brings it up to date.
pub fn limit_variable(number: usize) -> String {
    format!("__polygpu_limit_{number}")
}

/// Defines the region's limit, and its function from slots to the code's result: whether the device has done the work.
///
/// The code is called through a volatile pointer, since a compiler that sees a call to data may take it to be
/// unreachable.
pub fn region(number: usize, accepted: &Accepted, inputs: &[Type], weight: Option<f64>, machine: Machine) -> String {
    let constants = code_and_image(&number.to_string(), accepted, machine);
    let (function, limit) = (region_function(number), limit_variable(number));
    let parameters: String = inputs.iter().map(|&ty| format!(", {}", c_type(ty))).collect();
    let argument = |(position, &ty): (usize, &Type)| format!(", __slots[{position}].{}", slot_member(ty));
    let arguments: String = inputs.iter().enumerate().map(argument).collect();
    let (bits, number_of_bits) = (slot_member(Type::I64), slot_member(Type::F64));
    let (weight, shared) = (float_literal(weight.unwrap_or(UNKNOWN_WORK)), offset_of!(Runtime, shared) / 8);
    let (everything, nothing) = (format!("-{}L - 1", i64::MAX), format!("{}L", i64::MAX));
    format!(
        "{constants}static long {limit} = {everything};
static long __attribute__((__cold__, __noinline__)) {function}(union __polygpu_slot *__slots) {{
  typedef long (*__host)(void *, const void *, void *{parameters});
  volatile unsigned long __code = (unsigned long)__polygpu_code_{number};
  long *__runtime = ((long *(*)(void)){RUNTIME_SYMBOL}[{shared}])();
  long __result = ((__host)__code)(__runtime, __polygpu_image_{number}, __slots{arguments});
  union __polygpu_slot __least;
  __least.{bits} = __atomic_load_n(__runtime, 0);
  if (__least.{bits} > 0) {{
    __least.{number_of_bits} /= {weight};
    __atomic_store_n(&{limit}, __least.{number_of_bits} < 1e18L ? (long)__least.{number_of_bits} : {nothing}, 0);
  }}
  return __result;
}}
"
    )
}
