//! From a schedule tree to host loops and planned kernels.

use polygpu_poly::{Expr, Member, Result, Tree};
use polygpu_scop::Scop;

use crate::fusion::merge_kernels;
use crate::outline::{Outline, fold_small_launches, outline};
use crate::reduction::{self, Finder};
use crate::thread::image;
use crate::{Kernel, Node, Options, Stencil, kernel, team};

struct Mapper<'a, 's> {
    scop: &'a Scop,
    /// None where reductions are not looked for.
    finder: Option<&'a mut Finder<'s>>,
    options: &'a Options,
    stencils: &'a [Stencil],
    kernels: Vec<Kernel>,
}

pub fn map(
    finder: &mut Finder,
    tree: &Tree,
    stencils: &[Stencil],
    options: &Options,
) -> Result<(Vec<Node>, Vec<Kernel>)> {
    let (scop, dependences) = (finder.scop, finder.dependences);
    let mut outlines = outline(scop, tree, &[])?;
    // A target region's status is never read, and its clauses say what is reduced.
    let mut finder = Some(finder).filter(|_| options.reductions && !scop.is_resident);
    if let Some(finder) = &mut finder {
        outlines = finder.in_one_thread(outlines, &[])?;
    }
    if options.fusion {
        outlines = merge_kernels(scop, outlines, dependences, &[])?;
    }
    if options.teams {
        outlines = fold_small_launches(scop, outlines, &[], options)?;
    }
    let mut mapper = Mapper { scop, finder, options, stencils, kernels: Vec::new() };
    Ok((mapper.nodes(outlines, &[])?, mapper.kernels))
}

impl Mapper<'_, '_> {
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
                let iterations = image(self.scop, &Outline::statements_of(&body), host, std::slice::from_ref(&member));
                return Ok(Node::Loop {
                    bounds: iterations.rough_bounds()?,
                    body: self.nodes(body, &[host, &[member]].concat())?,
                });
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
