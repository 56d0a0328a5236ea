//! The device side of one file, or of a whole program after the link step.

use crate::image::{Reader, Writer};
use crate::{DeviceCode, EncodedImage};

/// Global memory that a launch gets for itself: first the zeroed bytes, then the rest, which is not initialised.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Scratch {
    pub zeroed_bytes: u32,
    pub bytes_per_team: u32,
    /// For each thread of each block, helpers included.
    pub bytes_per_thread: u32,
}

/// A target region. It is launched on one dimension, with a block for each team.
///
/// Its parameters are the status pointer, which the runtime ignores; then the address of its [`Scratch`], if it has
/// any; then the items that are flagged as arguments.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TargetKernel {
    pub name: String,
    pub line: u32,
    /// How many items are flagged as arguments.
    pub arguments: u32,
    /// The most threads that a team can use: 1 for a region without `parallel`. With 0, the device's limit.
    pub max_threads: u32,
    /// Threads that a block has beyond those of its team, such as the main thread's warp.
    pub helper_threads: u32,
    /// Whether [`Launch::iterations`](super::Launch::iterations) are shared out among threads, not only teams.
    pub threads_share_iterations: bool,
    pub shared_bytes: u32,
    pub scratch: Option<Scratch>,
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
            let Scratch { zeroed_bytes, bytes_per_team, bytes_per_thread } = kernel.scratch.unwrap_or_default();
            body.text(&kernel.name);
            body.numbers(&[kernel.line, kernel.arguments, kernel.max_threads, kernel.helper_threads]);
            body.flags(&[kernel.threads_share_iterations]);
            body.numbers(&[kernel.shared_bytes, zeroed_bytes, bytes_per_team, bytes_per_thread]);
            body.flags(&[kernel.scratch.is_some()]);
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
        arguments: body.number()?,
        max_threads: body.number()?,
        helper_threads: body.number()?,
        threads_share_iterations: body.flag()?,
        shared_bytes: body.number()?,
        scratch: {
            let [zeroed_bytes, bytes_per_team, bytes_per_thread] = [body.number()?, body.number()?, body.number()?];
            body.flag()?.then_some(Scratch { zeroed_bytes, bytes_per_team, bytes_per_thread })
        },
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
            arguments: 2,
            max_threads: 3,
            helper_threads: 4,
            threads_share_iterations: true,
            shared_bytes: 5,
            scratch: Some(Scratch { zeroed_bytes: 6, bytes_per_team: 7, bytes_per_thread: 8 }),
        };
        let image = ModuleImage {
            file: "a.c".into(),
            kernels: vec![kernel, TargetKernel::default()],
            variables: vec![DeviceVariable { symbol: "x_1".into(), name: "x".into(), bytes: 1 << 33, is_link: true }],
            code: vec![DeviceCode { compute_capability: 70, ptx: "volta".into() }],
        };
        let bytes = image.encode();
        // SAFETY: a whole image starts there.
        let encoded = unsafe { EncodedImage::at(bytes.as_ptr()) };
        assert_eq!(encoded.code_for(90), Some(c"volta"));
        assert_eq!(ModuleImage::decode(encoded), Some(ModuleImage { code: Vec::new(), ..image }));
    }
}
