//! What the compiler knows about a region, as bytes without pointers.
//!
//! An encoded image needs no alignment. It holds a header, then the device code, then the description.
//!
//! Each family of GPUs has a plan of its own, and so an image of its own. These follow each other. A header is the length
//! of its image, the hash of that image's contents, and the length of the images that follow.

use std::ffi::CStr;
use std::hash::{DefaultHasher, Hasher};

use crate::MAX_RANK;
use crate::encoding::{Reader, Writer};
use crate::irregular::{IrregularInfo, Table};
use crate::verify::Store;

const HEADER_BYTES: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArrayKind {
    /// Host memory that the device works on.
    Host,
    /// Device memory with no host counterpart: a local of the source, expanded.
    Scratch,
    /// An invariant load that the host has made. It takes part only in the overlap check.
    Preloaded,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ArrayInfo {
    pub name: String,
    pub kind: ArrayKind,
    /// At least 1.
    pub rank: u32,
    /// The bytes of one element: a power of two. An access may cover several elements.
    pub unit: u32,
    /// The size of the widest access.
    pub align: u32,
    /// The source reads under conditions on data, so parts of the live-in box may be unreadable although the kernels
    /// could reach them: then the original code runs. Without this, the kernels never touch an unreadable part.
    pub conditional_reads: bool,
    /// The source reads every element of the live-in box, so it needs no probing.
    pub live_in_is_exact: bool,
    /// Kernels flag the elements that they write under conditions on data, in a zeroed mask of one byte for each.
    pub masked: bool,
    pub irregular: IrregularInfo,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelInfo {
    pub name: String,
    /// The line of the loop that it comes from.
    pub line: u32,
    pub block: [u32; 3],
    pub shared_bytes: u32,
    /// How many parameters follow the status pointer.
    pub arguments: u32,
    /// Whether it can write the status word.
    pub sets_status: bool,
}

/// The kernels of an image.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DeviceCode {
    /// For NVIDIA's devices of at least this compute capability.
    Ptx { compute_capability: u32, text: String },
    /// For AMD's devices of just this architecture.
    CodeObject { arch: String, bytes: Vec<u8> },
}

/// What decides which code a device can run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gpu<'a> {
    /// The compute capability.
    Nvidia(u32),
    /// The name of the architecture, such as `gfx942`.
    Amd(&'a str),
}

impl std::fmt::Display for Gpu<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Gpu::Nvidia(compute_capability) => write!(f, "sm_{compute_capability}"),
            Gpu::Amd(name) => f.write_str(name),
        }
    }
}

/// Joins the encoded images of the plans of one region or module.
pub fn chain_plans(images: impl DoubleEndedIterator<Item = Vec<u8>>) -> Vec<u8> {
    images.rfold(Vec::new(), |following, mut image| {
        image[HEADER_BYTES - 8..HEADER_BYTES].copy_from_slice(&(following.len() as u64).to_le_bytes());
        [image, following].concat()
    })
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RegionImage {
    pub file: String,
    pub line: u32,
    pub function: String,
    /// Its deepest nest has no parallel loop, so it stays on the host unless offloading is forced.
    pub mostly_sequential: bool,
    /// The user's flags let subnormal results vary, so it may be offloaded while the host flushes them to zero.
    pub allows_flush_to_zero: bool,
    pub arrays: Vec<ArrayInfo>,
    pub kernels: Vec<KernelInfo>,
    /// With any, the region is built to be [verified](crate::verify).
    pub verified_stores: Vec<Store>,
    pub code: Vec<DeviceCode>,
}

impl RegionImage {
    pub fn encode(&self) -> Vec<u8> {
        let mut body = Writer::after_code(&self.code);
        body.text(&self.file);
        body.number(self.line);
        body.text(&self.function);
        body.flags(&[self.mostly_sequential, self.allows_flush_to_zero]);
        body.list(&self.arrays, |body, array| {
            body.text(&array.name);
            body.numbers(&[array.kind as u32, array.rank, array.unit, array.align]);
            body.flags(&[array.conditional_reads, array.live_in_is_exact, array.masked]);
            let IrregularInfo { tables, windowed, is_gathered, is_scattered, is_slanted } = &array.irregular;
            body.list(tables, |body, table| {
                body.number(table.dimensions);
                body.long(table.offset as u64);
            });
            body.list(windowed, |body, &dimension| body.number(dimension));
            body.flags(&[*is_gathered, *is_scattered, *is_slanted]);
        });
        body.list(&self.kernels, |body, kernel| {
            body.text(&kernel.name);
            body.numbers(&kernel.block);
            body.numbers(&[kernel.line, kernel.shared_bytes, kernel.arguments]);
            body.flags(&[kernel.sets_status]);
        });
        body.list(&self.verified_stores, Store::write);
        body.finish()
    }
}

/// An encoded [`RegionImage`] or [`ModuleImage`](crate::openmp::ModuleImage), decoded only as far as it is asked.
#[derive(Clone, Copy, Debug)]
pub struct EncodedImage<'a> {
    /// Identifies the contents. An address does not, since a library may be unloaded and another take its place.
    pub hash: u64,
    /// With the plans that follow.
    bytes: &'a [u8],
    own_length: usize,
}

