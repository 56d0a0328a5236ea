//! Rewrites the LLVM IR of polygpu's AMD back end for the host. It knows only the forms that the back end prints.
//!
//! Arithmetic and control flow stay as they are. All pointers become plain ones that hold the device's addresses, which
//! the host's code never follows: a value goes to or from memory through a buffer, and a call of the machine.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use crate::lockstep::{self, callee};
use crate::machine::{ATOMIC, END_OF_CALL, Request};
use crate::variables::{size_of_type, split_symbol};

/// Has the layout of [`Port`](crate::machine::Port).
const PRELUDE: &str = "@stand_in.port = protected global { [16 x i8], ptr, ptr } zeroinitializer, align 16\n";
const BUFFER: &str = "ptr @stand_in.port";

#[derive(PartialEq, Eq)]
pub enum Parameter {
    Pointer,
    Integer,
}

pub struct Retargeted {
    /// For each kernel it defines `stand_in.NAME`, which takes a pointer to the arguments.
    pub text: String,
    pub kernels: BTreeMap<String, Vec<Parameter>>,
}

struct Rewriter<'a> {
    addresses: &'a BTreeMap<String, u64>,
    joins: BTreeSet<usize>,
    text: String,
    /// The position of the line that is being rewritten.
    position: usize,
    /// A label at which lanes join, which they do after its `phi`s.
    pending_join: Option<usize>,
    is_at_entry: bool,
}

/// `addresses` are those of the module's variables.
pub fn retarget(ir: &str, addresses: &BTreeMap<String, u64>) -> Result<Retargeted, String> {
    let lines: Vec<&str> = ir.lines().collect();
    let (joins, text) = (lockstep::joins(&lines), PRELUDE.into());
    let mut rewriter = Rewriter { addresses, joins, text, position: 0, pending_join: None, is_at_entry: false };
    let mut kernels = BTreeMap::new();
    for (position, &line) in lines.iter().enumerate() {
        rewriter.position = position;
        let understood = match line.split(' ').next() {
            _ if line.starts_with("  ") => rewriter.instruction(line.trim_start()),
            _ if line.starts_with('@') || line.contains("@llvm.amdgcn.") => Some(()),
            Some("target" | "module") => Some(()),
            Some("define") => rewriter.header(line).map(|kernel| kernels.extend(kernel)),
            _ => {
                rewriter.pending_join = Some(position).filter(|position| rewriter.joins.contains(position));
                rewriter.line(line);
                Some(())
            }
        };
        understood.ok_or_else(|| format!("line {} of its IR is not understood: {line}", position + 1))?;
    }
    Ok(Retargeted { text: rewriter.text, kernels })
}

fn without_spaces(text: &str) -> String {
    ["1", "3", "4", "5"].iter().fold(text.into(), |text, space| text.replace(&format!(" addrspace({space})"), ""))
}

/// Splits `ptr addrspace(3) %p` into 3 and `%p`.
fn split_pointer(typed: &str) -> Option<(u64, &str)> {
    match typed.strip_prefix("ptr addrspace(") {
        Some(rest) => rest.split_once(") ").and_then(|(space, value)| Some((space.parse().ok()?, value))),
        None => Some((0, typed.strip_prefix("ptr ")?)),
    }
}

/// The type at the start of a typed value.
fn type_of(typed: &str) -> Option<&str> {
    Some(if typed.starts_with('<') { &typed[..=typed.find('>')?] } else { typed.split(' ').next()? })
}

