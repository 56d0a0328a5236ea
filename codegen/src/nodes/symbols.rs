//! The symbols that node building adds to those of a plan. All are above any that a schedule uses.

use polygpu_poly::Symbol;

/// Loops inside a statement count from here on, by their depth.
pub const FIRST_INNER_LOOP: usize = 1000;

/// The start of the strip that is being fetched, and the iterations done of the one that is being computed.
pub const FETCHED: Symbol = Symbol::Time(1900);
pub const DONE: Symbol = Symbol::Time(1901);

/// The counter of a loop that copies a tile or a resident box.
pub const COPYING: Symbol = Symbol::Time(1999);
/// Positions inside a tile count from here on, by their dimension.
pub const FIRST_POSITION: usize = 2000;

/// The row at the front of a stencil's stream.
pub const FRONT: Symbol = Symbol::Time(3000);

/// What the host has worked out for the launch of a reduction: the number of steps, of those in a part, and of parts.
pub const STEPS: Symbol = Symbol::Time(4000);
pub const PART_STEPS: Symbol = Symbol::Time(4001);
pub const PARTS: Symbol = Symbol::Time(4002);

/// Those of [`Indices::name`](super::index::Indices::name) count from here on.
pub const FIRST_NAME: u32 = 5000;