impl<'a> EncodedImage<'a> {
    /// # Safety
    ///
    /// `start` must point to a whole encoded image that lives for `'a`.
    pub unsafe fn at(start: *const u8) -> EncodedImage<'a> {
        // SAFETY: an image starts with this header, and is as long as the header says.
        unsafe {
            let [length, hash, following] = start.cast::<[u64; 3]>().read_unaligned().map(u64::from_le);
            let bytes = std::slice::from_raw_parts(start, (length + following) as usize);
            EncodedImage { hash, bytes, own_length: length as usize }
        }
    }

    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    fn body(&self) -> Reader<'a> {
        Reader(&self.bytes[HEADER_BYTES..self.own_length])
    }

    /// This image, and those of the plans that follow it.
    pub fn plans(self) -> impl Iterator<Item = EncodedImage<'a>> {
        std::iter::successors(Some(self), |plan| {
            let following = &plan.bytes[plan.own_length..];
            // SAFETY: all that follows an image is whole images.
            (!following.is_empty()).then(|| unsafe { EncodedImage::at(following.as_ptr()) })
        })
    }

    /// The plan that has code for `gpu`, and its number.
    pub fn plan_for(self, gpu: Gpu) -> Option<(usize, EncodedImage<'a>)> {
        self.plans().enumerate().find(|(_, plan)| match gpu {
            Gpu::Nvidia(compute_capability) => plan.ptx_for(compute_capability).is_some(),
            Gpu::Amd(name) => plan.code_object_for(name).is_some(),
        })
    }

    /// What this plan and the following ones were compiled for.
    pub fn architectures(self) -> Vec<String> {
        self.plans().flat_map(|plan| plan.code()).map(|(gpu, _)| gpu.to_string()).collect()
    }

    fn code(&self) -> impl Iterator<Item = (Gpu<'a>, &'a [u8])> + use<'a> {
        self.body().code().into_iter().flatten()
    }

    /// The size of the longest PTX text, found without reading any.
    pub fn code_bytes(&self) -> usize {
        self.code().filter(|(gpu, _)| matches!(gpu, Gpu::Nvidia(_))).map(|(_, ptx)| ptx.len()).max().unwrap_or(0)
    }

    /// The PTX for the newest architecture that a device of this compute capability can run.
    pub fn code_for(&self, compute_capability: u32) -> Option<&'a CStr> {
        CStr::from_bytes_with_nul(self.ptx_for(compute_capability)?).ok()
    }

    fn ptx_for(&self, compute_capability: u32) -> Option<&'a [u8]> {
        let usable = self.code().filter_map(|(gpu, text)| match gpu {
            Gpu::Nvidia(needed) if needed <= compute_capability => Some((needed, text)),
            _ => None,
        });
        Some(usable.max_by_key(|&(needed, _)| needed)?.1)
    }

    /// The code object for this architecture of AMD's. It is not aligned.
    pub fn code_object_for(&self, arch: &str) -> Option<&'a [u8]> {
        Some(self.code().find(|&(gpu, _)| gpu == Gpu::Amd(arch))?.1)
    }

    pub(crate) fn after_code(&self) -> Option<Reader<'a>> {
        let mut body = self.body();
        body.code().map(|_| body)
    }

    /// All but [`RegionImage::code`], which is left empty. `None` means that the image breaks this crate's rules.
    pub fn description(&self) -> Option<RegionImage> {
        let mut body = self.after_code()?;
        Some(RegionImage {
            file: body.text()?,
            line: body.number()?,
            function: body.text()?,
            mostly_sequential: body.flag()?,
            allows_flush_to_zero: body.flag()?,
            arrays: body.list(Reader::array)?,
            kernels: body.list(Reader::kernel)?,
            verified_stores: body.list(Store::read)?,
            code: Vec::new(),
        })
    }
}

