//! What comes out of isl is compared with the points themselves, counted one by one.

use std::collections::BTreeSet;

use polygpu_poly::{Allowance, Ast, Error, Expr, Member, Operator, Set, Symbol, Tree, generate, with_budget};

const REACH: i64 = 12;

fn int(value: i64) -> Expr {
    Expr::Int(value)
}

/// Conditions on two counters and the parameter `n`, all inside the square that `points` searches.
fn shapes() -> Vec<Expr> {
    let (i, j, n) = (|| Expr::counter(0), || Expr::counter(1), || Expr::parameter(0));
    let square = || Expr::all([int(-3).at_most(i()), i().below(n()), int(0).at_most(j()), j().below(n())]);
    vec![
        square(),
        square().and(j().at_most(i())),
        square().and((int(3) * i()).at_most(int(2) * j() - int(1))),
        square().and((i() + j()).apply(Operator::FloorRem, int(3)).equals(int(1))),
        square().and(i().apply(Operator::Div, int(2)).equals(j() - int(1))),
        square().and(i().equals(j()).negated()).and(j().at_most((n() - int(2)).apply(Operator::Min, int(4)))),
    ]
}

fn evaluate(expr: &Expr, n: i64, point: &[i64]) -> Expr {
    expr.substitute(&|symbol| match symbol {
        Symbol::Parameter(_) | Symbol::Data(_) => Some(int(n)),
        Symbol::Counter(depth) | Symbol::Time(depth) => Some(int(point[depth as usize])),
    })
}

fn number(expr: &Expr, n: i64, point: &[i64]) -> i64 {
    match evaluate(expr, n, point) {
        Expr::Int(value) => value,
        other => panic!("{other:?} is not a number"),
    }
}

fn points(condition: &Expr, n: i64) -> BTreeSet<Vec<i64>> {
    let all = (-REACH..REACH).flat_map(|i| (-REACH..REACH).map(move |j| vec![i, j]));
    all.filter(|point| evaluate(condition, n, point) == Expr::Bool(true)).collect()
}

fn for_each_shape(check: impl Fn(&Set, i64, BTreeSet<Vec<i64>>)) {
    for shape in shapes() {
        let set = Set::universe(2).such_that(&shape);
        (-1..9).for_each(|n| check(&set, n, points(&shape, n)));
    }
}

#[test]
fn a_set_gives_back_an_equivalent_condition() {
    for_each_shape(|set, n, expected| assert_eq!(points(&set.condition().unwrap(), n), expected));
}

#[test]
fn bounds_are_tight_and_rough_ones_hold_them() {
    for_each_shape(|set, n, points| {
        for dimension in 0..2 {
            let values = || points.iter().map(|point| point[dimension]);
            let ends = |bounds: polygpu_poly::Bounds| bounds.range(dimension).map(|end| number(&end, n, &[]));
            assert_eq!(ends(set.bounds().unwrap()), [values().min().unwrap_or(0), values().max().unwrap_or(-1)]);
            let [first, last] = ends(set.rough_bounds().unwrap());
            assert!(values().all(|value| (first..=last).contains(&value)));
        }
    });
}

fn run(ast: &Ast, n: i64, times: &mut [i64; 2], visited: &mut Vec<Vec<i64>>) {
    match ast {
        Ast::For { iterator: Symbol::Time(depth), first, last, step, body } => {
            for time in (number(first, n, times)..=number(last, n, times)).step_by(*step as usize) {
                times[*depth as usize] = time;
                run(body, n, times, visited);
            }
        }
        Ast::For { .. } => panic!("generated loops count in times"),
        Ast::If { condition, then, otherwise } => {
            run(if evaluate(condition, n, times) == Expr::Bool(true) { then } else { otherwise }, n, times, visited);
        }
        Ast::Block(parts) => parts.iter().for_each(|part| run(part, n, times, visited)),
        Ast::Instance { counters, .. } => {
            visited.push(counters.iter().map(|counter| number(counter, n, times)).collect())
        }
    }
}

#[test]
fn generated_loops_visit_each_point_once_in_order() {
    for_each_shape(|set, n, points| {
        let tree = Tree::Band(vec![Member::counter(&[0], 0), Member::counter(&[0], 1)], Box::new(Tree::Statement(0)));
        let mut visited = Vec::new();
        run(&generate(&tree, &|_| set.of_statement(0), &Set::always(), 0).unwrap(), n, &mut [0; 2], &mut visited);
        assert_eq!(visited, Vec::from_iter(points));
    });
}

#[test]
fn a_window_has_a_constant_extent_wherever_it_is() {
    let (i, n) = (|| Expr::counter(0), || Expr::parameter(0));
    let from_n = Set::universe(1).such_that(&n().at_most(i()));
    assert_eq!(from_n.such_that(&i().below(n() + int(32))).greatest_extent(0), Ok(Some(32)));
    assert_eq!(from_n.such_that(&i().below(int(2) * n())).greatest_extent(0), Ok(None));
}

#[test]
fn work_past_the_budget_is_an_error_that_does_not_last() {
    let bounds = || Set::universe(2).such_that(&shapes()[3]).bounds().map(drop);
    assert_eq!(with_budget(50, bounds), Err(Error));
    assert_eq!(with_budget(1_000_000, bounds), Ok(()));
}

#[test]
fn steps_that_each_fit_their_budget_use_up_an_allowance() {
    let step = || with_budget(1_000_000, || Set::universe(2).such_that(&shapes()[3]).bounds().map(drop));
    let mut allowance = Allowance::of(100_000);
    let finished = allowance.spend(|| (0..10_000).take_while(|_| step().is_ok()).count());
    assert!((2..2_000).contains(&finished), "{finished}");
    assert!(allowance.is_spent());
    assert_eq!(step(), Ok(()));
}
