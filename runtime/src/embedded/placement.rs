//! Finds a region's arrays in the memory of a call, and readies that memory for its kernels.

use polygpu_abi::{Array, ArrayInfo, ArrayKind, Span};

use super::Decline;
use super::call::Call;
use super::storage::Backup;
use crate::failure::Result;
use crate::footprint::{self, EMPTY, WRITTEN, extent};
use crate::lane::Direction;
use crate::session::Session;

/// The memory that an array lies in.
#[derive(Clone, Copy)]
pub struct Home {
    window: usize,
    is_written: bool,
}

/// How to take back what kernels write to storages.
#[derive(Default)]
pub struct Undo {
    pub backups: Vec<Backup>,
    /// Some has no backup, since only a failure of the device can stop the kernels.
    pub is_partial: bool,
}

impl Call<'_> {
    /// All the subscripts of a dimension that stay inside their row, and inside the array's memory. A program's runtime
    /// must search for these.
    pub fn room(&self, array: &Array, info: &ArrayInfo, dimension: usize) -> Span {
        let (base, dimensions) = (array.base.addr(), footprint::dimensions(array, info));
        let stride = i128::from(dimensions[dimension].stride);
        let Some(window) = self.window_of(base, &(base..base)).filter(|_| stride > 0) else { return EMPTY };
        let memory = self.range(window);
        let (mut before, mut after) =
            ((base - memory.start) as i128, (memory.end - base) as i128 - i128::from(info.unit));
        for (_, other) in dimensions.iter().enumerate().filter(|&(own, it)| own != dimension && extent(it.accessed) > 0)
        {
            let [one, another] =
                [other.accessed.first, other.accessed.last].map(|end| i128::from(end) * i128::from(other.stride));
            (before, after) = (before.saturating_add(one.min(another)), after.saturating_sub(one.max(another)));
        }
        let (mut first, mut last) = (-before.div_euclid(stride), after.div_euclid(stride));
        if let Some(outer) = dimensions[..dimension].last() {
            (first, last) = (first.max(0), last.min(i128::from(outer.stride).abs() / stride - 1));
        }
        first.try_into().and_then(|first| Ok(Span { first, last: last.try_into()? })).unwrap_or(EMPTY)
    }

    /// None for an array that the device takes nothing of from the caller.
    pub fn home(&self, array: &Array, info: &ArrayInfo) -> Result<Option<Home>> {
        let Some(hull) = footprint::accessed_hull(array, info)?.filter(|_| info.kind == ArrayKind::Host) else {
            return Ok(None);
        };
        let is_written = !footprint::is_empty(footprint::dimensions(array, info), WRITTEN);
        let window = self.window_of(array.base.addr(), &hull);
        let window = window.filter(|&window| self.memories[window].is_writable() || !is_written);
        Ok(Some(Home { window: window.ok_or(Decline::OutsideArguments)?, is_written }))
    }

    pub fn is_on_device(&self, home: Home) -> bool {
        self.memories[home.window].device() == Some(self.device)
    }

    /// Has the session use the storages where they are. With `may_start_over`, a kernel can ask for the host code.
    pub fn lend_storages(
        &mut self,
        session: &mut Session,
        arrays: &[Array],
        homes: &[Option<Home>],
        may_start_over: bool,
    ) -> Result<Undo> {
        let mut undo = Undo::default();
        for (index, (array, &home)) in arrays.iter().zip(homes).enumerate() {
            let Some(Home { window, is_written }) = home else { continue };
            let Some(address) = self.memories[window].storage().and_then(|storage| storage.address()) else { continue };
            if !self.bring(window, Direction::ToDevice, is_written) {
                return Err(Decline::DeviceError.into());
            }
            session.use_in_place(index, address + (array.base.addr() - self.range(window).start) as u64);
            if let Some(storage) = self.memories[window].storage().filter(|_| is_written && may_start_over) {
                undo.backups.extend(storage.back_up()?);
            }
            undo.is_partial |= is_written && !may_start_over;
        }
        Ok(undo)
    }
}
