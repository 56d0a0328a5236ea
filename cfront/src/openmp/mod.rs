//! OpenMP's device constructs: what the host text and the device code are both made from.

mod captures;
mod clauses;
mod construct;
mod declarations;
mod directive;
mod items;
mod launch;
mod lines;
mod loops;
mod members;
mod parser;
mod program;
mod synopsis;

use std::collections::BTreeSet;

use polygpu_ir::{Module, Name};

use crate::ast::{FunctionId, Unit, VariableId};
use crate::source::Offset;
use crate::types::RecordId;
pub use captures::capture;
pub use construct::Construct;
pub use declarations::{Declarations, Declared};
pub use directive::*;
pub use items::check as check_items;
pub use lines::{Directives, MARKER_MACROS};
pub use loops::{Canonical, Nest};
pub use members::unlisted_members;
pub use program::translate;
pub use synopsis::{ConstructSynopsis, DeviceSynopsis, Motion, MovedItem};

/// The device side of a translation unit.
pub struct Program<'u> {
    pub unit: &'u Unit,
    /// The `target`, `target data`, `target enter data`, `target exit data` and `target update` constructs, in the
    /// order of the text.
    pub constructs: Vec<HostConstruct<'u>>,
    /// The variables that live on the device.
    pub variables: Vec<DeviceVariable>,
    /// At source level: the regions, the device functions and the device variables.
    pub module: Module,
    /// The records whose layout the module relies on.
    pub records: BTreeSet<RecordId>,
}

/// A construct that the host runs.
pub struct HostConstruct<'u> {
    pub construct: &'u Construct,
    /// The function in which it is written.
    pub function: FunctionId,
    /// For `target` and its combinations.
    pub region: Option<TargetRegion>,
}

pub struct TargetRegion {
    /// Its function in the module.
    pub kernel: Name,
    /// One for each parameter. The items of `map` clauses are mapped whether or not their variables are here.
    pub captures: Vec<Capture>,
    pub launch: Launch,
}

/// How the host gets one argument of a region.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Capture {
    /// The value of a scalar as it is: it is `firstprivate`, or in `is_device_ptr`.
    Value(VariableId),
    /// The device's counterpart of a pointer's value. Unless a `map` clause has an item that is reached through the
    /// pointer, it counts as a section of no length.
    Pointer(VariableId),
    /// The device address of a variable. Without a mapping here, `map` clauses name it or parts of it.
    Address(VariableId, Option<Mapping>),
    /// The address of a `firstprivate` variable in device memory that only this run of the region has.
    Copy(VariableId),
    /// The address of a variable as it is: it is in `has_device_addr`.
    DeviceAddress(VariableId),
    /// `sizeof` of the variable with this many `[0]` after it, as an `i64`.
    Size(VariableId, usize),
    /// The expression between these offsets, in a clause of the directive, as an `i64`.
    Integer(Offset, Offset),
    /// Likewise, but 1 or 0 for whether it holds.
    Condition(Offset, Offset),
}

/// C expressions that the host evaluates where the construct stands.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    /// Whether the region is a `teams` construct. Otherwise it has one team.
    pub has_teams: bool,
    /// Only the host evaluates these two.
    pub num_teams: Option<String>,
    pub thread_limit: Option<String>,
    /// What the region's only `parallel` construct will ask for. It has no side effects.
    pub num_threads: Option<String>,
    /// An estimate, as a `long`, of the iterations that the teams share. It has no side effects.
    pub trip_count: Option<String>,
    /// Whether the threads of each team share those iterations too.
    pub threads_share_trips: bool,
}

/// A variable with static storage that is `declare target`.
pub struct DeviceVariable {
    pub variable: VariableId,
    /// Its name in the module.
    pub symbol: Name,
    /// It is in a `link` clause: it has its room on the device, but is present only while it is mapped.
    pub is_link: bool,
    /// This file defines it, at file scope.
    pub is_defined: bool,
    /// Other files may name it.
    pub is_external: bool,
}
