//! Makes the copies of the runtime in one process act as one, as [`polygpu_abi::copies`] describes.

use std::ffi::{CStr, CString, c_int, c_void};
use std::sync::atomic::{AtomicPtr, Ordering};
use std::{iter, ptr, slice};

use polygpu_abi::Runtime;
use polygpu_abi::copies::NOTE_NAME;

use crate::RUNTIME;
use crate::caller::undisturbed;
use crate::openmp::exports::{FUNCTIONS, Functions};

#[repr(C)]
pub struct Entries {
    table: &'static Runtime,
    pub openmp: &'static Functions,
}

// SAFETY: the name is ours alone.
#[unsafe(export_name = "__polygpu_entries")]
static OWN: Entries = Entries { table: &RUNTIME, openmp: &FUNCTIONS };

static FIRST: AtomicPtr<Entries> = AtomicPtr::new(ptr::null_mut());

/// The copy that does the work of all.
pub fn first() -> &'static Entries {
    // SAFETY: it is null, or points into a library that is never unloaded.
    unsafe { FIRST.load(Ordering::Acquire).as_ref() }.unwrap_or_else(choose)
}

/// Libraries join the end of the loader's list, and the chosen one never leaves it. So all copies choose the same.
#[cold]
fn choose() -> &'static Entries {
    let chosen = undisturbed(|| {
        let mut failed = None;
        loop {
            let Some(copy) = loaded_copies().into_iter().find(|copy| Some(copy.entries) != failed) else {
                break ptr::from_ref(&OWN);
            };
            if copy.keep_loaded() || ptr::eq(copy.entries, &OWN) {
                break copy.entries;
            }
            // Another thread has just unloaded it.
            failed = Some(copy.entries);
        }
    });
    FIRST.store(chosen.cast_mut(), Ordering::Release);
    first()
}

pub extern "C" fn shared() -> *const Runtime {
    let table = first().table;
    // Code that tests this copy's threshold need not come here again for as little work.
    RUNTIME.min_work.fetch_max(table.min_work.load(Ordering::Relaxed), Ordering::Relaxed);
    table
}

/// From now on, `dlclose` leaves this copy's library in memory.
pub fn keep_this_library_loaded() {
    undisturbed(|| loaded_copies().iter().find(|copy| ptr::eq(copy.entries, &OWN)).map(LoadedCopy::keep_loaded));
}

struct LoadedCopy {
    /// Empty for the program itself.
    library: CString,
    entries: *const Entries,
}

impl LoadedCopy {
    /// Gives whether it still was.
    fn keep_loaded(&self) -> bool {
        let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
        // SAFETY: with these flags it runs none of the library's code.
        self.library.is_empty() || !unsafe { libc::dlopen(self.library.as_ptr(), flags) }.is_null()
    }
}

/// In the order of loading.
fn loaded_copies() -> Vec<LoadedCopy> {
    unsafe extern "C" fn visit(object: *mut libc::dl_phdr_info, _: usize, copies: *mut c_void) -> c_int {
        // SAFETY: the loader describes an object that stays mapped during the call, and passes our vector on.
        unsafe {
            let (object, copies) = (&*object, &mut *copies.cast::<Vec<LoadedCopy>>());
            let segments = slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into());
            for segment in segments.iter().filter(|segment| segment.p_type == libc::PT_NOTE && segment.p_align == 4) {
                let start = object.dlpi_addr.wrapping_add(segment.p_vaddr) as *const u8;
                if let Some(entries) = entries_in(slice::from_raw_parts(start, segment.p_memsz as usize)) {
                    copies.push(LoadedCopy { library: CStr::from_ptr(object.dlpi_name).into(), entries });
                }
            }
        }
        0
    }
    let mut copies = Vec::new();
    // SAFETY: `visit` expects this vector.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut copies).cast()) };
    copies
}

/// A note is the lengths of its name and content, its type, the name and the content, each padded to four bytes.
fn entries_in(mut segment: &[u8]) -> Option<*const Entries> {
    let mut notes = iter::from_fn(|| {
        let length = |at: usize| Some(u32::from_ne_bytes(*segment.get(at..)?.first_chunk()?) as usize);
        let (name_bytes, content_bytes) = (length(0)?, length(4)?);
        let (name, rest) = segment.get(12..)?.split_at_checked(name_bytes.next_multiple_of(4))?;
        let (content, rest) = rest.split_at_checked(content_bytes.next_multiple_of(4))?;
        segment = rest;
        Some((&name[..name_bytes], content))
    });
    let (_, content) = notes.find(|(name, _)| name.strip_suffix(b"\0") == Some(NOTE_NAME.as_bytes()))?;
    let distance = isize::from_ne_bytes(content.try_into().ok()?);
    Some(content.as_ptr().addr().wrapping_add_signed(distance) as *const Entries)
}
