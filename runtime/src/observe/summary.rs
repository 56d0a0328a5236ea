//! The table of time by region.

use std::cmp::Reverse;
use std::sync::atomic::Ordering;
use std::time::Duration;

use serde_json::Value;

use super::readable;
use crate::region::Region;

const HEADINGS: [&str; 10] =
    ["device runs", "host runs", "total", "kernels", "copies", "set-up", "launches", "bytes in", "bytes out", "region"];

/// Each region comes with its statistics.
pub fn table(regions: &[(&Region, Value)], device: Option<&str>, simulates: bool) -> String {
    let nanoseconds = |region: &Region| region.observed.nanoseconds.each_ref().map(|it| it.load(Ordering::Relaxed));
    let mut regions: Vec<_> = regions.iter().collect();
    regions.sort_by_key(|(region, _)| Reverse(nanoseconds(region)[0]));
    let row = |(region, stats): &(&Region, Value)| {
        let time =
            |nanoseconds| if nanoseconds == 0 { "-".into() } else { readable(Duration::from_nanos(nanoseconds)) };
        let ([total, set_up, copies, kernels], count) =
            (nanoseconds(region).map(time), |name: &str| stats[name].to_string());
        let reason = stats["last_decline"].as_str().map(|reason| format!(" (last on the host: {reason})"));
        let place = format!("{}{}", region.place(), reason.unwrap_or_default()).replace(char::is_control, "?");
        let [offloaded, declined, launches, sent, fetched] =
            ["offloaded", "declined", "launches", "bytes_to_device", "bytes_to_host"].map(count);
        [offloaded, declined, total, kernels, copies, set_up, launches, sent, fetched, place]
    };
    let rows: Vec<[String; 10]> =
        [HEADINGS.map(String::from)].into_iter().chain(regions.into_iter().map(row)).collect();
    let widths: Vec<usize> =
        (0..HEADINGS.len()).map(|at| rows.iter().map(|row| row[at].len()).max().unwrap_or(0)).collect();
    let line = |[numbers @ .., place]: &[String; 10]| {
        let numbers: String = numbers.iter().zip(&widths).map(|(cell, &width)| format!("{cell:>width$}  ")).collect();
        format!("  {numbers}{place}\n")
    };
    let clock = match device {
        Some(_) if simulates => "simulator time, which says nothing about a GPU's".to_owned(),
        Some(name) => format!("wall time of the runs on {name}"),
        None => "no device was used".to_owned(),
    };
    format!("polygpu[{}] summary: {clock}\n{}", std::process::id(), rows.iter().map(line).collect::<String>())
}
