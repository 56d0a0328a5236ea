//! Functions of the program that have the name of one of the system's.
//!
//! ISO C lets a program call a function of its own `read` or `connect`. The linker then exports it in the place of the
//! C library's, and a driver would call it with the arguments of that one.

use std::ffi::{CStr, c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr;

/// Those that the vendors' libraries import, and that a program might use for something else.
const NAMES: [&CStr; 16] = [
    c"access", c"bind", c"close", c"connect", c"ioctl", c"kill", c"listen", c"mkdir", c"open", c"pipe", c"poll",
    c"read", c"socket", c"stat", c"unlink", c"write",
];

const RTLD_DL_SYMENT: c_int = 1;

/// Says what to do if the program has one. A library that has one is taken to wrap the system's on purpose.
pub fn check() -> Result<(), String> {
    // SAFETY: it has no preconditions.
    let program_headers = unsafe { libc::getauxval(libc::AT_PHDR) };
    let program = definer(ptr::without_provenance(program_headers as usize));
    // SAFETY: the name is a C string.
    let is_own = |name: &&CStr| definer(unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) }) == program;
    let Some(name) = program.and(NAMES.into_iter().find(is_own)) else { return Ok(()) };
    let name = name.to_string_lossy();
    Err(format!("the driver would call the program's own function `{name}`: make that `static`, or rename it"))
}

/// The base of the loaded object that holds `address`. None for its stub of a function that is defined elsewhere.
fn definer(address: *const c_void) -> Option<*mut c_void> {
    let (mut object, mut symbol) = (MaybeUninit::uninit(), ptr::null::<libc::Elf64_Sym>());
    // SAFETY: both pointers are places for results, which a call that succeeds has filled.
    unsafe {
        let is_found = libc::dladdr1(address, object.as_mut_ptr(), (&raw mut symbol).cast(), RTLD_DL_SYMENT) != 0;
        (is_found && symbol.as_ref().is_none_or(|symbol| symbol.st_shndx != 0)).then(|| object.assume_init().dli_fbase)
    }
}
