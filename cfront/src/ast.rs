//! The functions of a translation unit as a typed tree, with every implicit conversion written out.

mod expression;

use std::collections::BTreeMap;
use std::ops::Range;

use cranelift_entity::{PrimaryMap, entity_impl};

use crate::openmp::{Construct, Declared};
use crate::pragmas::Settings;
use crate::source::{Offset, Span};
use crate::types::{CType, Field, Record, RecordId};

pub use expression::*;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct VariableId(u32);
entity_impl!(VariableId, "variable");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FunctionId(u32);
entity_impl!(FunctionId);

/// What keeps code on the host.
#[derive(Clone, Debug)]
pub struct Obstacle {
    pub at: Offset,
    pub message: String,
}

impl Obstacle {
    pub fn new(at: Offset, message: impl Into<String>) -> Obstacle {
        Obstacle { at, message: message.into() }
    }
}

#[derive(Default)]
pub struct Unit {
    pub variables: PrimaryMap<VariableId, Variable>,
    pub functions: PrimaryMap<FunctionId, CFunction>,
    pub records: PrimaryMap<RecordId, Record>,
    /// The rest is filled only by the import for OpenMP. These functions hold device constructs.
    pub with_constructs: Vec<FunctionId>,
    /// The functions that the device runs, each with the span of its body, in the order of the text.
    pub on_device: Vec<(FunctionId, Span)>,
    /// The variables with static storage that the device has.
    pub statics: BTreeMap<VariableId, Static>,
    pub reductions: Vec<DeclaredReduction>,
}

pub struct DeclaredReduction {
    pub name: String,
    pub scope: Span,
    pub combiner: Result<Combiner, Obstacle>,
}

pub struct Combiner {
    /// `omp_in`, `omp_out`, `omp_orig` and `omp_priv`.
    pub variables: [VariableId; 4],
    pub combine: Expr,
    /// What `omp_priv` is set to. Without it, that is zero, and then a call may `initialize` it.
    pub first_value: Option<Expr>,
    pub initialize: Option<Expr>,
}

impl Combiner {
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        [&self.combine].into_iter().chain(&self.first_value).chain(&self.initialize)
    }
}

pub struct Static {
    /// None where the host never reaches the device's copy: a constant table, or a `static` in device code.
    pub declared: Option<Declared>,
    pub is_defined: bool,
    pub is_external: bool,
    pub initializer: Option<Result<Expr, Obstacle>>,
}

impl Unit {
    /// The named members of a record, with those of its anonymous members.
    pub fn members(&self, record: RecordId) -> Vec<Field> {
        let flatten = |field: &Field| match field.ty {
            CType::Record { id, .. } if field.name.is_empty() => self
                .members(id)
                .into_iter()
                .map(|inner| Field { offset: field.offset + inner.offset, ..inner })
                .collect(),
            _ => Vec::from_iter((!field.name.is_empty()).then(|| field.clone())),
        };
        self.records[record].fields.iter().flat_map(flatten).collect()
    }

    /// Whether some of its [`members`](Self::members) may share bytes.
    pub fn has_overlapping_members(&self, record: RecordId) -> bool {
        let in_anonymous = |field: &Field| matches!(field.ty, CType::Record { id, .. } if field.name.is_empty() && self.has_overlapping_members(id));
        self.records[record].is_union || self.records[record].fields.iter().any(in_anonymous)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Parameter,
    Automatic,
    /// A `static` in a block.
    StaticLocal,
    Global,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub at: Offset,
    pub ty: CType,
    pub storage: Storage,
    pub is_const: bool,
    pub is_register: bool,
    pub has_cleanup: bool,
    /// Another variable may be the same object.
    pub is_aliased: bool,
    pub has_initializer: bool,
    /// The bits of a `const` scalar whose initialiser is a constant.
    pub constant: Option<i64>,
    /// Of an array that is variable in name only, since its lengths are `const` variables.
    pub known_bytes: Option<i64>,
    /// Some pointer that we cannot follow may point to it.
    pub escapes: bool,
    /// Of a pointer: its value may be kept somewhere, or be replaced by a pointer to another object.
    pub loses_track: bool,
}

impl Variable {
    pub fn is_automatic(&self) -> bool {
        matches!(self.storage, Storage::Parameter | Storage::Automatic)
    }

