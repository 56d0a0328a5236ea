//! The device side of one file, or of a whole program after the link step.

use crate::encoding::{Reader, Writer};
use crate::{DeviceCode, EncodedImage};

/// A target region. It is launched on one dimension, with a block for each team.
///
/// Its parameters are the address of its scratch memory, and then the items that are flagged as arguments.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TargetKernel {
    pub name: String,
    pub line: u32,
    /// The most threads that a team can use: 1 for a region without `parallel`. With 0, the device's limit.
    pub max_threads: u32,
    /// The largest constant `num_threads` inside, or 0.
    pub wanted_threads: u32,
    /// Threads that a block has beyond those of its team: the main thread's warp.
    pub extra_threads: u32,
    pub shared_bytes: u32,
    /// Uninitialised global memory for each team, and for each thread of its block. With none, the address is null.
    pub team_scratch_bytes: u64,
    pub thread_scratch_bytes: u64,
    /// Whether it needs more than the driver's default stack.
    pub is_recursive: bool,
    /// Whether an iteration of its loop costs about as little as starting a thread.
    pub is_light: bool,
    /// Whether it may write to the module's [console](crate::console).
    pub uses_console: bool,
}

impl TargetKernel {
    /// For one team of this many threads.
    pub fn scratch_bytes(&self, threads: u64) -> u64 {
        self.team_scratch_bytes + (threads + u64::from(self.extra_threads)) * self.thread_scratch_bytes
    }
}

/// A `declare target` variable.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DeviceVariable {
    /// The name in the device code, where it holds its initial value. `register` pairs it with a host address.
    pub symbol: String,
    /// The name in the source.
    pub name: String,
    pub bytes: u64,
    /// A `link` variable counts as mapped only between the constructs that map it.
    pub is_link: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ModuleImage {
    pub file: String,
    pub kernels: Vec<TargetKernel>,
    pub variables: Vec<DeviceVariable>,
    pub code: Vec<DeviceCode>,
}

impl ModuleImage {
    pub fn encode(&self) -> Vec<u8> {
        let mut body = Writer::after_code(&self.code);
        body.text(&self.file);
        body.list(&self.kernels, |body, kernel| {
            body.text(&kernel.name);
            body.numbers(&[kernel.line, kernel.max_threads, kernel.wanted_threads]);
            body.numbers(&[kernel.extra_threads, kernel.shared_bytes]);
            body.long(kernel.team_scratch_bytes);
            body.long(kernel.thread_scratch_bytes);
            body.flags(&[kernel.is_recursive, kernel.is_light, kernel.uses_console]);
        });
        body.list(&self.variables, |body, variable| {
            body.text(&variable.symbol);
            body.text(&variable.name);
            body.long(variable.bytes);
            body.flags(&[variable.is_link]);
        });
        body.finish()
    }

    /// All but [`ModuleImage::code`], which is left empty. `None` means that the image is corrupt.
    pub fn decode(encoded: EncodedImage) -> Option<ModuleImage> {
        let mut body = encoded.after_code()?;
        Some(ModuleImage {
            file: body.text()?,
            kernels: body.list(kernel)?,
            variables: body.list(variable)?,
            code: Vec::new(),
        })
    }
}

fn kernel(body: &mut Reader) -> Option<TargetKernel> {
    Some(TargetKernel {
        name: body.text()?,
        line: body.number()?,
        max_threads: body.number()?,
        wanted_threads: body.number()?,
        extra_threads: body.number()?,
        shared_bytes: body.number()?,
        team_scratch_bytes: body.long()?,
        thread_scratch_bytes: body.long()?,
        is_recursive: body.flag()?,
        is_light: body.flag()?,
        uses_console: body.flag()?,
    })
}

fn variable(body: &mut Reader) -> Option<DeviceVariable> {
    Some(DeviceVariable { symbol: body.text()?, name: body.text()?, bytes: body.long()?, is_link: body.flag()? })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_description_survives_encoding() {
        let kernel = TargetKernel {
            name: "k".into(),
            line: 1,
            max_threads: 2,
            wanted_threads: 3,
            extra_threads: 4,
            shared_bytes: 5,
            team_scratch_bytes: 6,
            thread_scratch_bytes: 7,
            is_recursive: true,
            is_light: true,
            uses_console: true,
        };
        let image = ModuleImage {
            file: "a.c".into(),
            kernels: vec![kernel, TargetKernel::default()],
            variables: vec![DeviceVariable { symbol: "x_1".into(), name: "x".into(), bytes: 1 << 33, is_link: true }],
            code: vec![DeviceCode::Ptx { compute_capability: 70, text: "volta".into() }],
        };
        let bytes = image.encode();
        // SAFETY: a whole image starts there.
        let encoded = unsafe { EncodedImage::at(bytes.as_ptr()) };
        assert_eq!(encoded.code_for(90), Some(c"volta"));
        assert_eq!(ModuleImage::decode(encoded), Some(ModuleImage { code: Vec::new(), ..image }));
    }
}
