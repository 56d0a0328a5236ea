//! Splits a schedule tree into host loops and kernels.

use polygpu_poly::{Expr, Member, Result, Set, Tree};
use polygpu_scop::Scop;

use crate::thread::{image, pinned};
use crate::{Analysis, Kernel, Node, Options, Plan, footprint, kernel};

struct Mapper<'a> {
    scop: &'a Scop,
    options: &'a Options,
    kernels: Vec<Kernel>,
}

/// A part of the tree, with the loops that cannot be parallel told from those that are.
enum Outline {
    Loop(Member, Vec<Outline>),
    Kernel { statements: Vec<usize>, parallel: Vec<Member> },
}

pub fn map(scop: &Scop, analysis: &Analysis, tree: &Tree, options: &Options) -> Result<Plan> {
    let mut mapper = Mapper { scop, options, kernels: Vec::new() };
    let outline = mapper.outline(tree, &[])?;
    let nodes = mapper.nodes(outline, &[])?;
    let kernels = mapper.kernels;
    let footprint = |array| {
        let is_private = kernels.iter().any(|kernel| kernel.private.contains(&array));
        if is_private { Ok(None) } else { footprint::find(scop, array, &analysis.live_in[array]).map(Some) }
    };
    let footprints = (0..scop.arrays.len()).map(footprint).collect::<Result<_>>()?;
    Ok(Plan { nodes, kernels, footprints })
}

impl Mapper<'_> {
    fn outline(&self, tree: &Tree, host: &[Member]) -> Result<Vec<Outline>> {
        let statements = tree.statements();
        let one_thread = |statements| Outline::Kernel { statements, parallel: Vec::new() };
        match tree {
            Tree::Statement(_) => Ok(vec![one_thread(statements)]),
            Tree::Sequence(parts) => {
                let mut outlines = Vec::new();
                for part in parts {
                    for outline in self.outline(part, host)? {
                        match (outlines.last_mut().and_then(Outline::as_one_thread), outline) {
                            (Some(earlier), Outline::Kernel { statements, parallel }) if parallel.is_empty() => {
                                earlier.extend(statements)
                            }
                            (_, outline) => outlines.push(outline),
                        }
                    }
                }
                Ok(outlines)
            }
            Tree::Band(members, body) => {
                let parallel = self.independent(parallel_members(tree), &statements, host)?;
                if !parallel.is_empty() {
                    return Ok(vec![Outline::Kernel { statements, parallel }]);
                }
                let mut inner = self.outline(body, &[host, members].concat())?;
                if inner.iter_mut().all(|outline| outline.as_one_thread().is_some()) {
                    return Ok(vec![one_thread(statements)]);
                }
                Ok(members.iter().rev().fold(inner, |inner, member| vec![Outline::Loop(member.clone(), inner)]))
            }
        }
    }

    /// Drops the members whose position follows from the others', such as the tile loops of code that is tiled by
    /// hand. As an axis, each would only add idle threads.
    fn independent(&self, mut members: Vec<Member>, statements: &[usize], host: &[Member]) -> Result<Vec<Member>> {
        let mut candidate = 0;
        while candidate < members.len() {
            let member = members.remove(candidate);
            let others = [host, &members].concat();
            let mut follows = true;
            for &statement in statements {
                let position = std::slice::from_ref(&member.position[&statement]);
                follows = follows && pinned(self.scop, statement, &others).map_to(position).range().is_singleton()?;
            }
            if !follows {
                members.insert(candidate, member);
                candidate += 1;
            }
        }
        Ok(members)
    }

    fn nodes(&mut self, outlines: Vec<Outline>, host: &[Member]) -> Result<Vec<Node>> {
        let node = |outline| match outline {
            Outline::Kernel { mut statements, parallel } => {
                statements.sort_unstable();
                self.kernels.push(kernel::plan(self.scop, statements, host, parallel, self.options)?);
                Ok(Node::Launch(self.kernels.len() - 1))
            }
            Outline::Loop(member, body) => {
                let statements: Vec<usize> = body.iter().flat_map(Outline::statements).collect();
                let iterations: Set = image(self.scop, &statements, host, std::slice::from_ref(&member));
                Ok(Node::Loop { bounds: iterations.bounds()?, body: self.nodes(body, &[host, &[member]].concat())? })
            }
        };
        outlines.into_iter().map(node).collect()
    }
}

impl Outline {
    fn as_one_thread(&mut self) -> Option<&mut Vec<usize>> {
        match self {
            Outline::Kernel { statements, parallel } if parallel.is_empty() => Some(statements),
            _ => None,
        }
    }

    fn statements(&self) -> Vec<usize> {
        match self {
            Outline::Loop(_, body) => body.iter().flat_map(Outline::statements).collect(),
            Outline::Kernel { statements, .. } => statements.clone(),
        }
    }
}

/// The parallel members of a band, and of the bands directly inside one that is wholly parallel.
fn parallel_members(tree: &Tree) -> Vec<Member> {
    let Tree::Band(members, body) = tree else { return Vec::new() };
    let mut parallel: Vec<Member> = members.iter().filter(|member| member.parallel).cloned().collect();
    if parallel.len() == members.len() {
        parallel.extend(parallel_members(body));
    }
    parallel.retain(|member| member.position.values().any(Expr::uses_counters));
    parallel
}