    /// Whether only the statements of its function that name it can reach it.
    pub fn is_followed(&self) -> bool {
        self.is_automatic() && !self.escapes
    }

    /// Whether it has one value all through the program, which this file gives it.
    pub fn is_table(&self) -> bool {
        !self.is_automatic() && self.is_const && self.has_initializer
    }
}

pub struct CFunction {
    pub name: String,
    /// None where the user's code has no body for it, and none from a system header will do.
    pub definition: Option<Result<Definition, Obstacle>>,
    /// Why a call may run something other than the body.
    pub replaceable: Option<&'static str>,
    /// A system header declares it, or the compiler knows it.
    pub is_from_system: bool,
    /// Not only a block declares it, so code at the end of the file can call it.
    pub is_at_file_scope: bool,
}

impl CFunction {
    /// Its definition, if it has one that could be imported.
    pub fn imported(&self) -> Option<&Definition> {
        self.definition.as_ref()?.as_ref().ok()
    }
}

pub struct Definition {
    pub span: Span,
    pub parameters: Vec<Declarator>,
    pub result: CType,
    pub body: Stmt,
    pub settings: Settings,
    pub is_variadic: bool,
    /// It has external linkage and is not `inline`.
    pub is_exported: bool,
    /// The indices of its parameters and locals, among which are the globals that it is the first to name.
    pub variables: Range<usize>,
}

impl Definition {
    /// Whether a call has its number of arguments and its result type. Without a prototype it may not.
    pub fn fits(&self, call: &Expr) -> bool {
        self.parameters.len() == call.operands.len() && self.result == call.ty
    }
}

pub struct Declarator {
    pub variable: VariableId,
    pub at: Offset,
    /// The lengths of the variable levels of its type, outermost first.
    pub lengths: Vec<Expr>,
    pub initializer: Option<Expr>,
}

impl Declarator {
    pub fn expressions(&self) -> impl DoubleEndedIterator<Item = &Expr> {
        self.lengths.iter().chain(&self.initializer)
    }
}

pub struct Stmt {
    pub kind: StmtKind,
    /// With the final `;`. No two statements of a function have the same.
    pub span: Span,
    /// It is or holds a loop.
    pub has_loop: bool,
}

pub struct Loop {
    pub start: Option<Stmt>,
    pub condition: Option<Expr>,
    pub step: Option<Expr>,
    pub body: Stmt,
    /// False for `do`.
    pub tests_first: bool,
}

/// A label is known by where it stands.
pub type Label = Offset;

pub enum StmtKind {
    Expr(Expr),
    Declare {
        variables: Vec<Declarator>,
        /// It declares a type, an enum constant or a function too.
        declares_more: bool,
        /// The lengths in a `typedef` of a variable-length array.
        typedef_lengths: Option<Expr>,
    },
    /// Labels and cases are statements of their own, before the one that they mark.
    Block(Vec<Stmt>),
    If(Expr, Box<Stmt>, Option<Box<Stmt>>),
    Loop(Box<Loop>),
    /// `do ... while (0)`
    Once(Box<Stmt>),
    Switch(Expr, Box<Stmt>),
    /// The least and the greatest value; none for `default`.
    Case(Option<(i64, i64)>),
    Label(Label),
    Goto(Label),
    Break,
    Continue,
    Return(Option<Expr>),
    /// `asm` or a computed `goto`, with an unsupported expression of its operands. It may jump to any label.
    Opaque(Expr),
    /// Only the import for OpenMP has these.
    Directive(Box<Construct>),
}

impl Stmt {
    pub fn new(kind: StmtKind, span: Span) -> Stmt {
        let mut statement = Stmt { has_loop: matches!(kind, StmtKind::Loop(_)), kind, span };
        statement.has_loop |=
            statement.children().iter().chain(&statement.statements_in_expressions()).any(|inner| inner.has_loop);
        statement
    }

    /// Code of which nothing is known.
    pub fn opaque(obstacle: &Obstacle, span: Span) -> Stmt {
        Stmt::new(StmtKind::Opaque(Expr::unsupported(&*obstacle.message, Vec::new(), CType::Void, obstacle.at)), span)
    }

