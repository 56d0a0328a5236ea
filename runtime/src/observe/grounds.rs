//! The numbers and the names behind a decision. They are worked out again here, so that deciding need not keep them.

use std::time::Duration;

use polygpu_abi::{Array, ArrayInfo, Estimate};

use super::readable;
use crate::cost::{self, Forecast};
use crate::failure::Reason;
use crate::footprint;
use crate::region::Region;

fn seconds(seconds: f64) -> String {
    Duration::try_from_secs_f64(seconds).map_or("for ever".to_owned(), readable)
}

/// What the cost model expects of a run.
pub fn forecast(region: &Region, arrays: &[Array], estimates: &[Estimate]) -> String {
    let forecast = Forecast::of(arrays, &region.image.arrays, estimates);
    format!(
        "the cost model estimates {:.0} operations, {} on the host and {} on a GPU, of which {} for copies",
        forecast.work,
        seconds(forecast.host_seconds),
        seconds(forecast.device_seconds),
        seconds(forecast.copy_seconds),
    )
}

/// What there is to add to the reason for which a run stays on the host.
pub fn of_refusal(region: &Region, reason: Reason, arrays: &[Array], estimates: &[Estimate]) -> String {
    let forecast = || forecast(region, arrays, estimates);
    match reason {
        Reason::TooSmall => format!("{}; no run of fewer than {:.0} operations can gain", forecast(), cost::MIN_WORK),
        Reason::Slower => format!("{}; the GPU must be {} times as fast", forecast(), cost::MARGIN),
        Reason::NotYetWorthIt => format!("{}; {} are still owed", forecast(), seconds(region.debt.with_start_up())),
        Reason::Overlap | Reason::Misaligned | Reason::AddressRange => culprits(reason, arrays, &region.image.arrays),
        _ => String::new(),
    }
}

/// The one array, or else the two, that fail the check by themselves.
fn culprits(reason: Reason, arrays: &[Array], infos: &[ArrayInfo]) -> String {
    let fail = |chosen: &[usize]| {
        let (arrays, infos): (Vec<_>, Vec<_>) = chosen.iter().map(|&it| (arrays[it], infos[it].clone())).unzip();
        footprint::check(&arrays, &infos).is_err_and(|failure| failure.reason() == reason)
    };
    let describe = |index: usize| match footprint::accessed_hull(&arrays[index], &infos[index]) {
        Ok(Some(bytes)) => format!("`{}` ({} bytes at {:#x})", infos[index].name, bytes.len(), bytes.start),
        _ => format!("`{}`", infos[index].name),
    };
    let mut pairs = (0..arrays.len()).flat_map(|second| (0..second).map(move |first| [first, second]));
    match (0..arrays.len()).find(|&only| fail(&[only])) {
        Some(only) if reason == Reason::Overlap => format!("the rows of {} overlap each other", describe(only)),
        Some(only) => format!("it is {}", describe(only)),
        None => pairs.find(|pair| fail(pair)).map(|pair| pair.map(describe).join(" overlaps ")).unwrap_or_default(),
    }
}
