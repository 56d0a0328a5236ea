//! Turns a wavefront of points into a wavefront of tiles, for sweeps in place and dynamic programming.
//!
//! A launch then covers a diagonal of tiles, and a block of threads walks the diagonals of its own tile in shared
//! memory.

use polygpu_arch::Arch;
use polygpu_poly::{Expr, Member, Operator, Symbol, Tree};
use polygpu_scop::Scop;

use crate::transform::Program;

/// Whether `tree` is a sequential loop across several source loops, around statements with no loop of their own left.
pub fn is_wavefront(scop: &Scop, tree: &Tree, depth: usize) -> bool {
    let Tree::Band(members, _) = tree else { return false };
    let is_skewed =
        |position: &Expr| position.symbols().iter().filter(|symbol| matches!(symbol, Symbol::Counter(_))).count() > 1;

    let is_shallow = |statement: usize| scop.statements[statement].depth() <= depth + 3;
    !members[0].parallel
        && members[0].position.values().any(is_skewed)
        && tree.statements().into_iter().all(|statement| scop.statements[statement].is_flat() && is_shallow(statement))
}

/// Tiles `permutable`, if it is one band of all the loops below `depth` and each point has little to do.
pub fn tile(scop: &Scop, permutable: Tree, depth: usize, arch: &Arch) -> Option<Tree> {
    let Tree::Band(members, body) = permutable else { return None };
    let statements = body.statements();
    let loops = statements.iter().map(|&statement| scop.statements[statement].depth()).max()? - depth;
    // A point that accumulates along a loop reads far beyond any tile.
    let accumulates =
        |&statement: &usize| crate::contraction::accumulator(&scop.statements[statement], depth).is_some();
    let sizes = arch.wavefront_tiles.iter().find(|sizes| sizes.len() == members.len() && loops == members.len())?;
    if statements.iter().any(accumulates) {
        return None;
    }

    let tile_of = |(member, &size): (&Member, &u32)| {
        let position = member.position.iter().map(|(&statement, position)| {
            (statement, position.clone().apply(Operator::FloorDiv, Expr::Int(size.into())))
        });
        Member { position: position.collect(), parallel: true, for_blocks: true }
    };
    let tiles: Vec<Member> = members.iter().zip(*sizes).map(tile_of).collect();
    let points: Vec<Member> = members.iter().map(|member| Member { parallel: true, ..member.clone() }).collect();
    // On a diagonal, the last coordinate follows from the others.
    let diagonals = |mut members: Vec<Member>, body: Tree| {
        let sum = |&statement: &usize| {
            (statement, members.iter().fold(Expr::Int(0), |sum, member| sum + member.position[&statement].clone()))
        };
        let diagonal = Member { position: statements.iter().map(sum).collect(), ..Member::default() };
        members.pop();
        Tree::band(diagonal, Tree::Band(members, Box::new(body)))
    };
    Some(diagonals(tiles, diagonals(points, *body)))
}

/// Makes a remark for each wavefront of tiles in `tree`.
pub fn remark(tree: &Tree, program: &mut Program) {
    match tree {
        Tree::Statement(_) => {}
        _ if program.chosen.contains(tree) => {}
        Tree::Sequence(parts) => parts.iter().for_each(|part| remark(part, program)),
        Tree::Band(members, body) if members[0].for_blocks => {
            let loc = crate::kernel::location(&program.scop, &body.statements(), 0);
            program.remarks.done("wavefront", loc, "no loop is parallel, so the nest runs as diagonals of tiles");
        }
        Tree::Band(_, body) => remark(body, program),
    }
}
