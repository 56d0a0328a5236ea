//! The calls that the host can make while a region's data is on the device: they print their arguments or read a
//! clock, and touch no other memory of the program.

use crate::ast::{Definition, Expr, ExprKind, FunctionId, StmtKind, Unit};
use crate::lower::is_standard;
use crate::source::Source;

const MAX_HELPER_DEPTH: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Harmless {
    /// It gives the time as its result.
    Clock,
    /// It stores the time as two `long`s, through the argument at this position.
    StoredTime(usize),
    /// The argument at this position, if there is one, is a stream.
    Output(Option<usize>),
}

/// Any other pointer than a stream or a place for the time must be a string literal or null.
pub fn classify(unit: &Unit, source: &Source, function: FunctionId) -> Option<Harmless> {
    classify_within(unit, source, function, MAX_HELPER_DEPTH)
}

fn classify_within(unit: &Unit, source: &Source, function: FunctionId, depth: usize) -> Option<Harmless> {
    let function = &unit.functions[function];
    match (&function.definition, function.name.as_str()) {
        _ if function.replaceable.is_some() => None,
        (Some(definition), _) => helper(unit, source, definition.as_ref().ok()?, depth.checked_sub(1)?),
        (None, "MPI_Wtime" | "omp_get_wtime") if function.is_at_file_scope => Some(Harmless::Clock),
        _ if !function.is_from_system => None,
        (None, "clock" | "time") => Some(Harmless::Clock),
        (None, "gettimeofday") => Some(Harmless::StoredTime(0)),
        (None, "clock_gettime") => Some(Harmless::StoredTime(1)),
        (None, "printf" | "__printf_chk" | "puts" | "putchar") => Some(Harmless::Output(None)),
        (None, "fprintf" | "__fprintf_chk" | "fflush") => Some(Harmless::Output(Some(0))),
        (None, "fputs" | "fputc" | "putc") => Some(Harmless::Output(Some(1))),
        _ => None,
    }
}

/// A function without loops that makes such calls, and otherwise computes with its own variables.
fn helper(unit: &Unit, source: &Source, definition: &Definition, depth: usize) -> Option<Harmless> {
    let body = &definition.body;
    let is_opaque = || body.walk().any(|statement| matches!(statement.kind, StmtKind::Opaque(_)));
    if body.has_loop || definition.is_variadic || is_opaque() || !source.pragmas_in(&definition.span).is_empty() {
        return None;
    }
    let mut strongest = None;
    for part in body.parts() {
        let is_own = match part.kind {
            ExprKind::Call(callee) if is_standard(&unit.functions[callee].name) => {
                unit.functions[callee].definition.is_none()
            }
            ExprKind::Call(callee) => {
                strongest = strongest.max(Some(classify_within(unit, source, callee, depth)?));
                true
            }
            ExprKind::Variable(id) => {
                let variable = &unit.variables[id];
                let is_stream = matches!(variable.name.as_str(), "stdout" | "stderr");
                (variable.is_automatic() || variable.constant.is_some() || is_stream) && !variable.has_cleanup
            }
            ExprKind::Unsupported(_) => is_string(source, part),
            ExprKind::Convert => !part.ty.is_pointer() || part.operands[0].ty.is_pointer() || is_null(part),
            ExprKind::Deref => false,
            _ => true,
        };
        is_own.then_some(())?;
    }
    Some(if let Harmless::Output(_) = strongest? { Harmless::Output(None) } else { Harmless::Clock })
}

fn is_string(source: &Source, expr: &Expr) -> bool {
    expr.operands.is_empty() && source.spelling_from(expr.at).starts_with(b"\"")
}

pub fn is_null(expr: &Expr) -> bool {
    expr.unconverted().is_zero()
}

/// The text of an argument that is nothing but string literals.
pub fn literal_text(source: &Source, argument: &Expr) -> Option<String> {
    let is_wrapper = |part: &&Expr| matches!(part.kind, ExprKind::Convert | ExprKind::AddressOf);
    let literal = argument.walk().find(|part| !is_wrapper(part)).filter(|part| is_string(source, part))?;
    let spellings = source.tokens[source.token_index(literal.at)..].iter().map(|token| source.spelling(token));
    let pieces: Vec<&[u8]> = spellings.take_while(|piece| !matches!(*piece, b"," | b")")).collect();
    pieces.iter().all(|piece| piece.starts_with(b"\"")).then(|| String::from_utf8(pieces.join(&b' ')).ok())?
}
