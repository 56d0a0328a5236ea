//! Folds launches that are too small to fill the chip into one block, with barriers in their place.

use polygpu_poly::{Member, Result};
use polygpu_scop::Scop;

use crate::Options;
use crate::outline::Outline;
use crate::positions::{entering, free_loops, most_points};

pub fn fold_small_launches(
    scop: &Scop,
    outlines: Vec<Outline>,
    host: &[Member],
    options: &Options,
) -> Result<Vec<Outline>> {
    let mut folded = Vec::new();
    for outline in outlines {
        folded.push(match outline {
            Outline::Loop(..) if fits_one_block(scop, &outline, host, options)? => {
                Outline::Team { grid: Vec::new(), body: vec![outline] }
            }
            Outline::Loop(member, body) => {
                let inner = entering(host, &member);
                Outline::Loop(member, fold_small_launches(scop, body, &inner, options)?)
            }
            other => other,
        });
    }

    // Beside a kernel over a plane, work on a line is short, and in a loop its launches would cost more than it does.
    let work = |outline: &Outline| match outline {
        Outline::Kernel { statements, .. } => statements
            .iter()
            .map(|&statement| free_loops(scop, statement, host))
            .try_fold(0, |most, loops| Ok(most.max(loops?))),
        _ => Ok(usize::MAX),
    };
    let has_plane =
        folded.iter().any(|outline| matches!(outline, Outline::Kernel { parallel, .. } if parallel.len() >= 2));
    if host.is_empty() || !has_plane || folded.len() < 3 {
        return Ok(folded);
    }
    let is_short = |outline: &Outline| {
        Ok(
            matches!(outline, Outline::Kernel { parallel, .. } if parallel.len() <= 1 && work(outline)? <= parallel.len()),
        )
    };
    let marked: Vec<(bool, Outline)> =
        folded.into_iter().map(|outline| Ok((is_short(&outline)?, outline))).collect::<Result<_>>()?;
    let runs = marked.chunk_by(|first, next| first.0 && next.0).map(|run| match run {
        [(_, only)] => only.clone(),
        several => {
            Outline::Team { grid: Vec::new(), body: several.iter().map(|(_, outline)| outline.clone()).collect() }
        }
    });
    Ok(runs.collect())
}

/// Whether constants bound every launch in `outline` to what one block does in a few rounds.
fn fits_one_block(scop: &Scop, outline: &Outline, outer: &[Member], options: &Options) -> Result<bool> {
    match outline {
        Outline::Loop(member, body) => {
            let inner = entering(outer, member);
            body.iter().try_fold(true, |fits, outline| Ok(fits && fits_one_block(scop, outline, &inner, options)?))
        }
        Outline::Kernel { statements, parallel } => {
            Ok(most_points(scop, statements, outer, parallel)? <= 4 * i64::from(options.arch.team_threads))
        }
        Outline::Team { .. } | Outline::Reduction(_) => Ok(false),
    }
}
