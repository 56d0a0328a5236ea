//! From a schedule tree to host loops and planned kernels.

use polygpu_poly::{Member, Result, Tree};
use polygpu_scop::Scop;

use crate::fusion::merge_kernels;
use crate::outline::{Outline, fold_small_launches, outline};
use crate::thread::image;
use crate::{Dependences, Kernel, Node, Options, Stencil, kernel, team};

struct Mapper<'a> {
    scop: &'a Scop,
    options: &'a Options,
    stencils: &'a [Stencil],
    kernels: Vec<Kernel>,
}

pub fn map(
    scop: &Scop,
    dependences: &Dependences,
    tree: &Tree,
    stencils: &[Stencil],
    options: &Options,
) -> Result<(Vec<Node>, Vec<Kernel>)> {
    let mut outlines = outline(scop, tree, &[])?;
    if options.fusion {
        outlines = merge_kernels(scop, outlines, dependences, &[])?;
    }
    if options.teams {
        outlines = fold_small_launches(scop, outlines, &[], options)?;
    }
    let mut mapper = Mapper { scop, options, stencils, kernels: Vec::new() };
    Ok((mapper.nodes(outlines, &[])?, mapper.kernels))
}

impl Mapper<'_> {
    fn nodes(&mut self, outlines: Vec<Outline>, host: &[Member]) -> Result<Vec<Node>> {
        outlines.into_iter().map(|outline| self.node(outline, host)).collect()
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
            Outline::Team { grid, body } => team::plan(self.scop, host, &grid, &body, self.options)?,
        };
        self.kernels.push(kernel);
        Ok(Node::Launch(self.kernels.len() - 1))
    }
}
