//! How an OpenMP kernel on an AMD GPU prints and fails, since HIP has no `vprintf` and ends the process at a trap.
//!
//! The module has one variable, which starts as zero. The runtime reads it after each launch of a kernel that
//! [uses it](crate::openmp::TargetKernel::uses_console), and zeroes its header again.
//!
//! A record starts with two `u32`: its size, a multiple of 8, and the offset of its format. The arguments follow, packed
//! as for `vprintf`, and then the format and the strings. The argument of a `%s` is its string's offset in the record,
//! or 0 for a null pointer. A size of 0 says that the buffer was full, and that the rest is lost.

/// The variable's name in the code object.
pub const SYMBOL: &str = "$___omp_console";
/// The offset of a `u32` that is 1 once a thread has trapped.
pub const HAS_TRAPPED: u64 = 0;
/// The offset of a `u64`: the bytes of all records, also of those that did not fit.
pub const USED: u64 = 8;
/// The offset of the first record.
pub const RECORDS: u64 = 16;
/// The room for records.
pub const CAPACITY: u64 = 8 << 20;
/// The variable's size, with room for the size of a record that does not fit.
pub const BYTES: u64 = RECORDS + CAPACITY + 8;
/// The offset of the arguments in a record.
pub const ARGUMENTS: u64 = 8;