impl Rewriter<'_> {
    fn line(&mut self, line: &str) {
        self.text += &if line.contains(" addrspace(") { without_spaces(line) } else { line.into() };
        self.text.push('\n');
    }

    /// Calls the machine for the line at `position`. `result` is like `%name = i32`, or empty.
    fn request_at(&mut self, position: usize, result: &str, request: Request, first: &str, second: &str) {
        let (name, ty) = result.split_once(" = ").unwrap_or(("", "void"));
        let (assignment, request) = (if name.is_empty() { "" } else { " = " }, request as u32);
        let arguments = format!("ptr %stand_in.machine, i32 {request}, i32 {}, {first}, {second}", position + 1);
        self.line(&format!("  {name}{assignment}call {ty} %stand_in.serve({arguments})"));
    }

    fn request(&mut self, result: &str, request: Request, first: &str, second: &str) {
        self.request_at(self.position, result, request, first, second);
    }

    fn notify(&mut self, request: Request) {
        self.request("", request, "i64 0", "i64 0");
    }

    /// Gives the name and parameters of a kernel.
    fn header(&mut self, line: &str) -> Option<Option<(String, Vec<Parameter>)>> {
        self.is_at_entry = true;
        let Some(signature) = line.strip_prefix("define protected amdgpu_kernel void ") else {
            self.line(&line.replace(" alwaysinline", ""));
            return Some(None);
        };
        let (name, rest) = split_symbol(signature);
        let list = without_spaces(rest).strip_prefix('(')?.split_once(')')?.0.to_owned();
        let types: Vec<&str> = list.split(", ").filter(|it| !it.is_empty()).map(type_of).collect::<Option<_>>()?;
        let (mut loads, mut arguments) = (String::new(), Vec::new());
        for (position, ty) in types.iter().enumerate() {
            writeln!(loads, "  %slot{position} = getelementptr i64, ptr %arguments, i64 {position}").ok()?;
            writeln!(loads, "  %value{position} = load {ty}, ptr %slot{position}, align 1").ok()?;
            arguments.push(format!("{ty} %value{position}"));
        }
        let call = format!("call void @kernel.{name}({})", arguments.join(", "));
        self.line(&format!("define void @stand_in.{name}(ptr %arguments) {{\n{loads}  {call}\n  ret void\n}}"));
        self.line(&format!("define internal void @kernel.{name}({list}) {{"));
        let parameter = |ty| match ty {
            "ptr" => Some(Parameter::Pointer),
            "i64" => Some(Parameter::Integer),
            _ => None,
        };
        Some(Some((name.into(), types.into_iter().map(parameter).collect::<Option<_>>()?)))
    }

    fn with_addresses(&self, mut text: &str) -> String {
        let mut replaced = String::new();
        while let Some(at) = text.find('@') {
            let (name, rest) = split_symbol(&text[at..]);
            match self.addresses.get(name) {
                Some(address) => replaced += &format!("{}inttoptr (i64 {address} to ptr)", &text[..at]),
                None => replaced += &text[..text.len() - rest.len()],
            }
            text = rest;
        }
        replaced + text
    }

    fn instruction(&mut self, original: &str) -> Option<()> {
        let line = self.with_addresses(original);
        let (name, operation) = line.split_once(" = ").filter(|_| line.starts_with('%')).unwrap_or(("", &line));
        let (opcode, operands) = operation.split_once(' ').unwrap_or((operation, ""));
        if std::mem::take(&mut self.is_at_entry) {
            self.line("  %stand_in.serve = load ptr, ptr getelementptr (i8, ptr @stand_in.port, i64 16)");
            self.line("  %stand_in.machine = load ptr, ptr getelementptr (i8, ptr @stand_in.port, i64 24)");
        }
        if let Some(label) = self.pending_join.take_if(|_| opcode != "phi") {
            self.request_at(label, "", Request::Join, "i64 0", "i64 0");
        }
        let joins = self.joins.contains(&self.position);
        match opcode {
            "load" | "store" | "atomicrmw" | "cmpxchg" => self.access(name, opcode, operands)?,
            // The barrier that follows orders all memory for the workgroup.
            "fence" if operands.contains("\"workgroup\"") => {}
            "fence" => self.notify(Request::Fence),
            "alloca" => {
                let (ty, rest) = operands.split_once(", align ")?;
                let [bytes, align] =
                    [size_of_type(ty)?, rest.split(',').next()?.parse().ok()?].map(|it| format!("i64 {it}"));
                self.request(&format!("{name} = ptr"), Request::Allocate, &bytes, &align);
            }
            "addrspacecast" => {
                let (from, to) = operands.rsplit_once(" to ")?;
                let ((from, pointer), to) = (split_pointer(from)?, split_pointer(&format!("{to} "))?.0);
                let spaces = format!("i64 {}", from << 8 | to);
                self.request(&format!("{name} = ptr"), Request::Convert, &format!("ptr {pointer}"), &spaces);
            }
            // It is empty, and only keeps LLVM from moving code.
            "call" if operands.starts_with("void asm sideeffect \"\",") => {}
            "call" if operands.starts_with("void asm sideeffect \"s_endpgm\",") => {
                self.request("", Request::EndWavefront, "i64 0", "i64 0");
            }
            "call" if operands.contains("@llvm.amdgcn.") => self.intrinsic(name, operands)?,
            "call" if callee(&format!(" {operation}")).is_some() => {
                self.notify(Request::Call);
                self.line(&line);
                if joins {
                    self.request_at(END_OF_CALL as usize - 1, "", Request::Join, "i64 0", "i64 0");
                }
                self.notify(Request::Return);
            }
            _ => {
                if joins {
                    self.notify(Request::Join);
                }
                self.line(&line);
            }
        }
        Some(())
    }

    fn access(&mut self, name: &str, opcode: &str, operands: &str) -> Option<()> {
        let is_atomic = operands.starts_with("atomic ") || !matches!(opcode, "load" | "store");
        let operands = operands.trim_start_matches("atomic ");
        let operands = [" syncscope(", ", align "].iter().try_fold(operands, |rest, end| rest.split(end).next())?;
        let (first, rest) = operands.split_once(", ")?;
        let (pointer, value) = match opcode {
            "load" | "store" => (rest, first),
            "cmpxchg" => (first, rest),
            _ => (first.split_once(' ')?.1, rest),
        };
        let ((space, address), ty) = (split_pointer(pointer)?, type_of(value)?);
        let address = format!("ptr {address}");
        let details = format!("i64 {}", size_of_type(ty)? | space << 8 | if is_atomic { ATOMIC } else { 0 });
        if is_atomic {
            self.notify(Request::Join);
        }
        if opcode != "store" {
            self.request("", Request::Load, &address, &details);
        }
        self.line(&match opcode {
            "load" => format!("  {name} = load {ty}, {BUFFER}"),
            "store" => format!("  store {value}, {BUFFER}"),
            "cmpxchg" => format!("  {name} = cmpxchg {BUFFER}, {value} monotonic monotonic"),
            _ => format!("  {name} = atomicrmw {} {BUFFER}, {value} monotonic", first.split(' ').next()?),
        });
        if opcode != "load" {
            self.request("", Request::Store, &address, &details);
        }
        Some(())
    }

    fn intrinsic(&mut self, name: &str, call: &str) -> Option<()> {
        let (ty, rest) = call.split_once(" @llvm.amdgcn.")?;
        let (intrinsic, arguments) = rest.strip_suffix(')')?.split_once('(')?;
        let (first, second) = arguments.split_once(", ").unwrap_or((arguments, "i64 0"));
        let axis = |letter: &str| Some(format!("i64 {}", "xyz".find(letter)?));
        let (request, first) = match intrinsic.rsplit_once('.').unwrap_or((intrinsic, "")) {
            ("workitem.id", letter) => (Request::ItemIndex, axis(letter)?),
            ("workgroup.id", letter) => (Request::GroupIndex, axis(letter)?),
            ("implicitarg", "ptr") => (Request::HiddenArguments, "i64 0".into()),
            ("s", "barrier") => (Request::Barrier, "i64 0".into()),
            ("mbcnt", "lo") => (Request::CountLowLanes, first.into()),
            ("mbcnt", "hi") => (Request::CountHighLanes, first.into()),
            ("ds", "bpermute") => (Request::Permute, first.into()),
            ("is", "private") => (Request::IsPrivate, first.into()),
            // It only keeps LLVM from moving code.
            ("wave", "barrier") => return Some(()),
            _ => return None,
        };
        self.request(&if name.is_empty() { String::new() } else { format!("{name} = {ty}") }, request, &first, second);
        Some(())
    }
}
