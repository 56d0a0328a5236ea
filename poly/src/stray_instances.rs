//! Keeps generated code from running instances that do not exist.
//!
//! isl 0.27 can leave out a condition that a stride implies: for `2 i = n` and `2 j = n + 2 mod 6`, that `n` is even.

use crate::{Ast, Expr, Operator, Result, Set};

type Domains<'a> = &'a dyn Fn(usize) -> Set;

/// `ast` with the condition of its domain around each instance that would otherwise run outside it.
pub fn guard(ast: Ast, statements: &[usize], domain: Domains, context: &Set) -> Result<Ast> {
    for &statement in statements {
        let instances = domain(statement);
        if instances.has_divisions()? || instances.params().has_divisions()? {
            return guard_where(&ast, context, domain);
        }
    }
    Ok(ast)
}

/// `reached` is the condition, on parameters and iterators, under which `ast` runs.
fn guard_where(ast: &Ast, reached: &Set, domain: Domains) -> Result<Ast> {
    let inside = |ast: &Ast, reached: &Set| guard_where(ast, reached, domain).map(Box::new);
    Ok(match ast {
        Ast::For { iterator, first, last, step, body } => {
            let counter = Expr::Symbol(*iterator);
            let past_a_step = (counter.clone() - first.clone()).apply(Operator::FloorRem, Expr::Int(*step));
            let in_range = first.clone().at_most(counter.clone()).and(counter.at_most(last.clone()));
            let body = inside(body, &reached.such_that(&in_range.and(past_a_step.equals(Expr::Int(0)))))?;
            Ast::For { iterator: *iterator, first: first.clone(), last: last.clone(), step: *step, body }
        }
        Ast::If { condition, then, otherwise } => {
            let taken = reached.such_that(condition);
            let otherwise = if **otherwise == Ast::NOTHING {
                otherwise.clone()
            } else {
                inside(otherwise, &reached.subtract(&taken))?
            };
            Ast::If { condition: condition.clone(), then: inside(then, &taken)?, otherwise }
        }
        Ast::Block(parts) => {
            Ast::Block(parts.iter().map(|part| guard_where(part, reached, domain)).collect::<Result<_>>()?)
        }
        Ast::Instance { statement, counters } => {
            let domain = domain(*statement);
            let is_here = counters.iter().enumerate().map(|(depth, value)| Expr::counter(depth).equals(value.clone()));
            if domain.everywhere().when(reached).such_that(&Expr::all(is_here)).is_subset(&domain)? {
                return Ok(ast.clone());
            }
            let condition = domain.condition()?.at(counters);
            Ast::If { condition, then: Box::new(ast.clone()), otherwise: Box::new(Ast::NOTHING) }
        }
    })
}
