//! The bounding box of a set, in a form that generated code can evaluate.

use std::collections::BTreeMap;

use crate::objects::Dim;
use crate::{Expr, Map, Operator, Result, Set};

/// The box of one convex part of a set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Piece {
    /// Whether this part has points.
    pub present: Expr,
    /// The least and the greatest value of each dimension, where it has.
    pub ranges: Vec<[Expr; 2]>,
}

/// The smallest box around the pieces that are present. Joining them at run time is far cheaper than having isl
/// tell apart all the orders that their ends can have.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bounds {
    pub dimensions: usize,
    pub pieces: Vec<Piece>,
}

impl Set {
    /// A constant bound on the number of values from the least to the greatest of a dimension, for all values of the
    /// symbols.
    pub fn greatest_extent(&self, dimension: usize) -> Result<Option<i64>> {
        let values = self.shadow(dimension)?;
        let distance = Map::from_all_to_all(&values, &values).deltas().without_params().greatest(0);
        Ok(if distance.is_integer()? {
            distance.to_i64().ok().and_then(|distance| distance.checked_add(1))
        } else {
            None
        })
    }
    /// The values of one dimension.
    fn projection(&self, dimension: usize) -> Result<Set> {
        let later = (self.dimensions()? - dimension - 1) as u32;
        Ok(self.project_out(Dim::Out, dimension as u32 + 1, later).project_out(Dim::Out, 0, dimension as u32))
    }

    /// The values of one dimension, with the gaps that strides leave filled in.
    pub fn shadow(&self, dimension: usize) -> Result<Set> {
        Ok(self.projection(dimension)?.without_divisions().coalesce())
    }

    pub fn bounds(&self) -> Result<Bounds> {
        self.bounds_after(&Set::clone)
    }

    /// Bounds that may be wider than the set and present without it, and are far cheaper where it has divisions.
    pub fn rough_bounds(&self) -> Result<Bounds> {
        self.bounds_after(&Set::without_divisions)
    }

    fn bounds_after(&self, relax: &dyn Fn(&Set) -> Set) -> Result<Bounds> {
        let dimensions = self.dimensions()?;
        let mut pieces = Vec::new();
        for part in relax(self).coalesce().pieces()? {
            let range = |dimension| {
                let values = relax(&part.projection(dimension)?);
                values.plain_range()?.map_or_else(|| Ok([values.min(0).expr()?, values.max(0).expr()?]), Ok)
            };
            let ranges = (0..dimensions).map(range).collect::<Result<_>>()?;
            pieces.push(Piece { present: relax(&part.params()).condition()?, ranges });
        }
        Ok(Bounds { dimensions, pieces })
    }
}

impl Bounds {
    /// Whether there are points.
    pub fn present(&self) -> Expr {
        self.pieces.iter().fold(Expr::Bool(false), |any, piece| any.or(piece.present.clone()))
    }

    /// The least and the greatest value of a dimension. Without points, they are 0 and -1.
    pub fn range(&self, dimension: usize) -> [Expr; 2] {
        [(0, Operator::Min, 0), (1, Operator::Max, -1)].map(|(side, operator, without_points)| {
            let mut ends: BTreeMap<&Expr, Expr> = BTreeMap::new();
            for piece in &self.pieces {
                let present = ends.entry(&piece.ranges[dimension][side]).or_insert(Expr::Bool(false));
                *present = present.clone().or(piece.present.clone());
            }
            // An absent piece repeats the end of a present one.
            let choose =
                |otherwise: Expr, (&end, present): (&&Expr, &Expr)| present.clone().select(end.clone(), otherwise);
            let any = ends.iter().fold(Expr::Int(without_points), choose);
            ends.iter()
                .rev()
                .skip(1)
                .fold(any.clone(), |extreme, end| extreme.apply(operator, choose(any.clone(), end)))
        })
    }

    /// The range of a dimension as if every piece were present.
    pub fn widest_range(&self, dimension: usize) -> [Expr; 2] {
        let mut everywhere = self.clone();
        everywhere.pieces.iter_mut().for_each(|piece| piece.present = Expr::Bool(true));
        everywhere.range(dimension)
    }

    /// The number of values from the least to the greatest of a dimension, if constants bound it.
    pub fn constant_extent(&self, dimension: usize) -> Option<i64> {
        let (mut least, mut greatest) = (i64::MAX, i64::MIN);
        for piece in &self.pieces {
            let [Expr::Int(first), Expr::Int(last)] = piece.ranges[dimension] else { return None };
            (least, greatest) = (least.min(first), greatest.max(last));
        }
        greatest.checked_sub(least)?.checked_add(1)
    }

    /// The bounds of these dimensions, in this order.
    pub fn select(&self, dimensions: &[usize]) -> Bounds {
        let ranges = |piece: &Piece| dimensions.iter().map(|&dimension| piece.ranges[dimension].clone()).collect();
        let pieces = self.pieces.iter().map(|piece| Piece { present: piece.present.clone(), ranges: ranges(piece) });
        Bounds { dimensions: dimensions.len(), pieces: pieces.collect() }
    }
}