impl Writer {
    pub fn after_code(code: &[DeviceCode]) -> Writer {
        let mut body = Writer(Vec::new());
        body.list(code, |body, code| match code {
            DeviceCode::Ptx { compute_capability, text } => {
                body.flags(&[false]);
                body.number(*compute_capability);
                // With its terminator, the driver can read the text in place.
                body.text(&format!("{text}\0"));
            }
            DeviceCode::CodeObject { arch, bytes } => {
                body.flags(&[true]);
                body.text(arch);
                body.bytes(bytes);
            }
        });
        body
    }

    pub fn finish(self) -> Vec<u8> {
        let mut hasher = DefaultHasher::new();
        hasher.write(&self.0);
        let length = (HEADER_BYTES + self.0.len()) as u64;
        [&length.to_le_bytes()[..], &hasher.finish().to_le_bytes(), &[0; 8], &self.0].concat()
    }
}

impl<'a> Reader<'a> {
    fn code(&mut self) -> Option<Vec<(Gpu<'a>, &'a [u8])>> {
        self.list(|body| {
            let gpu =
                if body.flag()? { Gpu::Amd(str::from_utf8(body.bytes()?).ok()?) } else { Gpu::Nvidia(body.number()?) };
            Some((gpu, body.bytes()?))
        })
    }

    fn array(&mut self) -> Option<ArrayInfo> {
        Some(ArrayInfo {
            name: self.text()?,
            kind: *[ArrayKind::Host, ArrayKind::Scratch, ArrayKind::Preloaded].get(self.number()? as usize)?,
            rank: self.number().filter(|&rank| (1..=MAX_RANK).contains(&(rank as usize)))?,
            unit: self.number().filter(|unit| unit.is_power_of_two())?,
            align: self.number().filter(|align| align.is_power_of_two())?,
            conditional_reads: self.flag()?,
            live_in_is_exact: self.flag()?,
            masked: self.flag()?,
            irregular: IrregularInfo {
                tables: self.list(|body| Some(Table { dimensions: body.number()?, offset: body.long()? as i64 }))?,
                windowed: self.list(Reader::number)?,
                is_gathered: self.flag()?,
                is_scattered: self.flag()?,
                is_slanted: self.flag()?,
            },
        })
    }

