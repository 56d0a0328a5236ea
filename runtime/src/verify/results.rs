//! What the device has made of one array, and how that differs from host memory.

use std::cell::LazyCell;
use std::slice;

use polygpu_abi::verify::Store;
use polygpu_abi::{Array, RegionImage};

use crate::footprint::dimensions;

pub struct Results {
    /// Among the image's arrays.
    pub index: usize,
    pub array: Array,
    /// Its rows lie at equal distances in one piece of memory.
    pub is_flat: bool,
    /// What host memory would hold after the copy back, laid out as the written box is on the device.
    pub bytes: Vec<u8>,
    /// The parts that are compared, in the order of their subscripts: a host address, an offset in `bytes`, a length.
    pub runs: Vec<(*const u8, usize, usize)>,
}

/// An element whose bytes differ.
struct Element<'a> {
    subscripts: Vec<i64>,
    /// Those that may have written it. Never empty.
    stores: Vec<&'a Store>,
    on_device: &'a [u8],
    on_host: &'a [u8],
}

fn float(bytes: &[u8]) -> f64 {
    match bytes.as_array() {
        Some(&narrow) => f32::from_ne_bytes(narrow).into(),
        None => bytes.as_array().map_or(f64::NAN, |&wide| f64::from_ne_bytes(wide)),
    }
}

impl Results {
    pub fn elements(&self, image: &RegionImage) -> u64 {
        self.runs.iter().map(|&(.., length)| length as u64).sum::<u64>() / u64::from(image.arrays[self.index].unit)
    }

    /// Gives how many elements agree only within the tolerance, or describes the first that does not.
    ///
    /// # Safety
    ///
    /// The runs must still be readable.
    pub unsafe fn compare(&self, image: &RegionImage, tolerance: Option<f64>) -> Result<u64, String> {
        let (unit, mut tolerated) = (image.arrays[self.index].unit as usize, 0);
        let typical = LazyCell::new(|| self.typical_magnitude(image));
        for &(address, start, length) in &self.runs {
            // SAFETY: the caller's promise.
            let (host, device) = (unsafe { slice::from_raw_parts(address, length) }, &self.bytes[start..][..length]);
            let mut next = if host == device { length } else { 0 };
            while let Some(differing) = (next..length).find(|&at| host[at] != device[at]) {
                let (mut subscripts, at) = (self.subscripts(image, start + differing), differing / unit * unit);
                let stores = self.stores_at(image, &subscripts);
                // A store may cover several units, of which this need not be the first.
                let (bytes, last) = (stores[0].bytes as usize, subscripts.len() - 1);
                let first = stores[0].member.map_or(0, i64::from);
                let before = (subscripts[last] - first).rem_euclid((bytes / unit).max(1) as i64) as usize;
                let at = at - at.min(before * unit);
                subscripts[last] -= before as i64;
                next = length.min(at + bytes.max(unit));
                let element = Element { subscripts, stores, on_device: &device[at..next], on_host: &host[at..next] };
                let allowed = element.tolerance(image, tolerance);
                let [one, other] = [element.on_device, element.on_host].map(float);
                if element.stores[0].is_float && one.is_nan() && other.is_nan() {
                    continue;
                }
                // Where terms cancel, the error is in proportion to the terms and not to their sum.
                let is_close = |allowed| (one - other).abs() / one.abs().max(other.abs()).max(*typical) <= allowed;
                if !allowed.is_some_and(|allowed| one == other || is_close(allowed)) {
                    return Err(self.describe(image, &element, allowed));
                }
                tolerated += 1;
            }
        }
        Ok(tolerated)
    }

