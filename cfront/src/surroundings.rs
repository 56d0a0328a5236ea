//! What a range takes from the statements before it, and the declarations that it hands to those after it.

use crate::Dialect;
use crate::ast::{Definition, Expr, ExprKind, Stmt, StmtKind, Storage, Unit, VariableId, has_label};
use crate::pragmas::parallel_pragmas;
use crate::source::{Source, Span, WORD};
use crate::types::CType;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Known {
    Bits(i64),
    /// A local pointer, which has not changed since.
    ValueOf(VariableId),
    AddressOf(VariableId),
}

/// The value of a local integer or pointer where `first` starts, if the last statement of its block to name it says.
pub fn known_value(
    unit: &Unit,
    (source, dialect): (&Source, &Dialect),
    definition: &Definition,
    first: &Stmt,
    id: VariableId,
) -> Option<Known> {
    let name = unit.variables[id].name.as_bytes();
    let mentions = |statement: &Stmt| source.words_in(&statement.span).filter(|&word| word == name).count();
    let holds_it = |statement: &&Stmt| statement.span.contains(&first.span.start) && statement.span != first.span;
    let block =
        std::iter::successors(Some(&definition.body), |outer| outer.children().into_iter().find(holds_it)).last()?;
    let StmtKind::Block(statements) = &block.kind else { return None };
    let before = &statements[..statements.iter().position(|statement| statement.span == first.span)?];
    let since = &before[before.iter().rposition(|statement| mentions(statement) > 0)?..];
    if has_label(since) || parallel_pragmas(source.pragmas_in(&definition.span), dialect).next().is_some() {
        return None;
    }
    let value = match &since[0].kind {
        StmtKind::Declare { variables, .. } => variables.iter().find(|it| it.variable == id)?.initializer.as_ref()?,
        StmtKind::Expr(expr) if matches!(expr.kind, ExprKind::Assign) && expr.operands[0].variable() == Some(id) => {
            &expr.operands[1]
        }
        _ => return None,
    };
    if mentions(&since[0]) > 1 || value.ty != unit.variables[id].ty {
        return None;
    } else if !value.ty.is_pointer() {
        return value.integer(unit).map(Known::Bits);
    }
    let cast = |pointer: &&Expr| matches!(pointer.kind, ExprKind::Convert) && pointer.operands[0].ty.is_pointer();
    let pointer = std::iter::successors(Some(value), |pointer| cast(pointer).then(|| &pointer.operands[0])).last()?;
    if let ExprKind::AddressOf = pointer.kind {
        return pointer.operands[0].variable().map(Known::AddressOf);
    }
    let other = pointer.variable().filter(|&other| unit.variables[other].is_followed())?;
    let may_change = |part: &Expr| {
        let may_write = part.target().is_some() || matches!(part.kind, ExprKind::AddressOf | ExprKind::Unsupported(_));
        let operands = if part.target().is_some() { &part.operands[..1] } else { &part.operands[..] };
        may_write && operands.iter().any(|operand| operand.variable() == Some(other))
    };
    (!since.iter().flat_map(Stmt::parts).any(may_change)).then_some(Known::ValueOf(other))
}

/// A declaration of numbers between two loops, which are used after the range. They are declared before the range
/// instead, and without its type the statement assigns to them.
pub struct Lifted {
    pub statement: Span,
    /// The tokens of the type.
    pub specifiers: Vec<Span>,
    pub declaration: String,
}

impl Lifted {
    /// `range` is the text of the whole range.
    pub fn new(unit: &Unit, source: &Source, statement: &Stmt, range: &Span) -> Option<Lifted> {
        let StmtKind::Declare { variables, declares_more: false, .. } = &statement.kind else { return None };
        let specifiers = source.tokens_in(&(statement.span.start..variables.first()?.at));
        let words: Vec<&str> =
            specifiers.iter().map(|token| str::from_utf8(source.spelling(token)).ok()).collect::<Option<_>>()?;
        let mut names = Vec::new();
        for declarator in variables {
            let (variable, token) = (&unit.variables[declarator.variable], source.token_index(declarator.at));
            let is_plain = variable.storage == Storage::Automatic
                && matches!(variable.ty, CType::Int { .. } | CType::Float(_) | CType::Bool)
                && !(variable.escapes || variable.has_cleanup || variable.is_register || variable.constant.is_some())
                && variable.is_const == words.contains(&"const")
                && matches!(source.tokens[token - 1].kind, WORD | b',')
                && b"=,;".contains(&source.tokens[token + 1].kind)
                && declarator.initializer.as_ref().is_none_or(|_| source.tokens[token + 2].kind != b'{');
            // Before its declaration, the name would mean another variable.
            let hides = source.words_in(&(range.start..declarator.at)).any(|word| word == variable.name.as_bytes());
            (is_plain && !hides).then(|| names.push(variable.name.as_str()))?;
        }
        let is_type = |word: &&str| word.starts_with(|first: char| first.is_ascii_alphabetic()) && *word != "auto";
        let ty: Vec<&str> = words.iter().copied().filter(|&word| word != "const").collect();
        (ty.iter().all(|word| is_type(word) || *word == "_Bool") && !ty.is_empty() && !statement.has_loop).then(|| {
            Lifted {
                statement: statement.span.clone(),
                specifiers: specifiers.iter().map(|token| token.start..token.end).collect(),
                declaration: format!("{} {}; ", ty.join(" "), names.join(", ")),
            }
        })
    }
}
