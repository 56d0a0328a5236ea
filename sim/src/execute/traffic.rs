//! What one warp's access costs the memory system. Accesses are aligned, so none straddles a sector or a row of banks.

use crate::hardware::{SECTOR_BYTES, WARP_SIZE};
use crate::lanes::{ALL_LANES, Lanes, Mask, lanes_of};

const BANK_BYTES: usize = 4;
const BANKS: usize = 32;

/// Sorts the values of the lanes in `mask`, divided by `1 << shift`, and visits each distinct one.
fn each_distinct(addresses: &Lanes, mask: Mask, shift: u32, mut visit: impl FnMut(u64)) {
    let (mut values, mut count) = ([0; WARP_SIZE], 0);
    for value in lanes_of(mask).map(|lane| addresses[lane] >> shift) {
        // An insertion sort, since the lanes are nearly always in order already.
        let place = values[..count].iter().rposition(|&other| other <= value).map_or(0, |before| before + 1);
        if place == 0 || values[place - 1] != value {
            values.copy_within(place..count, place + 1);
            values[place] = value;
            count += 1;
            visit(value);
        }
    }
}

pub fn sector_bytes(addresses: &Lanes, mask: Mask) -> u64 {
    let (mut sectors, mut previous, mut ascending) = (0, 0, true);
    for sector in lanes_of(mask).map(|lane| addresses[lane] / SECTOR_BYTES) {
        sectors += u64::from(sector != previous);
        ascending &= sector >= previous;
        previous = sector;
    }
    if !ascending {
        sectors = 0;
        each_distinct(addresses, mask, SECTOR_BYTES.ilog2(), |_| sectors += 1);
    }
    sectors * SECTOR_BYTES
}

/// Shared memory serves 128 bytes a pass, so 8-byte accesses go by half warps and 16-byte ones by quarter warps.
/// Each such part needs as many passes as its busiest bank has distinct words.
pub fn bank_conflicts(addresses: &Lanes, mask: Mask, size: usize) -> u64 {
    let shift = size.max(BANK_BYTES).ilog2();
    let part_lanes = (BANKS * BANK_BYTES) >> shift;
    let column = |unit: u64| unit as usize & (part_lanes - 1) & (BANKS - 1);
    let mut conflicts = 0;
    for first in (0..WARP_SIZE).step_by(part_lanes) {
        let part = mask & ALL_LANES >> (WARP_SIZE - part_lanes) << first;
        let (mut occupants, mut clashes) = ([0u32; BANKS], false);
        for unit in lanes_of(part).map(|lane| addresses[lane] >> shift) {
            let before = std::mem::replace(&mut occupants[column(unit)], unit as u32);
            clashes |= before != 0 && before != unit as u32;
        }
        if clashes {
            let mut passes = [0u8; BANKS];
            each_distinct(addresses, part, shift, |unit| passes[column(unit)] += 1);
            conflicts += u64::from(passes.into_iter().fold(1, u8::max) - 1);
        }
    }
    conflicts
}
