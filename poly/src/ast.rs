//! Loops and conditions that visit the instances of statements in the order of a schedule tree.

use crate::objects::{AstBuild, AstExpr, AstNode, AstNodeList, Ctx, Id, IdList, Schedule, Val, bind};
use crate::{Error, Expr, Operator, Result, Set, Symbol, Tree, stray_instances};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ast {
    /// `last` is included.
    For {
        iterator: Symbol,
        first: Expr,
        last: Expr,
        step: i64,
        body: Box<Ast>,
    },
    If {
        condition: Expr,
        then: Box<Ast>,
        otherwise: Box<Ast>,
    },
    Block(Vec<Ast>),
    Instance {
        statement: usize,
        counters: Vec<Expr>,
    },
}

bind! {
    IdList {
        fn new(context: Ctx, capacity: u32) -> IdList = makes isl_id_list_alloc;
        fn add(id: &Id) -> IdList = takes isl_id_list_add;
    }
    AstBuild {
        fn new(context: &Set) -> AstBuild = makes isl_ast_build_from_context;
        fn with_iterators(iterators: &IdList) -> AstBuild = takes isl_ast_build_set_iterators;
    }
    AstNode {
        fn kind() -> Result<u32> = keeps isl_ast_node_get_type;
        fn iterator() -> AstExpr = keeps isl_ast_node_for_get_iterator;
        fn init() -> AstExpr = keeps isl_ast_node_for_get_init;
        fn test() -> AstExpr = keeps isl_ast_node_for_get_cond;
        fn increment() -> AstExpr = keeps isl_ast_node_for_get_inc;
        fn body() -> AstNode = keeps isl_ast_node_for_get_body;
        fn condition() -> AstExpr = keeps isl_ast_node_if_get_cond;
        fn then() -> AstNode = keeps isl_ast_node_if_get_then_node;
        fn has_else() -> Result<bool> = keeps isl_ast_node_if_has_else_node;
        fn otherwise() -> AstNode = keeps isl_ast_node_if_get_else_node;
        fn children() -> AstNodeList = keeps isl_ast_node_block_get_children;
        fn call() -> AstExpr = keeps isl_ast_node_user_get_expr;
    }
    AstExpr {
        fn kind() -> Result<u32> = keeps isl_ast_expr_get_type;
        fn id() -> Id = keeps isl_ast_expr_id_get_id;
        fn value() -> Val = keeps isl_ast_expr_int_get_val;
        fn operation() -> Result<u32> = keeps isl_ast_expr_op_get_type;
        fn operand_count() -> Result<u32> = keeps isl_ast_expr_op_get_n_arg;
        fn operand(position: u32) -> AstExpr = keeps isl_ast_expr_op_get_arg;
    }
}

impl Ast {
    pub(crate) const NOTHING: Ast = Ast::Block(Vec::new());

    /// The same code with `change` applied to each expression.
    pub fn map_exprs(&self, change: &impl Fn(&Expr) -> Expr) -> Ast {
        let inner = |ast: &Ast| Box::new(ast.map_exprs(change));
        match self {
            Ast::For { iterator, first, last, step, body } => Ast::For {
                iterator: *iterator,
                first: change(first),
                last: change(last),
                step: *step,
                body: inner(body),
            },
            Ast::If { condition, then, otherwise } => {
                Ast::If { condition: change(condition), then: inner(then), otherwise: inner(otherwise) }
            }
            Ast::Block(parts) => Ast::Block(parts.iter().map(|part| part.map_exprs(change)).collect()),
            Ast::Instance { statement, counters } => {
                Ast::Instance { statement: *statement, counters: counters.iter().map(change).collect() }
            }
        }
    }
}

/// More loops than any schedule tree has.
const MAX_DEPTH: u32 = 32;

/// The code for `tree`, where `context` is known to hold. Its loops count in `Symbol::Time(first_time)` and up.
pub fn generate(tree: &Tree, domain: &dyn Fn(usize) -> Set, context: &Set, first_time: usize) -> Result<Ast> {
    let Some(schedule) = tree.to_isl(domain) else { return Ok(Ast::NOTHING) };
    let iterator = |depth| Id::of_symbol(Symbol::Time(first_time as u32 + depth));
    let iterators = (0..MAX_DEPTH).fold(IdList::new(Ctx, MAX_DEPTH), |list, depth| list.add(&iterator(depth)));
    let ast = AstBuild::new(context).with_iterators(&iterators).generate(&schedule).read()?;
    stray_instances::guard(ast, &tree.statements(), domain, context)
}

