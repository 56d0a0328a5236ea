//! Why a region runs on the host, or cannot run at all.

use std::fmt;

pub const INVALID_VALUE: i32 = 1;
pub const DEINITIALIZED: i32 = 4;
pub const CONTEXT_IS_DESTROYED: i32 = 709;

macro_rules! reasons {
    ($($variant:ident => $text:literal,)*) => {
        /// Why the original code ran.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Reason {
            $(#[doc = $text] $variant,)*
        }

        impl Reason {
            /// Indexed by the reason's number.
            pub(crate) const TEXTS: &[&str] = &[$($text,)*];
        }
    };
}

reasons! {
    Disabled => "offloading is turned off",
    TooSmall => "too little work",
    Assumption => "an assumption about sizes or wrap-around does not hold",
    Unreadable => "memory that the region might read is unreadable",
    FloatingPointMode => "the floating-point mode is not the default",
    Sequential => "its deepest loop nest is sequential",
    Slower => "the device would be slower",
    NotYetWorthIt => "the gain has not yet paid for start-up and compilation",
    AddressRange => "an array does not fit the address space",
    Misaligned => "an array is misaligned",
    Overlap => "a written array overlaps itself or another array",
    NoDevice => "there is no usable device",
    Forked => "the device belongs to the parent process",
    OutOfMemory => "the device is out of memory",
    DeviceError => "the driver reported an error",
    Status => "a kernel asked for the original code",
    Unsettled => "the elements that its subscripts reach through data keep spreading",
    HostChosen => "a clause chose the host",
    Verifying => "it is called by the original code of a region that is being verified",
    DryRun => "dry run",
    OutsideArguments => "it might reach outside its arguments",
}

#[derive(Clone, Debug)]
pub enum Failure {
    Declined(Reason),
    /// A driver call gave this `CUresult` or `hipError_t`. Where both have a number, it means the same.
    Driver {
        code: i32,
        message: String,
    },
    /// The generated code cannot run here, or broke its contract with the runtime.
    Unfit(String),
}

pub type Result<T> = std::result::Result<T, Failure>;

impl From<Reason> for Failure {
    fn from(reason: Reason) -> Failure {
        Failure::Declined(reason)
    }
}

impl Failure {
    pub fn reason(&self) -> Reason {
        match self {
            Failure::Declined(reason) => *reason,
            Failure::Driver { code: 2, .. } => Reason::OutOfMemory,
            // Once `cuInit` has been called, only a forked child is told that the driver is not initialised.
            Failure::Driver { code: 3, .. } => Reason::Forked,
            _ => Reason::DeviceError,
        }
    }

    /// A bad argument, refused code or a faulting kernel, as opposed to trouble with the machine.
    pub fn is_our_fault(&self) -> bool {
        matches!(
            self,
            Failure::Unfit(_)
                | Failure::Driver { code: 1 | 9 | 12 | 98 | 200 | 201 | 209 | 218 | 221..=223 | 302 | 303 | 400 | 500 | 700 | 701 | 710 | 714..=719, .. }
        )
    }

    /// After these, every call fails until the process ends, or may.
    pub fn ruins_context(&self) -> bool {
        matches!(
            self,
            Failure::Driver {
                code: 4 | 214 | 220 | 226 | 700 | 702 | 709 | 710 | 714..=719 | 721 | 810 | 911 | 999,
                ..
            }
        )
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Failure::Declined(reason) => Reason::TEXTS[*reason as usize],
            Failure::Driver { message, .. } | Failure::Unfit(message) => message,
        })
    }
}