    fn stores<'a>(&self, image: &'a RegionImage) -> impl Iterator<Item = &'a Store> + use<'a> {
        let index = self.index as u32;
        image.verified_stores.iter().filter(move |store| store.array == index)
    }

    fn stores_at<'a>(&self, image: &'a RegionImage, subscripts: &[i64]) -> Vec<&'a Store> {
        let (unit, last) = (image.arrays[self.index].unit, subscripts[subscripts.len() - 1]);
        let covers = |store: &&Store| {
            store
                .member
                .is_none_or(|first| (0..(store.bytes / unit).max(1).into()).contains(&(last - i64::from(first))))
        };
        let stores: Vec<&Store> = self.stores(image).filter(covers).collect();
        if stores.is_empty() { self.stores(image).collect() } else { stores }
    }

    fn subscripts(&self, image: &RegionImage, offset: usize) -> Vec<i64> {
        let mut rest = offset as i64;
        let subscript = |dimension: &polygpu_abi::Dimension| {
            // Only a dimension with one subscript can have a pitch that does not order the elements.
            let steps = if dimension.written.last > dimension.written.first { rest / dimension.pitch } else { 0 };
            rest -= steps * dimension.pitch;
            dimension.written.first + steps
        };
        dimensions(&self.array, &image.arrays[self.index]).iter().map(subscript).collect()
    }

    /// The median magnitude of the array's results, or 0 unless they are floats of one type.
    fn typical_magnitude(&self, image: &RegionImage) -> f64 {
        let unit = image.arrays[self.index].unit;
        if !self.stores(image).all(|store| store.is_float && store.bytes == unit) {
            return 0.0;
        }
        let elements =
            self.runs.iter().flat_map(|&(_, start, length)| self.bytes[start..][..length].chunks(unit as usize));
        let mut magnitudes: Vec<f64> = elements.map(|bytes| float(bytes).abs()).filter(|it| it.is_finite()).collect();
        let middle = magnitudes.len() / 2;
        if magnitudes.is_empty() { 0.0 } else { *magnitudes.select_nth_unstable_by(middle, f64::total_cmp).1 }
    }

    fn describe(&self, image: &RegionImage, element: &Element, allowed: Option<f64>) -> String {
        let (info, store) = (&image.arrays[self.index], element.stores[0]);
        let subscripts: String = element.subscripts.iter().map(|subscript| format!("[{subscript}]")).collect();
        let mut text = format!("`{}{}`", info.name, if store.is_variable { "" } else { &subscripts });
        let strides = dimensions(&self.array, info).iter().map(|dimension| dimension.stride);
        let offset =
            strides.zip(&element.subscripts).fold(0i64, |sum, (by, &it)| sum.wrapping_add(by.wrapping_mul(it)));
        if info.rank > 1 && store.member.is_none() && self.is_flat {
            text += &format!(" (element {})", offset / i64::from(store.bytes));
        }
        let [on_device, on_host] = [element.on_device, element.on_host].map(|bytes| value(bytes, store.is_float));
        let mut lines: Vec<String> = element.stores.iter().map(|store| store.line.to_string()).collect();
        lines.dedup();
        let remark = match allowed {
            Some(allowed) => format!("; the relative tolerance is {allowed:.1e} (POLYGPU_VERIFY_TOLERANCE)"),
            None if element.is_inexact(image) => {
                "; it depends on floating-point results that may round otherwise".into()
            }
            None => String::new(),
        };
        format!(
            "{text} is {on_device} on the device and {on_host} on the host; line {} writes it{remark}",
            lines.join(" or ")
        )
    }
}

impl Element<'_> {
    fn is_inexact(&self, image: &RegionImage) -> bool {
        image.allows_flush_to_zero || self.stores.iter().any(|store| store.is_inexact)
    }

    /// By default, half of the type's digits must agree.
    fn tolerance(&self, image: &RegionImage, given: Option<f64>) -> Option<f64> {
        let epsilon = if self.stores[0].bytes == 4 { f32::EPSILON.into() } else { f64::EPSILON };
        (self.stores[0].is_float && self.is_inexact(image)).then(|| given.unwrap_or(epsilon.sqrt()))
    }
}

/// The IR does not know whether an integer has a sign.
fn value(bytes: &[u8], is_float: bool) -> String {
    let unsigned = bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte));
    let unused = 64 - 8 * bytes.len();
    match (unsigned << unused) as i64 >> unused {
        _ if is_float && bytes.len() == 4 => format!("{:?}", float(bytes) as f32),
        _ if is_float => format!("{:?}", float(bytes)),
        signed @ ..0 => format!("{signed} ({unsigned} if unsigned)"),
        signed => signed.to_string(),
    }
}
