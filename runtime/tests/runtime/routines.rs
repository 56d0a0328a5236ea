//! OpenMP's device routines.

use std::ffi::c_int;

use polygpu_abi::openmp::map::*;
use serde_json::json;

use crate::construct::*;
use crate::process::{FORCED, in_processes, on_both_drivers};

const HOST: c_int = 1;

type Extents = [usize; 3];

// The tests pass only the addresses of memory that they own.
unsafe extern "C" {
    safe fn __wrap_omp_get_num_devices() -> c_int;
    safe fn __wrap_omp_get_initial_device() -> c_int;
    safe fn __wrap_omp_get_device_num() -> c_int;
    safe fn __wrap_omp_get_mapped_ptr(host: usize, device: c_int) -> usize;
    safe fn __wrap_omp_target_is_accessible(host: usize, bytes: usize, device: c_int) -> c_int;
    safe fn __wrap_omp_target_alloc(bytes: usize, device: c_int) -> usize;
    safe fn __wrap_omp_target_free(address: usize, device: c_int);
    safe fn __wrap_omp_target_associate_ptr(
        host: usize,
        to: usize,
        bytes: usize,
        offset: usize,
        device: c_int,
    ) -> c_int;
    safe fn __wrap_omp_target_disassociate_ptr(host: usize, device: c_int) -> c_int;
    safe fn __wrap_omp_target_memcpy(
        to: usize,
        from: usize,
        bytes: usize,
        to_offset: usize,
        from_offset: usize,
        to_device: c_int,
        from_device: c_int,
    ) -> c_int;
    safe fn __wrap_omp_target_memcpy_rect(
        to: usize,
        from: usize,
        element_bytes: usize,
        rank: c_int,
        volume: &Extents,
        to_offsets: &Extents,
        from_offsets: &Extents,
        to_extents: &Extents,
        from_extents: &Extents,
        to_device: c_int,
        from_device: c_int,
    ) -> c_int;
}

#[test]
fn the_host_has_the_number_after_the_last_device() {
    let outcomes = in_processes(["POLYGPU_DEVICE=host", FORCED], |devices| {
        let numbers = [__wrap_omp_get_num_devices(), __wrap_omp_get_initial_device(), __wrap_omp_get_device_num()];
        assert_eq!(numbers, [devices as c_int; 3]);
        let a = cells([1]);
        assert_eq!(__wrap_omp_get_mapped_ptr(address(&a), numbers[1]), address(&a));
        assert_eq!(__wrap_omp_target_is_accessible(address(&a), 4, 0), 1 - numbers[0]);
        assert_eq!(
            [__wrap_omp_target_alloc(4, 7), __wrap_omp_target_alloc(0, 0), __wrap_omp_target_alloc(1 << 60, 0)],
            [0; 3]
        );
    });
    assert!(outcomes.iter().all(|outcome| outcome.stats().is_null()));
}

#[test]
fn memory_is_copied_in_every_direction() {
    on_both_drivers(json!({ "offloaded": 1 }), || {
        let (source, result) = (cells([1, 2, 3]), cells([0; 3]));
        let [first, second, on_host] = [0, 0, HOST].map(|device| __wrap_omp_target_alloc(8, device));
        assert_eq!(__wrap_omp_target_memcpy(first, address(&source), 8, 0, 4, 0, HOST), 0);
        bump(literal(first), 1);
        assert_eq!(__wrap_omp_target_memcpy(second, first, 8, 0, 0, 0, 0), 0);
        assert_eq!(__wrap_omp_target_memcpy(on_host, second, 8, 0, 0, HOST, 0), 0);
        assert_eq!(__wrap_omp_target_memcpy(address(&result), on_host, 8, 4, 0, HOST, HOST), 0);
        assert_ne!(__wrap_omp_target_memcpy(first, address(&source), 4, 0, 0, 7, HOST), 0);
        assert_eq!(values(&result), [0, 2, 4]);
        [(first, 0), (second, 0), (on_host, HOST), (0, 0)]
            .into_iter()
            .for_each(|(at, on)| __wrap_omp_target_free(at, on));
    });
}

#[test]
fn a_box_is_copied_between_arrays_of_different_shapes() {
    on_both_drivers(json!({}), || {
        let (source, result) = (cells::<24>(std::array::from_fn(|index| index as u32)), cells([0; 8]));
        let (device, cube, corner) = (__wrap_omp_target_alloc(32, 0), &[2; 3], &[0; 3]);
        let upload = |offsets| {
            __wrap_omp_target_memcpy_rect(
                device,
                address(&source),
                4,
                3,
                cube,
                corner,
                offsets,
                cube,
                &[2, 3, 4],
                0,
                HOST,
            )
        };
        assert_eq!(upload(&[0, 1, 2]), 0);
        assert_ne!(upload(&[0, 2, 2]), 0);
        assert_eq!(__wrap_omp_target_memcpy(address(&result), device, 32, 0, 0, HOST, 0), 0);
        assert_eq!(values(&result), [6, 7, 10, 11, 18, 19, 22, 23]);
        assert!(__wrap_omp_target_memcpy_rect(0, 0, 0, 0, cube, cube, cube, cube, cube, 0, HOST) >= 3);
    });
}

#[test]
fn associated_memory_stays_mapped_until_it_is_disassociated() {
    on_both_drivers(json!({}), || {
        let (a, mapped, device) = (cells([1]), cells([1]), __wrap_omp_target_alloc(8, 0));
        let associate = |offset| __wrap_omp_target_associate_ptr(address(&a), device, 4, offset, 0) == 0;
        assert_eq!([4, 4, 0].map(associate), [true, true, false]);
        assert_eq!(__wrap_omp_get_mapped_ptr(address(&a), 0), device + 4);
        bump(item(ALWAYS | TO | FROM, &a), 0);
        exit(&[item(DELETE, &a)]);
        enter(&[item(TO, &mapped)]);
        let disassociate = |place| __wrap_omp_target_disassociate_ptr(address(place), 0) == 0;
        assert_eq!([&a, &a, &mapped].map(disassociate), [true, false, false]);
        assert_eq!((values(&a), is_present(&a)), (vec![2], false));
    });
}
