//! The rounds of a session whose arrays have windows. [`polygpu_abi::irregular`] describes them.

use polygpu_abi::irregular::OTHER_STATUS;
use polygpu_abi::{Array, ArrayInfo, Estimate, MAX_RANK, Span};

use super::Session;
use crate::block::Strip;
use crate::cost::Forecast;
use crate::failure::Result;
use crate::footprint::{self, WRITTEN};
use crate::lane::Direction;
use crate::rows::{self, Rows};
use crate::transfer;
use crate::windows::Windows;

/// Two words for each dimension.
const RECORD_BYTES: usize = 2 * MAX_RANK * size_of::<i64>();

pub struct Search {
    windows: Windows,
    /// Those of this round.
    current: Vec<Span>,
    /// `None` when offloading is forced.
    estimates: Option<Vec<Estimate>>,
    patience: i64,
    /// The offset of the last launch's status word.
    status: u64,
    /// The launches of this round that could miss.
    guarded_launches: u64,
    /// The status is to be read before the next launch.
    is_due: bool,
    /// The status is known to be set, so the rest of this round is not launched.
    is_lost: bool,
}

impl Search {
    pub fn new(windows: Windows, estimates: &[Estimate], forecast: Option<&Forecast>) -> Search {
        let patience = forecast.map_or(i64::MAX, |forecast| forecast.patience(estimates));
        let estimates = forecast.map(|_| estimates.to_vec());
        Search {
            windows,
            current: Vec::new(),
            estimates,
            patience,
            status: 0,
            guarded_launches: 0,
            is_due: false,
            is_lost: false,
        }
    }
}

impl Session {
    /// Before `copy_in`, which then chooses the windows.
    pub fn search_for(&mut self, search: Option<Search>) {
        self.search = search;
    }

    /// Gives `arrays` the boxes, bases and strides of the next round.
    pub(super) fn find_elements(&mut self, arrays: &mut [Array]) -> Result<Vec<Option<Rows>>> {
        let infos = &self.region.image.arrays;
        let Some(search) = &mut self.search else { return rows::find(arrays, &[], infos) };
        let (windows, estimates) = (&search.windows, search.estimates.as_ref().filter(|_| !self.arrays.is_empty()));
        let check_gain =
            |arrays: &[Array]| estimates.map_or(Ok(()), |it| Forecast::favourable(arrays, infos, it).map(drop));
        let needed = windows.needed();
        check_gain(&needed).inspect_err(|_| _ = windows.remember(&needed))?;
        arrays.copy_from_slice(&windows.fit()?);
        // A guess knows nothing of costs and rows.
        let rows = check_gain(arrays).and_then(|()| rows::find(arrays, windows.given(), infos)).or_else(|_| {
            arrays.copy_from_slice(&needed);
            rows::find(arrays, windows.given(), infos)
        })?;
        search.current = windows.remember(arrays);
        (search.guarded_launches, search.is_due, search.is_lost) = (0, false, false);
        Ok(rows)
    }

    /// Gives `array` its place of the last round if that still holds the same values, and frees that place otherwise.
    pub(super) fn keep_or_free(&mut self, index: usize, array: &mut Array, rows: &Option<Rows>) -> bool {
        let Some(last) = self.arrays.get(index) else { return false };
        let dimensions = footprint::dimensions(array, &self.region.image.arrays[index]);
        let has_same_box = dimensions.iter().zip(&last.dimensions).all(|(new, old)| new.accessed == old.accessed);
        if has_same_box && footprint::is_empty(dimensions, WRITTEN) && *rows == self.rows[index] {
            *array = *last;
            return true;
        }
        self.late_uploads.retain(|late| late.array != index);
        let device = self.lane.device;
        let own = self.buffers.extract_if(.., |(array, _)| *array == index);
        own.for_each(|(_, buffer)| device.pool.give_back(&device.driver, buffer));
        false
    }

    /// Gives an array what its kernels need to test subscripts.
    pub(super) fn prepare_window(&mut self, index: usize, array: &mut Array, rows: Option<&Rows>) -> Result<()> {
        let info: &ArrayInfo = &self.region.image.arrays[index];
        let Some(search) = self.search.as_ref().filter(|_| !info.irregular.windowed.is_empty()) else { return Ok(()) };
        array.irregular.patience = search.patience;
        array.irregular.misses = self.allocate(index, RECORD_BYTES)?;
        self.lane.zero(array.irregular.misses, RECORD_BYTES)?;
        let Some((rows, dimension)) = rows.zip(info.irregular.ragged_dimension()) else { return Ok(()) };
        let mut lengths = rows.lengths(array.dimensions[dimension].accessed);
        let bytes = size_of_val(&lengths[..]);
        array.irregular.row_lengths = self.allocate(index, bytes)?;
        let strip = Strip::single(lengths.as_mut_ptr().cast(), array.irregular.row_lengths, bytes);
        // SAFETY: the lengths live until the lane has been waited for.
        let copied = unsafe { transfer::copy_strip(&mut self.lane, Direction::ToDevice, strip) };
        self.lane.wait().and(copied)
    }

    /// For one who has found the status set. Gives whether there may be another round.
    pub(super) fn lose_round(&mut self) -> bool {
        self.search.as_mut().map(|search| (search.is_lost, search.is_due) = (true, false)).is_some()
    }

    /// The status pointer for a launch with these arguments, or `None` if its results would be thrown away.
    pub(super) fn next_status(&mut self, arguments: &[u64]) -> Result<Option<u64>> {
        let Some(search) = &mut self.search else { return Ok(Some(self.lane.status)) };
        if std::mem::take(&mut search.is_due) {
            self.launches.flush(&self.lane)?;
            search.is_lost = self.lane.status_is_set()?;
        }
        if search.is_lost {
            return Ok(None);
        }
        let can_miss = |array: &Array| array.irregular.misses != 0 && arguments.contains(&array.irregular.misses);
        if self.arrays.iter().any(can_miss) {
            // Most misses come in the first launches, and looking after 1, 2, 4, ... of them costs next to nothing.
            search.guarded_launches += 1;
            search.is_due = search.guarded_launches.is_power_of_two();
        }
        search.status ^= OTHER_STATUS;
        Ok(Some(self.lane.status + search.status))
    }

    /// Waits for the kernels. If a subscript has missed, starts a new round with wider windows, and gives its arrays.
    ///
    /// # Safety
    ///
    /// As for `copy_in`.
    pub unsafe fn again(&mut self) -> Result<Option<Vec<Array>>> {
        self.launches.flush(&self.lane)?;
        let Some(search) = &mut self.search else { return Ok(None) };
        if !search.is_lost && !self.lane.status_is_set()? {
            self.must_read_status = false;
            return Ok(None);
        }
        for (index, array) in self.arrays.iter().enumerate().filter(|(_, array)| array.irregular.misses != 0) {
            self.lane.fetch(index * RECORD_BYTES, array.irregular.misses, RECORD_BYTES)?;
        }
        self.lane.wait()?;
        let words = self.lane.staging().as_chunks().0;
        let record = |array: usize, dimension: usize| {
            [0, 1].map(|side| i64::from_le_bytes(words[2 * (array * MAX_RANK + dimension) + side]))
        };
        search.windows.widen(&search.current, record)?;
        let mut arrays = self.arrays.clone();
        // SAFETY: the caller's promise. The arrays are replaced by ones that have been checked.
        unsafe { self.copy_in(&mut arrays) }?;
        Ok(Some(arrays))
    }
}
