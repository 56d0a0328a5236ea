//! The threads of a block copy tiles to shared memory together.

use polygpu_ir::{Binary, Builder, Op, Type, Value};
use polygpu_poly::{Expr, Symbol};
use polygpu_schedule::Tile;

use super::index::{Indices, Magnitude};
use super::memory::Memory;

/// Positions inside a tile are symbols from here on, above any that a schedule or a statement uses.
const FIRST_POSITION_TIME: u32 = 2000;

/// Fills `tiles`, each at its address. `thread` counts the block's threads from 0.
pub fn stage(
    builder: &mut Builder,
    indices: &mut Indices,
    memory: &mut Memory,
    tiles: &[(&Tile, Value)],
    thread: Value,
) {
    let threads: u32 = memory.kernel.block().iter().product();
    // All loads come before all stores, so that they are in flight together.
    let mut loaded = Vec::new();
    for &(tile, shared) in tiles {
        let elements: u32 = tile.extents.iter().product();
        for first in (0..elements).step_by(threads as usize) {
            let position = position_of(builder, indices, &tile.extents, thread, first, threads);
            let is_inside =
                if first + threads <= elements { Expr::Bool(true) } else { is_below(&position, &tile.extents) };
            let subscripts: Vec<Expr> =
                tile.origin.iter().zip(&position).map(|(origin, at)| normal(origin.clone() + at.clone())).collect();
            let is_read = indices.value(builder, &is_inside.clone().and(tile.present.at(&subscripts)));
            let load =
                |builder: &mut Builder| vec![memory.load_global(builder, indices, tile.array, &subscripts, tile.ty)];
            let value = builder.if_else(is_read, load, |builder| vec![builder.int(tile.ty, 0)])[0];

            let offset = Expr::sum(tile.pitches.iter().map(|&pitch| pitch.into()).zip(position), 0);
            let bytes = builder.int(Type::I64, tile.ty.bytes().into());
            let address = super::memory::advance(builder, indices, shared, &offset, bytes);
            loaded.push((indices.value(builder, &is_inside), address, value));
        }
    }
    for (is_inside, address, value) in loaded {
        builder.if_then(is_inside, |builder| builder.store(address, value));
    }
    builder.inst(Op::Barrier, &[], &[]);
}

fn normal(expr: Expr) -> Expr {
    expr.linear().map_or(expr, |linear| linear.expr())
}

/// Whether the outermost dimension that has an extent holds `position`. The others always do.
fn is_below(position: &[Expr], extents: &[u32]) -> Expr {
    let outermost = outermost(extents);
    position[outermost].clone().below(Expr::Int(extents[outermost].into()))
}

fn outermost(extents: &[u32]) -> usize {
    extents.iter().position(|&extent| extent > 1).unwrap_or(0)
}

/// Where in the tile element `first + thread` is. Neighbouring threads get neighbours in the last dimension.
fn position_of(
    builder: &mut Builder,
    indices: &mut Indices,
    extents: &[u32],
    thread: Value,
    first: u32,
    threads: u32,
) -> Vec<Expr> {
    let outermost = outermost(extents);
    let row = |dimension: usize| extents[dimension + 1..].iter().product::<u32>();
    // If adding `first` never carries, each round is the first one moved by a constant.
    let never_carries =
        (outermost..extents.len()).map(row).all(|row| row.is_multiple_of(threads) || threads.is_multiple_of(row));
    let (element, constant) =
        if never_carries { (thread, first) } else { (builder.binary_int(Binary::Add, thread, first.into()), 0) };
    let along = |(dimension, &extent): (usize, &u32)| {
        if extent == 1 && dimension != outermost {
            return Expr::Int(0);
        }
        let (mut varying, mut fixed) =
            (builder.binary_int(Binary::UDiv, element, row(dimension).into()), constant / row(dimension));
        if dimension != outermost {
            (varying, fixed) = (builder.binary_int(Binary::URem, varying, extent.into()), fixed % extent);
        }
        let symbol = Symbol::Time(FIRST_POSITION_TIME + dimension as u32);
        indices.bind(symbol, varying, Magnitude::constant((extent + threads).into()));
        Expr::Symbol(symbol) + Expr::Int(fixed.into())
    };
    extents.iter().enumerate().map(along).collect()
}
