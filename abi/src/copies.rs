//! How the copies of the runtime in one process find each other. Each program or shared library with regions has one.
//!
//! A copy has an ELF note that leads to its entry points. Unlike a symbol, that is seen whatever the flags of `dlopen`
//! and whatever a version script hides. All copies use the first that was loaded.

/// The note's name. Only copies of one version work together.
pub const NOTE_NAME: &str = concat!("polygpu ", env!("CARGO_PKG_VERSION"));

/// The note holds eight bytes: the distance from themselves to this symbol.
pub const ENTRIES_SYMBOL: &str = "__polygpu_entries";

/// On x86-64, the function through which the C text calls a region, so that the host compiler sees no call.
pub const SAVING_CALL_SYMBOL: &str = "__polygpu_saving_call";

/// Defines [`SAVING_CALL_SYMBOL`].
pub const SAVING_CALL_ASSEMBLY: &str = include_str!("saving_call.s");
