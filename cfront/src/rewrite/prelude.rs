//! The C that holds a region's code and image, and calls the code when there is enough work.

use std::fmt::Write;

use polygpu_abi::RUNTIME_SYMBOL;
use polygpu_ir::Type;

use super::c_type;
use super::size_test::{estimate, float_literal};
use crate::{Accepted, Machine};

/// Only an infinite `min_work` is more than this.
const UNKNOWN_WORK: f64 = 1e300;

pub fn slot_member(ty: Type) -> String {
    format!("__{ty}")
}

pub fn common() -> String {
    let types = [Type::I8, Type::I16, Type::I32, Type::I64, Type::F32, Type::F64, Type::PTR];
    let members = types.map(|ty| format!("{} {};", c_type(ty), slot_member(ty))).join(" ");
    format!("union __polygpu_slot {{ {members} }};\nextern long {RUNTIME_SYMBOL}[];\n")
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

/// Defines `int __polygpu_region_N(outputs, inputs...)`, which gives whether the device has done the work.
///
/// The code is called through a volatile pointer, since a compiler that sees a call to data may take it to be
/// unreachable.
pub fn region(number: usize, accepted: &Accepted, inputs: &[Type], machine: Machine) -> String {
    let constants = code_and_image(&number.to_string(), accepted, machine);
    let list = |item: fn(usize, &str) -> String| -> String {
        inputs.iter().enumerate().map(|(position, &ty)| format!(", {}", item(position, c_type(ty)))).collect()
    };
    let (parameters, arguments) =
        (list(|position, ty| format!("{ty} __a{position}")), list(|position, _| format!("__a{position}")));
    let work = accepted.size_test.as_ref().and_then(estimate);
    let work = work.unwrap_or_else(|| format!("  double __work = {};\n", float_literal(UNKNOWN_WORK)));
    let (bits, least) = (slot_member(Type::I64), slot_member(Type::F64));
    format!(
        "{constants}static __inline__ int __polygpu_region_{number}(union __polygpu_slot *__outputs{parameters}) {{
{work}  union __polygpu_slot __least;
  __least.{bits} = __atomic_load_n({RUNTIME_SYMBOL}, 0);
  if (__builtin_expect(__work >= __least.{least}, 0)) {{
    typedef long (*__host)(void *, const void *, void *{parameters});
    volatile unsigned long __code = (unsigned long)__polygpu_code_{number};
    return ((__host)__code)({RUNTIME_SYMBOL}, __polygpu_image_{number}, __outputs{arguments}) != 0;
  }}
  return 0;
}}
"
    )
}
