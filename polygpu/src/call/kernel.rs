//! Kernels that are launched by hand.

use polygpu_runtime::embedded::{self, KernelArgument};

use super::argument::Passed;
use crate::{Argument, CallError, Device, Error, ParameterKind};

/// A kernel from anywhere, which can work on the same [`Buffer`](crate::Buffer)s as compiled functions.
///
/// Dropping it unloads its code.
#[derive(Debug)]
pub struct Kernel(embedded::Kernel);

/// The shape of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    pub blocks: [u32; 3],
    /// Of each block.
    pub threads: [u32; 3],
}

impl Grid {
    /// A line of blocks of `threads`, with at least `count` threads in all.
    pub fn covering(count: u32, threads: u32) -> Grid {
        Grid { blocks: [count.div_ceil(threads.max(1)), 1, 1], threads: [threads, 1, 1] }
    }
}

impl Kernel {
    /// Finds the entry `name` in PTX text, or for an AMD device in a code object.
    pub fn load(device: Device, code: impl AsRef<[u8]>, name: &str) -> Result<Kernel, Error> {
        Ok(Kernel(embedded::Kernel::load(device, code.as_ref(), name)?))
    }

    /// Runs the kernel, and waits for it. A buffer is passed as its address on the device; slices are refused.
    ///
    /// # Safety
    ///
    /// The arguments must be those that the kernel takes. It must stay inside its buffers, and write only those that
    /// are passed as `&mut`.
    pub unsafe fn launch<'a>(
        &self,
        grid: Grid,
        arguments: impl IntoIterator<Item = Argument<'a>>,
    ) -> Result<(), Error> {
        let pass = |(position, argument): (usize, Argument<'a>)| {
            let kind: ParameterKind = argument.kind();
            match argument.passed {
                Passed::Scalar(scalar) => {
                    Ok(KernelArgument::Scalar { bits: scalar.parts().1, bytes: scalar.ty().bytes() })
                }
                Passed::Array(_, memory) if memory.device().is_some_and(|own| own == self.0.device()) => {
                    Ok(KernelArgument::Memory(memory))
                }
                Passed::Array(..) => Err(CallError::NotOnDevice { position, found: kind }),
            }
        };
        let arguments = arguments.into_iter().enumerate().map(pass).collect::<Result<Vec<_>, _>>()?;
        // SAFETY: the caller's promise.
        Ok(unsafe { self.0.launch(grid.blocks, grid.threads, arguments) }?)
    }
}
