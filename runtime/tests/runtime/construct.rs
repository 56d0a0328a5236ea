//! Stands in for the host code of OpenMP constructs.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int};
use std::ptr;

use polygpu_abi::openmp::map::*;
use polygpu_abi::openmp::{DeviceVariable, Launch, ModuleImage, Site, TargetKernel};

macro_rules! declare_constructs {
    ($($name:ident($($parameter:ident: $type:ty),*);)*) => {
        unsafe extern "C" {$(
            fn $name(
                site: &Site, device: i64, count: i64, bases: *mut usize, pointers: *const usize, sizes: *const i64,
                types: *const i64, names: *const *const c_char, $($parameter: $type),*
            ) -> i64;
        )*}
    };
}

declare_constructs! {
    __polygpu_omp_enter();
    __polygpu_omp_exit();
    __polygpu_omp_update();
    __polygpu_omp_target(launch: &Launch);
}

unsafe extern "C" {
    fn __polygpu_omp_register(image: *const u8, count: i64, symbols: *const *const c_char, addresses: *const usize);
    #[link_name = "__polygpu_omp_wait"]
    pub safe fn wait(ticket: i64);
    safe fn __wrap_omp_target_is_present(pointer: usize, device: c_int) -> c_int;
}

/// Memory that the runtime may change.
pub type Elements = [Cell<u32>];

pub fn cells<const N: usize>(values: [u32; N]) -> [Cell<u32>; N] {
    values.map(Cell::new)
}

pub fn values(elements: &Elements) -> Vec<u32> {
    elements.iter().map(Cell::get).collect()
}

pub fn address<T: ?Sized>(place: &T) -> usize {
    ptr::from_ref(place).expose_provenance()
}

pub fn is_present<T: ?Sized>(place: &T) -> bool {
    __wrap_omp_target_is_present(address(place), 0) != 0
}

#[derive(Clone, Copy)]
pub struct Item {
    pub base: usize,
    pub start: usize,
    pub bytes: i64,
    pub flags: i64,
    pub name: &'static CStr,
}

pub fn item<T: ?Sized>(flags: i64, place: &T) -> Item {
    Item { base: address(place), start: address(place), bytes: size_of_val(place) as i64, flags, name: c"a" }
}

impl Item {
    pub fn based_at<T: ?Sized>(self, base: &T) -> Item {
        Item { base: address(base), ..self }
    }

    pub fn named(self, name: &'static CStr) -> Item {
        Item { name, ..self }
    }
}

/// A pointer that no clause names.
pub fn pointer<T: ?Sized>(place: &T) -> Item {
    Item { bytes: 0, ..item(ARGUMENT | IMPLICIT, place) }
}

pub fn literal(bits: usize) -> Item {
    Item { base: bits, start: 0, bytes: 0, flags: ARGUMENT | LITERAL, name: c"literal" }
}

pub struct Construct {
    pub line: i64,
    pub device: i64,
    pub items: Vec<Item>,
}

pub fn construct(items: &[Item]) -> Construct {
    Construct { line: 5, device: 0, items: items.to_vec() }
}

macro_rules! call {
    ($construct:expr, $function:ident $(, $argument:expr)*) => {{
        let Construct { line, device, items } = $construct;
        let site = Site { file: c"maps.c".as_ptr(), function: c"work".as_ptr(), line: *line };
        let (mut bases, pointers, sizes, types, names): (Vec<_>, Vec<_>, Vec<_>, Vec<_>, Vec<_>) =
            items.iter().map(|item| (item.base, item.start, item.bytes, item.flags, item.name.as_ptr())).collect();
        // SAFETY: see the crate's comment.
        let result = unsafe {
            let (count, bases, pointers) = (items.len() as i64, bases.as_mut_ptr(), pointers.as_ptr());
            $function(&site, *device, count, bases, pointers, sizes.as_ptr(), types.as_ptr(), names.as_ptr() $(, $argument)*)
        };
        items.iter_mut().zip(bases).for_each(|(item, base)| item.base = base);
        result
    }};
}

impl Construct {
    pub fn issue_enter(&mut self) -> i64 {
        call!(self, __polygpu_omp_enter)
    }

    pub fn issue_exit(&mut self) -> i64 {
        call!(self, __polygpu_omp_exit)
    }

    pub fn issue_update(&mut self) -> i64 {
        call!(self, __polygpu_omp_update)
    }

    /// Runs a kernel of `target.ptx`, by default on one thread, and says whether the device did.
    pub fn launch(&mut self, name: &CStr, change: impl FnOnce(&mut Launch, &mut TargetKernel)) -> bool {
        let mut kernel = TargetKernel { name: name.to_string_lossy().into(), max_threads: 1, ..Default::default() };
        let mut launch = Launch {
            image: ptr::null(),
            kernel: name.as_ptr(),
            teams: 1,
            thread_limit: 0,
            threads: 0,
            iterations: 0,
            scheduled_code: None,
            scheduled_image: ptr::null(),
            threads_share_iterations: 0,
        };
        change(&mut launch, &mut kernel);
        let image = image(vec![kernel], Vec::new());
        call!(self, __polygpu_omp_target, &Launch { image: image.as_ptr(), ..launch }) == 1
    }
}

fn image(kernels: Vec<TargetKernel>, variables: Vec<DeviceVariable>) -> Vec<u8> {
    let code = crate::amd_code::with_code_object("target", include_str!("target.ptx"));
    ModuleImage { file: "maps.c".into(), kernels, variables, code }.encode()
}

/// Pairs two elements with `table`, or with the `link` variable `linked`.
pub fn register(symbol: &CStr, variable: &[Cell<u32>; 2]) {
    let describe =
        |name: &str| DeviceVariable { symbol: name.into(), name: name.into(), bytes: 8, is_link: name == "linked" };
    let image = image(Vec::new(), ["table", "linked"].map(describe).into());
    // SAFETY: see the crate's comment.
    unsafe { __polygpu_omp_register(image.as_ptr(), 1, &symbol.as_ptr(), &address(variable)) }
}

pub fn enter(items: &[Item]) {
    wait(construct(items).issue_enter());
}

pub fn exit(items: &[Item]) {
    wait(construct(items).issue_exit());
}

pub fn update(items: &[Item]) {
    wait(construct(items).issue_update());
}

/// Adds 1 to an element behind the item's base, on the device.
#[track_caller]
pub fn bump(item: Item, index: usize) {
    assert!(construct(&[Item { flags: item.flags | ARGUMENT, ..item }, literal(index)]).launch(c"bump", |_, _| {}));
}