    fn kernel(&mut self) -> Option<KernelInfo> {
        Some(KernelInfo {
            name: self.text()?,
            block: [self.number()?, self.number()?, self.number()?],
            line: self.number()?,
            shared_bytes: self.number()?,
            arguments: self.number()?,
            sets_status: self.flag()?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn example() -> RegionImage {
        let array = ArrayInfo {
            name: "a".into(),
            kind: ArrayKind::Preloaded,
            rank: 2,
            unit: 4,
            align: 8,
            conditional_reads: true,
            live_in_is_exact: false,
            masked: true,
            irregular: IrregularInfo {
                tables: vec![Table { dimensions: 1, offset: -8 }],
                windowed: vec![1],
                is_scattered: true,
                ..IrregularInfo::default()
            },
        };
        let kernel = KernelInfo {
            name: "k".into(),
            line: 9,
            block: [32, 4, 2],
            shared_bytes: 64,
            arguments: 3,
            sets_status: true,
        };
        let store = Store {
            array: 0,
            line: 8,
            member: Some(2),
            bytes: 4,
            is_float: true,
            is_inexact: false,
            is_variable: true,
        };
        let code = |compute_capability, text: &str| DeviceCode::Ptx { compute_capability, text: text.into() };
        RegionImage {
            file: "größe.c".into(),
            line: 7,
            function: "f".into(),
            mostly_sequential: true,
            allows_flush_to_zero: false,
            arrays: vec![array],
            kernels: vec![kernel],
            verified_stores: vec![store],
            code: vec![code(90, "hopper"), code(70, "volta")],
        }
    }

    /// Looks at an image that lies at an odd address.
    fn with_encoded<T>(image: &RegionImage, look: impl FnOnce(EncodedImage) -> T) -> T {
        let bytes = [vec![0], image.encode()].concat();
        // SAFETY: a whole image starts there.
        look(unsafe { EncodedImage::at(bytes[1..].as_ptr()) })
    }

    #[test]
    fn the_description_survives_encoding() {
        let decoded = with_encoded(&example(), |encoded| encoded.description());
        assert_eq!(decoded, Some(RegionImage { code: Vec::new(), ..example() }));
    }

    #[test]
    fn a_device_gets_the_newest_code_that_it_can_run() {
        with_encoded(&example(), |encoded| {
            let chosen = [61, 70, 89, 120].map(|device| encoded.code_for(device));
            assert_eq!(chosen, [None, Some(c"volta"), Some(c"volta"), Some(c"hopper")]);
        });
    }

    #[test]
    fn a_device_gets_the_plan_that_has_its_code() {
        let for_amd = |line, arch: &str| {
            let code = vec![DeviceCode::CodeObject { arch: arch.into(), bytes: vec![0, line as u8] }];
            RegionImage { line, code, ..example() }
        };
        let bytes =
            chain_plans([example(), for_amd(1, "gfx942"), for_amd(2, "gfx1100")].iter().map(RegionImage::encode));
        // SAFETY: whole images start there.
        let first = unsafe { EncodedImage::at(bytes.as_ptr()) };
        let chosen = [Gpu::Nvidia(80), Gpu::Amd("gfx1100"), Gpu::Amd("gfx90a"), Gpu::Nvidia(61)]
            .map(|gpu| first.plan_for(gpu).map(|(number, plan)| (number, plan.description().unwrap().line)));
        assert_eq!(chosen, [Some((0, 7)), Some((2, 2)), None, None]);
        assert_eq!(first.plans().nth(1).unwrap().code_object_for("gfx942"), Some(&[0, 1][..]));
        assert_eq!(first.architectures(), ["sm_90", "sm_70", "gfx942", "gfx1100"]);
        assert_eq!(first.bytes(), bytes);
    }

    #[test]
    fn the_hash_covers_the_code() {
        let mut other = example();
        other.code[0] = DeviceCode::Ptx { compute_capability: 90, text: "Hopper".into() };
        assert_ne!(with_encoded(&example(), |encoded| encoded.hash), with_encoded(&other, |encoded| encoded.hash));
    }

    #[test]
    fn an_impossible_rank_is_refused() {
        let mut image = example();
        image.arrays[0].rank = MAX_RANK as u32 + 1;
        assert_eq!(with_encoded(&image, |encoded| encoded.description()), None);
    }
}
