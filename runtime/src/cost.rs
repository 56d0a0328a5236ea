//! The choice between host and device.
//!
//! A run that would be faster on the device first pays off one-time costs with the gain that it forgoes: its region's
//! compilation, then the driver's start-up. So a short program never loads the driver, and a long one loses at most
//! what those cost.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use polygpu_abi::{Array, ArrayInfo, ArrayKind, Estimate};
use polygpu_arch::Costs;

use crate::failure::{Reason, Result};
use crate::footprint::{self, LIVE_IN, WRITTEN};

/// What is assumed until a device has been opened, and for all that does not depend on the device.
const COSTS: Costs = Costs::H100;

/// The host finishes this much work before a device could return the smallest result.
pub const MIN_WORK: f64 = (COSTS.run + COSTS.launch + COSTS.copy) * COSTS.host_rate;

/// Both times are rough, and a wrong "device" makes a program slower than it was, so the device must win clearly.
pub const MARGIN: f64 = 2.0;

/// After a failed attempt, this many times its host time is owed, which bounds the share of time that is wasted.
const FAILURE_PENALTY: f64 = 16.0;

/// Following, checking and probing one row pointer. Assumed.
const ROW_SECONDS: f64 = 200e-9;

/// The rounds that are lost before all windows are found, as in a sparse product: its rows, and then its columns.
const LOST_ROUNDS: f64 = 2.0;

/// Those of the device that has been opened.
pub static DEVICE_COSTS: OnceLock<Costs> = OnceLock::new();

static START_UP: Debt = Debt::new(COSTS.start_up);

/// Nanoseconds of gain that must be forgone before the device is used.
pub struct Debt(AtomicU64);

const fn nanoseconds(seconds: f64) -> u64 {
    (seconds * 1e9) as u64
}

impl Debt {
    const fn new(seconds: f64) -> Debt {
        Debt(AtomicU64::new(nanoseconds(seconds)))
    }

    pub fn for_compiling(ptx_bytes: usize) -> Debt {
        Debt::new(COSTS.module + ptx_bytes as f64 / COSTS.compile_rate)
    }

    /// Gives what is left of the payment, or `None` while a debt remains.
    fn pay(&self, payment: u64) -> Option<u64> {
        let reduce = |debt: u64| (debt > 0).then(|| debt.saturating_sub(payment));
        payment.checked_sub(self.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, reduce).unwrap_or(0))
    }

    /// What has been paid on `other` need not be paid again.
    pub fn take_over(&self, other: &Debt) {
        self.0.fetch_min(other.0.load(Ordering::Relaxed), Ordering::Relaxed);
    }

    /// The seconds that are owed on this and on the driver's start-up.
    pub fn with_start_up(&self) -> f64 {
        [self, &START_UP].iter().map(|debt| debt.0.load(Ordering::Relaxed) as f64 / 1e9).sum()
    }

    pub fn charge_failure(&self, forecast: &Forecast) {
        let penalty = nanoseconds(FAILURE_PENALTY * forecast.host_seconds);
        self.0.fetch_max(penalty, Ordering::Relaxed);
    }
}

/// The expected times of one run, with a started driver and compiled kernels.
pub struct Forecast {
    pub work: f64,
    pub host_seconds: f64,
    pub device_seconds: f64,
    /// A part of the device's.
    pub copy_seconds: f64,
    launches: f64,
}

impl Forecast {
    pub fn of(arrays: &[Array], infos: &[ArrayInfo], estimates: &[Estimate]) -> Forecast {
        let work: f64 = estimates.iter().map(|estimate| estimate.work).sum();
        let copies: f64 = arrays.iter().zip(infos).map(|(array, info)| copy_seconds(array, info)).sum();
        let kernels: f64 =
            estimates.iter().map(|estimate| kernel_seconds(estimate, DEVICE_COSTS.get().unwrap_or(&COSTS))).sum();
        let mut device_seconds = COSTS.run + copies + kernels;
        if infos.iter().any(|info| !info.irregular.windowed.is_empty()) {
            // A lost round usually ends after one launch of each kernel.
            let first = |estimate| kernel_seconds(estimate, &COSTS) / estimate.launches.max(1.0);
            device_seconds += LOST_ROUNDS * (COSTS.run + COSTS.copy + estimates.iter().map(first).sum::<f64>());
        }
        let launches = estimates.iter().map(|estimate| estimate.launches).sum();
        Forecast { launches, work, host_seconds: work / COSTS.host_rate, device_seconds, copy_seconds: copies }
    }

    /// Declines a run that the host would finish first.
    pub fn favourable(arrays: &[Array], infos: &[ArrayInfo], estimates: &[Estimate]) -> Result<Forecast> {
        match Forecast::of(arrays, infos, estimates) {
            forecast if forecast.work < MIN_WORK => Err(Reason::TooSmall.into()),
            forecast if MARGIN * forecast.device_seconds < forecast.host_seconds => Ok(forecast),
            _ => Err(Reason::Slower.into()),
        }
    }

    /// The operations of one thread with which its launches alone would take away the gain.
    pub fn patience(&self, estimates: &[Estimate]) -> i64 {
        let launches = estimates.iter().map(|estimate| estimate.launches).fold(1.0, f64::max);
        (self.host_seconds / launches * COSTS.thread_rate) as i64
    }

    /// Whether a run has lost time because its loop ended far sooner than was guessed, after so many launches.
    pub fn was_too_hopeful(&self, launches: f64) -> bool {
        let gain_of_rounds = self.host_seconds - (self.device_seconds - self.copy_seconds);
        gain_of_rounds * launches / self.launches < self.copy_seconds
    }

    /// Spends this run's gain on what is owed, and declines unless that clears it.
    pub fn settle(&self, region_debt: &Debt) -> Result<()> {
        let gain = nanoseconds(self.host_seconds - self.device_seconds);
        region_debt.pay(gain).and_then(|rest| START_UP.pay(rest)).map(drop).ok_or(Reason::NotYetWorthIt.into())
    }
}

fn kernel_seconds(estimate: &Estimate, costs: &Costs) -> f64 {
    let rate = (estimate.threads.max(1.0) * costs.thread_rate).min(costs.device_rate);
    estimate.launches * costs.launch + estimate.work / rate
}

fn copy_seconds(array: &Array, info: &ArrayInfo) -> f64 {
    if info.kind != ArrayKind::Host {
        return 0.0;
    }
    let seconds = |select: footprint::Select, bytes_each: u32| {
        let extents = footprint::dimensions(array, info).iter().map(|each| footprint::extent(select(each)) as f64);
        let bytes = extents.product::<f64>() * f64::from(bytes_each);
        if bytes > 0.0 { COSTS.copy + bytes / COSTS.bus_rate } else { 0.0 }
    };
    let tables = &array.dimensions[..info.irregular.table_dimensions()];
    let rows = tables.iter().map(|each| footprint::extent(each.accessed) as f64).reduce(|all, more| all * more);
    seconds(LIVE_IN, info.unit)
        + seconds(WRITTEN, info.unit + u32::from(info.masked))
        + rows.unwrap_or(0.0) * ROW_SECONDS
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_loop_that_ends_before_its_copies_are_paid_for_is_regretted() {
        // A thousand rounds of ten launches gain a millisecond each, and the copies take five.
        let forecast =
            Forecast { work: 0.0, host_seconds: 1.1, device_seconds: 0.105, copy_seconds: 0.005, launches: 10_000.0 };
        assert!(forecast.was_too_hopeful(40.0));
        assert!(!forecast.was_too_hopeful(60.0));
    }
}