impl AstBuild {
    fn generate(&self, schedule: &Schedule) -> AstNode {
        // The one function here that keeps one object and takes another.
        let (build, schedule) = (self, Taken(schedule));
        bind!(@call false isl_ast_build_node_from_schedule(build: &AstBuild, schedule: Taken<'_>) -> AstNode)
    }
}

struct Taken<'a>(&'a Schedule);

impl crate::objects::Argument for Taken<'_> {
    type Raw = *mut std::ffi::c_void;

    fn raw(self, _: bool) -> Self::Raw {
        self.0.raw(true)
    }
}

// The numbers below are those of `enum isl_ast_node_type`, `isl_ast_expr_type` and `isl_ast_expr_op_type`.

impl AstNode {
    fn read(&self) -> Result<Ast> {
        let read = |node: AstNode| node.read().map(Box::new);
        Ok(match self.kind()? {
            1 => {
                let iterator = self.iterator().id().symbol()?;
                let last = match self.test().read()? {
                    Expr::Binary(Operator::AtMost, sides) if sides[0] == Expr::Symbol(iterator) => sides[1].clone(),
                    _ => return Err(Error),
                };
                let (first, step) = (self.init().read()?, self.increment().value().to_i64()?);
                Ast::For { iterator, first, last, step, body: read(self.body())? }
            }
            2 => {
                let otherwise = if self.has_else()? { read(self.otherwise())? } else { Box::new(Ast::NOTHING) };
                Ast::If { condition: self.condition().read_condition()?, then: read(self.then())?, otherwise }
            }
            3 => Ast::Block(self.children().items()?.iter().map(AstNode::read).collect::<Result<_>>()?),
            5 => {
                let call = self.call();
                Ast::Instance { statement: call.operand(0).id().statement()?, counters: call.operands(1)? }
            }
            _ => return Err(Error),
        })
    }
}

impl AstExpr {
    fn operands(&self, first: u32) -> Result<Vec<Expr>> {
        (first..self.operand_count()?).map(|position| self.operand(position).read()).collect()
    }

    fn read_condition(&self) -> Result<Expr> {
        self.read().map(as_condition)
    }

    fn read(&self) -> Result<Expr> {
        match self.kind()? {
            1 => return Ok(Expr::Symbol(self.id().symbol()?)),
            2 => return Ok(Expr::Int(self.value().to_i64()?)),
            _ => {}
        }
        let operands = self.operands(0)?;
        let operand = |position: usize| operands.get(position).cloned().ok_or(Error);
        let chain = |operator| operands.iter().cloned().reduce(|left, right| left.apply(operator, right)).ok_or(Error);
        match self.operation()? {
            0 | 1 => Ok(as_condition(operand(0)?).and(as_condition(operand(1)?))),
            2 | 3 => Ok(as_condition(operand(0)?).or(as_condition(operand(1)?))),
            4 => chain(Operator::Max),
            5 => chain(Operator::Min),
            6 => Ok(-operand(0)?),
            7 => chain(Operator::Add),
            8 => chain(Operator::Sub),
            9 => chain(Operator::Mul),
            // An exact division, and one of a number that is not negative.
            10 | 12 => chain(Operator::Div),
            11 => chain(Operator::FloorDiv),
            13 | 14 => chain(Operator::Rem),
            15 | 16 => Ok(as_condition(operand(0)?).select(operand(1)?, operand(2)?)),
            17 => chain(Operator::Equal),
            18 => chain(Operator::AtMost),
            19 => Ok(operand(0)?.below(operand(1)?)),
            20 => Ok(operand(1)?.at_most(operand(0)?)),
            21 => Ok(operand(1)?.below(operand(0)?)),
            _ => Err(Error),
        }
    }
}

/// isl writes a condition that always or never holds as a number.
fn as_condition(expr: Expr) -> Expr {
    match expr {
        Expr::Int(value) => Expr::Bool(value != 0),
        condition => condition,
    }
}
