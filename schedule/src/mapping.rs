//! From a schedule tree to host loops and planned kernels.

use std::collections::BTreeMap;

use polygpu_poly::{Expr, Member, Result, Tree};
use polygpu_scop::Scop;

use crate::folding::fold_small_launches;
use crate::fusion::merge_kernels;
use crate::outline::{Outline, outline};
use crate::positions::{entering, loop_bounds};
use crate::privatize::locals_of_iteration;
use crate::reduction::{self, Finder};
use crate::{Dependences, Kernel, Node, Options, Plan, Stencil, kernel, pauses, team};

struct Mapper<'a, 's> {
    scop: &'a Scop,
    /// None where reductions are not looked for.
    finder: Option<&'a mut Finder<'s>>,
    options: &'a Options,
    stencils: &'a [Stencil],
    kernels: Vec<Kernel>,
    reused_dimensions: BTreeMap<usize, usize>,
}

/// The plan has no footprints yet.
pub fn map(finder: &mut Finder, tree: &Tree, stencils: &[Stencil], options: &Options) -> Result<Plan> {
    let (scop, dependences) = (finder.scop, finder.dependences);
    // A target region's status is never read, and its clauses say what is reduced.
    let finder = Some(finder).filter(|_| options.reductions && !scop.is_resident);
    let mut mapper =
        Mapper { scop, finder, options, stencils, kernels: Vec::new(), reused_dimensions: BTreeMap::new() };
    let nodes = mapper.around_pauses(tree.clone(), dependences, &[])?;
    Ok(Plan { nodes, kernels: mapper.kernels, footprints: Vec::new(), reused_dimensions: mapper.reused_dimensions })
}

impl Mapper<'_, '_> {
    /// Maps what lies between the pauses of a tree, each stretch by itself. `dependences` are those within one
    /// iteration of the `host` loops.
    fn around_pauses(&mut self, tree: Tree, dependences: &Dependences, host: &[Member]) -> Result<Vec<Node>> {
        let (scop, mut nodes, mut stretch) = (self.scop, Vec::new(), Vec::new());
        for part in tree.into_parts() {
            match (pauses::loop_of(scop, &part, host.len()), part) {
                (Some(index), Tree::Band(members, body)) => {
                    nodes.extend(self.stretch(std::mem::take(&mut stretch), dependences, host)?);
                    let statements = body.statements();
                    let bounds = loop_bounds(scop, &statements, host, &members[0])?;
                    let inner = dependences.among(&statements).within(scop, &members[0])?;
                    let inner_host = self.enter_loop(&statements, host, &members[0]);
                    let body = self.around_pauses(*body, &inner, &inner_host)?;
                    nodes.push(match scop.loops[index].expected_range().filter(|_| scop.loops[index].is_open()) {
                        Some(expected) => {
                            let is_entered = pauses::any_runs(scop, &statements, host)?;
                            Node::Rounds { is_entered, expected, bounds, body }
                        }
                        None => Node::Loop { bounds, body },
                    });
                }
                (_, part @ Tree::Statement(statement)) if pauses::is_pause(scop, statement) => {
                    stretch.push(part);
                    nodes.extend(self.stretch(std::mem::take(&mut stretch), dependences, host)?);
                    nodes.extend(pauses::after(scop, statement, host)?);
                }
                (_, part) => stretch.push(part),
            }
        }
        nodes.extend(self.stretch(stretch, dependences, host)?);
        Ok(nodes)
    }

    /// Gives the host loops inside one more, which runs these statements.
    fn enter_loop(&mut self, statements: &[usize], host: &[Member], member: &Member) -> Vec<Member> {
        let host = entering(host, member);
        let locals = locals_of_iteration(self.scop, statements, &host);
        self.reused_dimensions.extend(locals.into_iter().map(|array| (array, host.len())));
        host
    }

    fn stretch(&mut self, parts: Vec<Tree>, dependences: &Dependences, host: &[Member]) -> Result<Vec<Node>> {
        let (scop, options, tree) = (self.scop, self.options, Tree::sequence(parts));
        let mut outlines = outline(scop, &tree, host)?;
        if let Some(finder) = &mut self.finder {
            outlines = finder.in_one_thread(outlines, host)?;
        }
        if options.fusion {
            outlines = merge_kernels(scop, outlines, dependences, host)?;
        }
        if options.teams {
            outlines = fold_small_launches(scop, outlines, host, options)?;
        }
        let (mut nodes, statements) = (self.nodes(outlines, host)?, tree.statements());
        if statements.first().is_some_and(|&first| scop.may_be_cut_short(first)) {
            nodes.push(Node::Written(pauses::written(scop, &statements, host)?));
        }
        Ok(nodes)
    }

    fn nodes(&mut self, outlines: Vec<Outline>, host: &[Member]) -> Result<Vec<Node>> {
        let mut nodes = Vec::new();
        for outline in outlines {
            let split = match (&outline, &mut self.finder) {
                (Outline::Kernel { statements, parallel }, Some(finder)) => {
                    finder.for_few_rows(statements, host, parallel)?
                }
                _ => None,
            };
            match (outline, split) {
                (Outline::Reduction(nest), _) => {
                    let first = self.kernels.len();
                    self.kernels.extend(reduction::plan(self.scop, &nest, host, self.options)?);
                    nodes.extend((first..self.kernels.len()).map(Node::Launch));
                }
                (whole, Some((has_few_rows, split))) => {
                    nodes.extend(self.only_if(has_few_rows.negated(), vec![whole], host)?);
                    nodes.extend(self.only_if(has_few_rows, split, host)?);
                }
                (outline, None) => nodes.push(self.node(outline, host)?),
            }
        }
        Ok(nodes)
    }

    /// One of two ways to do the same work.
    fn only_if(&mut self, condition: Expr, outlines: Vec<Outline>, host: &[Member]) -> Result<Vec<Node>> {
        let (first, finder) = (self.kernels.len(), self.finder.take());
        let nodes = if condition == Expr::Bool(false) { Vec::new() } else { self.nodes(outlines, host)? };
        self.kernels[first..].iter_mut().for_each(|kernel| kernel.only_if = condition.clone());
        self.finder = finder;
        Ok(nodes)
    }

    fn node(&mut self, outline: Outline, host: &[Member]) -> Result<Node> {
        let kernel = match outline {
            Outline::Loop(_, body)
                if let statements = Outline::statements_of(&body)
                    && let Some(stencil) = self.stencils.iter().find(|stencil| stencil.statements() == statements) =>
            {
                self.kernels.push(stencil.kernel(self.scop));
                return Ok(Node::Loop { bounds: stencil.launches(), body: vec![Node::Launch(self.kernels.len() - 1)] });
            }
            Outline::Loop(member, body) => {
                let statements = Outline::statements_of(&body);
                let bounds = loop_bounds(self.scop, &statements, host, &member)?;
                let host = self.enter_loop(&statements, host, &member);
                return Ok(Node::Loop { bounds, body: self.nodes(body, &host)? });
            }
            Outline::Kernel { statements, parallel } => {
                kernel::plan(self.scop, statements, host, parallel, self.options)?
            }
            // Its threads would use each other's results without knowing of each other's misses.
            Outline::Team { body, .. } if self.scop.doubts(&Outline::statements_of(&body)).pass_through_memory() => {
                return Err(polygpu_poly::Error);
            }
            Outline::Team { grid, body } => team::plan(self.scop, host, &grid, &body, self.options)?,
            Outline::Reduction(_) => unreachable!("it has several kernels"),
        };
        self.kernels.push(kernel);
        Ok(Node::Launch(self.kernels.len() - 1))
    }
}
