//! Vector accesses, asynchronous copies and the tensor cores' product.

use polygpu_ir::{Bulk, Diagnostic, InstData, Value};

use super::memory::space_suffix;
use super::printer::{Printer, assign, emit};
use super::registers::{Class, Sign, exact_type};
use super::space_of;

impl Printer<'_> {
    fn vector(&mut self, values: &[Value]) -> String {
        format!("{{{}}}", values.iter().map(|&value| self.register(value).to_string()).collect::<Vec<_>>().join(", "))
    }

    fn define_vector(&mut self, values: &[Value]) -> String {
        values.iter().for_each(|&value| _ = self.define(value));
        self.vector(values)
    }

    /// The space, count and type of an access to `values`.
    fn vector_suffix(&self, pointer: Value, values: &[Value]) -> String {
        let (space, ty) = (space_of(self.function.ty(pointer)), self.function.ty(values[0]));
        format!("{}.v{}.{}", space_suffix(space), values.len(), exact_type(ty, Sign::Unsigned))
    }

    pub fn bulk(&mut self, op: Bulk, data: &InstData) -> Result<(), Diagnostic> {
        let (function, args) = (self.function, &data.args[..]);
        let constant = |value| {
            let message = || format!("the count of `{}` must be a constant", op.name());
            function.constant(value).ok_or_else(|| Diagnostic::new(data.loc, message()))
        };
        match op {
            Bulk::Load => {
                let (suffix, address) = (self.vector_suffix(args[0], &data.results), self.address(args[0]));
                let results = self.define_vector(&data.results);
                emit!(self, "ld{suffix} {results}, {address}");
            }
            Bulk::Store => {
                let (suffix, address) = (self.vector_suffix(args[0], &args[1..]), self.address(args[0]));
                let values = self.vector(&args[1..]);
                emit!(self, "st{suffix} {address}, {values}");
            }
            Bulk::Copy => {
                let (to, from, bytes) = (self.address(args[0]), self.address(args[1]), constant(args[2])?);
                // Only the widest copy can pass by the first-level cache.
                let cache = if bytes == 16 { "cg" } else { "ca" };
                let read = if function.constant(args[3]) == Some(1) {
                    String::new()
                } else {
                    let is_read = self.register(args[3]);
                    format!(", {}", assign!(self, self.fresh(Class::B32), "selp.b32", bytes, 0, is_read))
                };
                emit!(self, "cp.async.{cache}.shared.global {to}, {from}, {bytes}{read}");
            }
            Bulk::Commit => emit!(self, "cp.async.commit_group"),
            Bulk::Wait => {
                let pending = constant(args[0])?;
                emit!(self, "cp.async.wait_group {pending}");
            }
            Bulk::Multiply => {
                let (shape, [a, b]) = if args.len() == 4 { ("m8n8k4", [1, 2]) } else { ("m16n8k8", [4, 6]) };
                let [a, b, c] = [&args[..a], &args[a..b], &args[b..]].map(|share| self.vector(share));
                let results = self.define_vector(&data.results);
                emit!(self, "mma.sync.aligned.{shape}.row.col.f64.f64.f64.f64 {results}, {a}, {b}, {c}");
            }
        }
        Ok(())
    }
}
