//! Asks the kernel whether host memory can be read or written, without changing it and without signal handlers.

use std::io;
use std::ops::Range;
use std::ptr;

use crate::footprint::Footprint;

pub fn page_bytes() -> usize {
    // SAFETY: it has no preconditions.
    unsafe { libc::getauxval(libc::AT_PAGESZ) as usize }
}

/// Looks only at pages that hold one of its bytes.
pub fn is_readable(footprint: &Footprint) -> bool {
    let page_bytes = page_bytes();
    footprint.all_page_runs(page_bytes, &mut |range| is_range_readable(range, page_bytes))
}

/// Probes many short ranges, of which neighbours often share a page.
#[derive(Default)]
pub struct Pages {
    last_readable: Option<usize>,
}

impl Pages {
    /// The part of `range` before its first unreadable page.
    pub fn readable_prefix(&mut self, range: Range<usize>) -> Range<usize> {
        let page_bytes = page_bytes();
        for page in (range.start - range.start % page_bytes..range.end).step_by(page_bytes) {
            if self.last_readable != Some(page) && !is_page_readable(page) {
                return range.start..page.max(range.start);
            }
            self.last_readable = Some(page);
        }
        range
    }
}

fn is_range_readable(range: Range<usize>, page_bytes: usize) -> bool {
    let pages = range.start - range.start % page_bytes..range.end;
    // One call vouches for many pages. Its refusal proves nothing: old kernels and device mappings get one too.
    // SAFETY: it maps pages as reading them would, and changes nothing else.
    let populate =
        || unsafe { libc::madvise(ptr::without_provenance_mut(pages.start), pages.len(), libc::MADV_POPULATE_READ) };
    (pages.len() > 4 * page_bytes && populate() == 0) || pages.step_by(page_bytes).all(is_page_readable)
}

/// Has the kernel compare the page's first word, for a futex operation that wakes and moves nobody.
/// It reads as the program would, needs no file descriptor, and every sandbox allows it.
fn is_page_readable(page: usize) -> bool {
    let operation = libc::FUTEX_CMP_REQUEUE | libc::FUTEX_PRIVATE_FLAG;
    let (woken, moved, expected) = (0usize, 0usize, 0usize);
    // SAFETY: the kernel checks the address, and only reads.
    let result = unsafe { libc::syscall(libc::SYS_futex, page, operation, woken, moved, page, expected) };
    result >= 0 || io::Error::last_os_error().raw_os_error() == Some(libc::EAGAIN)
}

/// Has the kernel set no bits in the word around `address`, atomically, for a futex operation.
pub fn is_read_only(address: usize) -> bool {
    let (operation, woken, nobody) = (libc::FUTEX_WAKE_OP | libc::FUTEX_PRIVATE_FLAG, 0usize, 0u32);
    let (word, change) = (address - address % 4, libc::FUTEX_OP(libc::FUTEX_OP_OR, 0, libc::FUTEX_OP_CMP_EQ, -1));
    // SAFETY: the kernel checks the address, and the word keeps its value.
    let result = unsafe { libc::syscall(libc::SYS_futex, &raw const nobody, operation, woken, woken, word, change) };
    result < 0 && io::Error::last_os_error().raw_os_error() == Some(libc::EFAULT)
}
