//! The control flow of a function, and from it the order in which diverged lanes run.

use super::instruction::{Instruction, Kind};

fn successors(instructions: &[Instruction], index: usize) -> Vec<usize> {
    let instruction = &instructions[index];
    let (mut successors, falls_through) = match &instruction.kind {
        Kind::Branch { targets, .. } => (targets.iter().map(|&target| target as usize).collect(), false),
        Kind::Return | Kind::Exit | Kind::Trap | Kind::Print => (Vec::new(), false),
        _ => (Vec::new(), true),
    };
    if falls_through || instruction.guard.is_some() {
        successors.push(index + 1);
    }
    successors
}

/// Where the flow leaves a choice, the successor with the lower `priority` comes later.
fn reverse_postorder(instructions: &[Instruction], start: usize, priority: impl Fn(usize) -> u32) -> Vec<usize> {
    let unvisited = |index| {
        let mut successors = successors(instructions, index);
        successors.sort_unstable_by_key(|&next| (std::cmp::Reverse(priority(next)), next));
        (index, successors)
    };
    let mut seen = vec![false; instructions.len()];
    seen[start] = true;
    let (mut path, mut order) = (vec![unvisited(start)], Vec::new());
    while let Some((index, successors)) = path.last_mut() {
        match successors.pop() {
            Some(next) if !std::mem::replace(&mut seen[next], true) => path.push(unvisited(next)),
            Some(_) => {}
            None => {
                order.push(*index);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}

pub fn reachable(instructions: &[Instruction], start: usize) -> Vec<usize> {
    reverse_postorder(instructions, start, |_| 0)
}

/// How many loops each instruction is in.
fn loop_depths(instructions: &[Instruction]) -> Vec<u32> {
    let order = reachable(instructions, 0);
    let mut positions = vec![0; instructions.len()];
    let mut predecessors = vec![Vec::new(); instructions.len()];
    for (position, &index) in order.iter().enumerate() {
        positions[index] = position;
        successors(instructions, index).into_iter().for_each(|next| predecessors[next].push(index));
    }
    let mut depths = vec![0; instructions.len()];
    let mut latest_header = vec![usize::MAX; instructions.len()];
    for header in order {
        // A loop is what leads back to its header from later in the order.
        let mut unvisited = predecessors[header].clone();
        while let Some(index) = unvisited.pop() {
            if positions[index] >= positions[header] && std::mem::replace(&mut latest_header[index], header) != header {
                depths[index] += 1;
                unvisited.extend(&predecessors[index]);
            }
        }
    }
    depths
}

/// Ranks both arms of a branch before their join, and a loop before what follows it, however the text is laid out.
/// Lanes that run lowest rank first then reconverge where a GPU's do, on which the counts depend.
pub fn assign_ranks(instructions: &mut [Instruction]) {
    let depths = loop_depths(instructions);
    for (rank, index) in reverse_postorder(instructions, 0, |index| depths[index]).into_iter().enumerate() {
        instructions[index].rank = rank as u32;
    }
}
