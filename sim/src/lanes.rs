//! One value for each lane of a warp, and the functions that instructions apply to all lanes at once.

use crate::hardware::WARP_SIZE;

/// Every register has 64 bits in each lane. Bits above its declared size are arbitrary, so readers drop them.
/// A predicate is bit 0.
pub type Lanes = [u64; WARP_SIZE];

/// One bit for each lane.
pub type Mask = u32;
pub const ALL_LANES: Mask = Mask::MAX;

#[inline]
pub fn lanes_of(mut mask: Mask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| first_lane(mask));
        mask &= mask.wrapping_sub(1);
        lane
    })
}

#[inline]
pub fn first_lane(mask: Mask) -> usize {
    mask.trailing_zeros() as usize % WARP_SIZE
}

#[inline]
pub fn mask_where(values: &Lanes, test: impl Fn(u64) -> bool) -> Mask {
    values.iter().enumerate().fold(0, |mask, (lane, &value)| mask | Mask::from(test(value)) << lane)
}

/// The lanes in which a predicate holds.
pub fn true_lanes(predicate: &Lanes) -> Mask {
    mask_where(predicate, |value| value & 1 != 0)
}

#[inline]
pub fn copy_lanes(destination: &mut Lanes, source: &Lanes, mask: Mask) {
    if mask == ALL_LANES {
        *destination = *source;
    } else {
        lanes_of(mask).for_each(|lane| destination[lane] = source[lane]);
    }
}

/// What an instruction computes in one lane from up to four sources.
pub struct LaneFunction {
    one_lane: Box<dyn Fn(u64, u64, u64, u64) -> u64 + Send>,
    all_lanes: Option<Box<dyn AllLanes>>,
}

/// With this many active lanes or fewer, computing only those is cheaper than vector code.
const FEW_LANES: u32 = 3;

impl LaneFunction {
    /// For rare or slow instructions, where a vector copy would only add code.
    pub fn scalar(function: impl Fn(u64, u64, u64, u64) -> u64 + Send + 'static) -> LaneFunction {
        LaneFunction { one_lane: Box::new(function), all_lanes: None }
    }

    /// For common instructions. The function also runs on what inactive lanes hold, so it must not panic.
    pub fn vector(function: impl Fn(u64, u64, u64) -> u64 + Copy + Send + 'static) -> LaneFunction {
        LaneFunction {
            one_lane: Box::new(move |a, b, c, _| function(a, b, c)),
            all_lanes: has_vector_unit().then(|| Box::new(function) as Box<dyn AllLanes>),
        }
    }

    #[inline]
    pub fn call(&self, a: u64, b: u64, c: u64, d: u64) -> u64 {
        (self.one_lane)(a, b, c, d)
    }

    /// Computes at least the lanes of `mask`.
    #[inline]
    pub fn apply(&self, [a, b, c, d]: [&Lanes; 4], mask: Mask, result: &mut Lanes) {
        match &self.all_lanes {
            // SAFETY: `all_lanes` is set only where `has_vector_unit` holds.
            Some(function) if mask == ALL_LANES || mask.count_ones() > FEW_LANES => unsafe {
                function.apply(a, b, c, result)
            },
            _ => lanes_of(mask).for_each(|lane| result[lane] = self.call(a[lane], b[lane], c[lane], d[lane])),
        }
    }
}

trait AllLanes: Send {
    /// # Safety
    ///
    /// `has_vector_unit` must hold.
    unsafe fn apply(&self, a: &Lanes, b: &Lanes, c: &Lanes, result: &mut Lanes);
}

impl<F: Fn(u64, u64, u64) -> u64 + Copy + Send> AllLanes for F {
    #[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma"))]
    unsafe fn apply(&self, a: &Lanes, b: &Lanes, c: &Lanes, result: &mut Lanes) {
        let function = *self;
        for lane in 0..WARP_SIZE {
            result[lane] = function(a[lane], b[lane], c[lane]);
        }
    }
}

fn has_vector_unit() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
    #[cfg(not(target_arch = "x86_64"))]
    true
}
