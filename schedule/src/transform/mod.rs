//! Transformations that change the statements or the arrays of a SCoP, so that a better schedule exists.

mod expansion;
mod snapshot;
mod solver;
mod untile;

use polygpu_ir::{Op, Remarks, Type};
use polygpu_poly::{Expr, Member, Result, Set, Tree};
use polygpu_scop::{Access, Array, Loop, Scop, Statement, Storage, Work};

use crate::{Analysis, Dependence, Options};

pub use expansion::expand_scratch_arrays;
pub use snapshot::snapshot_operands;
pub use solver::block_solvers;
pub use untile::remove_tile_loops;

/// A SCoP that is being transformed.
pub struct Program {
    pub scop: Scop,
    pub analysis: Analysis,
    pub options: Options,
    /// Orders that a transformation has chosen for some of the statements.
    pub chosen: Vec<Tree>,
    pub remarks: Remarks,
}

/// One end of a copy.
struct Element {
    array: usize,
    subscripts: Vec<Expr>,
    conditional: bool,
}

fn counters(depths: std::ops::Range<usize>) -> Vec<Expr> {
    depths.map(Expr::counter).collect()
}

impl Program {
    pub fn new(scop: &Scop, analysis: &Analysis, options: Options) -> Program {
        let (scop, analysis) = (scop.clone(), analysis.clone());
        Program { scop, analysis, options, chosen: Vec::new(), remarks: Remarks::default() }
    }

    /// A new array in device memory, with the elements of `like` and `more` dimensions before its own.
    pub fn add_array(&mut self, like: usize, suffix: &str, more: usize) -> usize {
        let like = &self.scop.arrays[like];
        let strides = [vec![Expr::Int(0); more], like.strides.clone()].concat();
        self.scop.arrays.push(Array {
            name: format!("{}.{suffix}", like.name),
            storage: Storage::Device,
            tables: Vec::new(),
            strides,
            ..*like
        });
        self.scop.arrays.len() - 1
    }

    /// A new statement that copies an element for each point of `domain`. It shares its `outer` loops with
    /// `neighbour`, and goes just before or after it.
    fn add_copy(
        &mut self,
        neighbour: usize,
        is_after: bool,
        outer: usize,
        domain: &Set,
        ty: Type,
        [from, to]: [Element; 2],
    ) -> Result<usize> {
        let (index, depth, scop) = (self.scop.statements.len(), domain.dimensions()?, &mut self.scop);
        let (loc, mut loops) = (scop.statements[neighbour].loc, scop.statements[neighbour].loops[..outer].to_vec());
        // The model replaces the addresses, so any pointer will do.
        let address = scop.function.params()[scop.function.params().len() - 1];
        let load = scop.function.create(Op::Load, &[address], &[ty], loc);
        let store = scop.function.create(Op::Store, &[address, scop.function[load].results[0]], &[], loc);
        let work = vec![Work { loops: loops.clone(), operations: 2 }];
        for depth in outer..depth {
            loops.push(scop.loops.len());
            scop.loops.push(Loop {
                inst: store,
                name: format!("e{}", depth - outer),
                loc,
                range: None,
                expected_last: None,
            });
        }
        let access = |inst, Element { array, subscripts, conditional }| {
            let relation = domain.map_to(&subscripts).from_statement(index, depth)?;
            Ok(Access {
                inst,
                array,
                ty,
                is_write: inst == store,
                conditional,
                subscripts,
                relation,
                guard: Expr::Bool(true),
            })
        };
        let (domain, accesses) = (domain.of_statement(index), vec![access(load, from)?, access(store, to)?]);
        scop.statements.push(Statement {
            loc,
            loops,
            domain,
            insts: vec![load, store],
            accesses,
            work,
            may_set_errno: false,
        });
        self.insert_in_order(index, neighbour, is_after);
        Ok(index)
    }

    fn insert_in_order(&mut self, statement: usize, neighbour: usize, is_after: bool) {
        let mut sequence = self.scop.order.statements();
        let place = sequence.iter().position(|&other| other == neighbour).expect("every statement is in the order");
        sequence.insert(place + usize::from(is_after), statement);
        self.scop.order = nest(&self.scop, &sequence, 0);
    }

    /// Makes one statement of each part of a statement's domain. The last keeps its number and its estimated work.
    fn split(&mut self, statement: usize, parts: &[Set]) -> Result<Vec<usize>> {
        let whole = self.scop.statements[statement].clone();
        let numbers: Vec<usize> = (self.scop.statements.len()..).take(parts.len() - 1).chain([statement]).collect();
        for (part, &number) in parts.iter().zip(&numbers) {
            let mut piece = Statement { domain: part.of_statement(number), ..whole.clone() };
            for access in &mut piece.accesses {
                access.relation = access.relation.intersect_domain(part).from_statement(number, whole.depth())?;
            }
            if number == statement {
                self.scop.statements[number] = piece;
            } else {
                piece.work.iter_mut().for_each(|work| work.operations = 0);
                self.scop.statements.push(piece);
                self.insert_in_order(number, statement, false);
            }
        }

        let pieces = |end: usize| if end == statement { numbers.clone() } else { vec![end] };
        let mut dependences = Vec::new();
        for dependence in std::mem::take(&mut self.analysis.dependences.0) {
            for (source, sink) in pieces(dependence.source)
                .into_iter()
                .flat_map(|source| pieces(dependence.sink).into_iter().map(move |sink| (source, sink)))
            {
                let domain = |end: usize| &self.scop.statements[end].domain;
                let relation = dependence
                    .relation
                    .between(source, sink)
                    .intersect_domain(domain(source))
                    .intersect_range(domain(sink));
                if !relation.is_empty()? {
                    dependences.push(Dependence { source, sink, relation, ..dependence });
                }
            }
        }
        self.analysis.dependences.0 = dependences;
        Ok(numbers)
    }
}

/// The order of statements that follow each other in the text, below `depth` shared loops.
fn nest(scop: &Scop, statements: &[usize], depth: usize) -> Tree {
    Tree::sequence(crate::strategy::by_loop(scop, statements, depth).into_iter().map(|group| {
        if scop.statements[group[0]].depth() == depth {
            Tree::Statement(group[0])
        } else {
            Tree::band(Member::counter(group, depth), nest(scop, group, depth + 1))
        }
    }))
}