    /// The one statement in any number of braces, or else this one.
    pub fn unbraced(&self) -> &Stmt {
        match &self.kind {
            StmtKind::Block(statements) if statements.len() == 1 => statements[0].unbraced(),
            _ => self,
        }
    }

    /// Whether a jump may land here: it is a label or a `case`.
    pub fn is_label(&self) -> bool {
        matches!(self.kind, StmtKind::Label(_) | StmtKind::Case(_))
    }

    pub fn is_loop(&self) -> bool {
        matches!(self.kind, StmtKind::Loop(_))
    }

    pub fn construct(&self) -> Option<&Construct> {
        if let StmtKind::Directive(construct) = &self.kind { Some(construct) } else { None }
    }

    /// The constructs in it, at any depth.
    pub fn constructs(&self) -> impl Iterator<Item = &Construct> {
        self.walk().filter_map(Stmt::construct)
    }

    /// Every expression and operand in it, at any depth.
    pub fn parts(&self) -> impl Iterator<Item = &Expr> {
        self.walk().flat_map(Stmt::expressions).flat_map(Expr::walk)
    }

    /// Each mention of a variable in it.
    pub fn variables(&self) -> impl Iterator<Item = VariableId> {
        self.parts().filter_map(Expr::variable)
    }

    /// The statements of a block, or else this one.
    pub fn as_sequence(&self) -> &[Stmt] {
        match &self.kind {
            StmtKind::Block(statements) => statements,
            _ => std::slice::from_ref(self),
        }
    }

    pub fn children(&self) -> Vec<&Stmt> {
        match &self.kind {
            StmtKind::Block(statements) => statements.iter().collect(),
            StmtKind::If(_, then, otherwise) => std::iter::once(&**then).chain(otherwise.as_deref()).collect(),
            StmtKind::Loop(parts) => parts.start.iter().chain([&parts.body]).collect(),
            StmtKind::Once(body) | StmtKind::Switch(_, body) => vec![body],
            StmtKind::Directive(construct) => construct.body.iter().collect(),
            _ => Vec::new(),
        }
    }

    /// Its own expressions, not those of its children.
    pub fn expressions(&self) -> Vec<&Expr> {
        match &self.kind {
            StmtKind::Expr(expr) | StmtKind::If(expr, ..) | StmtKind::Switch(expr, _) | StmtKind::Opaque(expr) => {
                vec![expr]
            }
            StmtKind::Declare { variables, typedef_lengths, .. } => {
                variables.iter().flat_map(Declarator::expressions).chain(typedef_lengths).collect()
            }
            StmtKind::Loop(parts) => parts.condition.iter().chain(&parts.step).collect(),
            StmtKind::Return(value) => value.iter().collect(),
            StmtKind::Directive(construct) => construct.expressions.iter().map(|(_, expr)| expr).collect(),
            _ => Vec::new(),
        }
    }

    /// The bodies of the outermost statement expressions in its own expressions.
    pub fn statements_in_expressions(&self) -> Vec<&Stmt> {
        let parts = self.expressions().into_iter().flat_map(Expr::walk);
        parts
            .filter_map(|expr| if let ExprKind::Statements(body) = &expr.kind { Some(&**body) } else { None })
            .collect()
    }

    /// This statement and all inside it.
    pub fn walk(&self) -> impl Iterator<Item = &Stmt> {
        preorder(self, |statement| [statement.statements_in_expressions(), statement.children()].concat().into_iter())
    }
}

/// The text of a run of statements, which is not empty.
pub fn span_of(statements: &[Stmt]) -> Span {
    statements[0].span.start..statements[statements.len() - 1].span.end
}

/// Whether a jump may land in these statements.
pub fn has_label(statements: &[Stmt]) -> bool {
    statements.iter().flat_map(Stmt::walk).any(Stmt::is_label)
}

fn preorder<'t, T, Children: DoubleEndedIterator<Item = &'t T>>(
    root: &'t T,
    children: impl Fn(&'t T) -> Children,
) -> impl Iterator<Item = &'t T> {
    let mut pending = vec![root];
    std::iter::from_fn(move || pending.pop().inspect(|node| pending.extend(children(node).rev())))
}
