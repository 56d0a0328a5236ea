//! The driver's interface. Its device belongs to the process, so the tests take turns.

use std::cell::Cell;
use std::ffi::{CStr, c_void};
use std::ptr::null_mut;
use std::sync::{Mutex, MutexGuard, PoisonError};

use polygpu_sim::driver::*;
use polygpu_sim::{Shape, Status};

const PTX: &CStr = c".version 6.0 .target sm_70 .address_size 64
    .entry count(.param .u64 total) {
        .reg .b64 %total; ld.param.u64 %total, [total]; red.global.add.u32 [%total], 1;
    }";

/// Calls a function of the driver, and expects a status, by default success.
macro_rules! call {
    ($call:expr) => {
        call!($call, Success)
    };
    ($call:expr, $status:ident) => {{
        // SAFETY: the tests pass pointers to live values of the right size.
        let status = unsafe { $call };
        assert_eq!(status, Status::$status as i32, "{}", stringify!($call));
    }};
}

/// A fresh context with the kernel loaded, and a zeroed word for it to count in.
struct Context {
    handle: Handle,
    kernel: Handle,
    total: u64,
    _turn: Option<MutexGuard<'static, ()>>,
}

impl Context {
    fn new() -> Context {
        static TURN: Mutex<()> = Mutex::new(());
        Context::shared(Some(TURN.lock().unwrap_or_else(PoisonError::into_inner)))
    }

    fn shared(turn: Option<MutexGuard<'static, ()>>) -> Context {
        let mut context = Context { handle: null_mut(), kernel: null_mut(), total: 0, _turn: turn };
        let mut module = null_mut();
        call!(init(0));
        call!(device_primary_ctx_retain(&mut context.handle, 0));
        call!(ctx_push_current(context.handle));
        call!(module_load_data(&mut module, PTX.as_ptr().cast()));
        call!(module_get_function(&mut context.kernel, module, c"count".as_ptr()));
        call!(mem_alloc(&mut context.total, 4));
        call!(memset_d8(context.total, 0, 4));
        take_counters();
        context
    }

    #[track_caller]
    fn launch(&self, [x, y, z]: [u32; 3], [i, j, k]: [u32; 3], shared_bytes: u32) -> i32 {
        let mut arguments = [(&raw const self.total).cast_mut().cast::<c_void>()];
        // SAFETY: the kernel has one parameter of 8 bytes.
        unsafe {
            launch_kernel(self.kernel, x, y, z, i, j, k, shared_bytes, null_mut(), arguments.as_mut_ptr(), null_mut())
        }
    }

    fn read_total(&self) -> u32 {
        let mut total = u32::MAX;
        call!(memcpy_dtoh((&raw mut total).cast(), self.total, 4));
        total
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        call!(ctx_pop_current(null_mut()));
        call!(device_primary_ctx_release(0));
    }
}

const ONE: [u32; 3] = [1; 3];

#[test]
fn a_thread_needs_a_current_context() {
    let _context = Context::new();
    std::thread::spawn(|| call!(mem_alloc(&mut 0, 4), InvalidContext)).join().unwrap();
}

#[test]
fn bad_launches_are_refused_and_leave_the_device_working() {
    let context = Context::new();
    for (grid, block, shared_bytes) in [
        ([0, 1, 1], ONE, 0),
        ([1, 65536, 1], ONE, 0),
        ([1 << 31, 1, 1], ONE, 0),
        (ONE, [33, 32, 1], 0),
        (ONE, [1, 1, 65], 0),
        (ONE, ONE, 49153),
    ] {
        assert_eq!(context.launch(grid, block, shared_bytes), Status::InvalidValue as i32);
    }
    assert!(last_refusal().unwrap().contains("49153 bytes of dynamic shared memory"));
    call!(func_set_attribute(context.kernel, 8, 232449), InvalidValue);
    call!(func_set_attribute(context.kernel, 8, 49153));
    assert_eq!(context.launch([2, 3, 1], [5, 1, 7], 49153), 0);
    assert_eq!((context.read_total(), last_fault()), (210, None));
}

#[test]
fn memory_is_bounded() {
    let context = Context::new();
    let (mut large, mut free, mut total) = (0, 0, 0);
    call!(mem_alloc(&mut large, 79 << 30));
    call!(mem_alloc(&mut 0, 1 << 30), OutOfMemory);
    call!(mem_get_info(&mut free, &mut total));
    assert_eq!((free, total), ((1 << 30) - 4, 80 << 30));
    call!(mem_free(large + 8), InvalidValue);
    call!(mem_free(large));
    call!(mem_free(large), InvalidValue);
    call!(mem_alloc(&mut 0, 0), InvalidValue);
    call!(memcpy_htod(context.total + 1, [0u8; 4].as_ptr().cast(), 4), InvalidValue);
    set_memory_limit(100);
    call!(mem_alloc(&mut 0, 97), OutOfMemory);
    set_memory_limit(total as u64);
}

#[test]
fn a_fault_sticks_until_the_context_is_released() {
    let mut context = Context::new();
    context.total += 4;
    assert_eq!(context.launch(ONE, ONE, 0), 0);
    call!(stream_synchronize(null_mut()), IllegalAddress);
    call!(mem_alloc(&mut 0, 4), IllegalAddress);
    assert!(last_fault().unwrap().starts_with("out-of-bounds access in kernel `count`"));
    drop(context);
    assert_eq!(Context::new().read_total(), 0);
}

#[test]
fn copies_with_pinned_memory_end_only_when_waited_for() {
    let context = Context::new();
    let (mut pinned, mut stream, mut event) = (null_mut(), null_mut(), null_mut());
    call!(mem_host_alloc(&mut pinned, 4, 0));
    call!(stream_create(&mut stream, 1));
    call!(event_create(&mut event, 0));
    // SAFETY: the buffer lives as long as the context.
    let swap = move |value: u32| unsafe { pinned.cast::<u32>().replace(value) };
    // SAFETY: as above.
    unsafe { pinned.cast::<u32>().write(7) };
    call!(memcpy_dtoh_async(pinned, context.total, 4, stream));
    call!(event_record(event, stream));
    call!(stream_synchronize(null_mut()));
    call!(event_elapsed_time(&mut 1.0, event, event), NotReady);
    assert_eq!(swap(7), 7);
    call!(event_synchronize(event));
    assert_eq!(swap(1), 0);

    call!(memcpy_htod_async(context.total, pinned, 4, stream));
    swap(2);
    call!(stream_synchronize(stream), LaunchFailed);
    assert!(last_fault().unwrap().contains("during an asynchronous copy"));
}

#[test]
fn pageable_memory_is_read_and_written_as_late_as_possible() {
    let context = Context::new();
    let (mut stream, source, result) = (null_mut(), Cell::new(1u32), Cell::new(0u32));
    call!(stream_create(&mut stream, 0));
    call!(memcpy_htod_async(context.total, source.as_ptr().cast(), 4, stream));
    source.set(10);
    assert_eq!(context.launch(ONE, ONE, 0), 0);
    source.set(20);
    call!(memcpy_dtoh_async(result.as_ptr().cast(), context.total, 4, stream));
    assert_eq!(result.get(), 0);
    call!(stream_synchronize(stream));
    assert_eq!(result.get(), 11);
}

#[test]
fn another_stream_may_copy_what_a_kernel_uses_only_after_a_wait() {
    let context = Context::new();
    let (mut stream, mut unrelated, word) = (null_mut(), 0, Cell::new(0u32));
    call!(stream_create(&mut stream, 1));
    call!(mem_alloc(&mut unrelated, 4));
    assert_eq!(context.launch(ONE, ONE, 0), 0);
    call!(memcpy_htod_async(unrelated, word.as_ptr().cast(), 4, stream));
    call!(stream_synchronize(null_mut()));
    call!(memcpy_dtoh_async(word.as_ptr().cast(), context.total, 4, stream));
    call!(stream_synchronize(stream));
    assert_eq!(word.get(), 1);

    assert_eq!(context.launch(ONE, ONE, 0), 0);
    call!(memcpy_dtoh_async(word.as_ptr().cast(), context.total, 4, stream), LaunchFailed);
    assert!(last_fault().unwrap().contains("conflicts with a kernel of another stream"));
}

#[test]
fn uninitialised_bytes_reach_the_host_as_junk() {
    let _context = Context::new();
    let (mut address, mut bytes) = (0, [0u8; 4]);
    call!(mem_alloc(&mut address, 16));
    call!(memcpy_dtoh(bytes.as_mut_ptr().cast(), address, 4));
    assert_eq!(bytes, [0xa5; 4]);
    call!(memset_d8(address + 2, 7, 2));
    call!(memcpy_dtoh(bytes.as_mut_ptr().cast(), address + 1, 4));
    assert_eq!(bytes, [0xa5, 7, 7, 0xa5]);
}

#[test]
fn dry_mode_validates_and_records() {
    let context = Context::new();
    set_dry(true);
    let shape = Shape::new([i32::MAX as u32, 1000, 1], [1024, 1, 1]);
    assert_eq!(context.launch(shape.grid, shape.block, 0), 0);
    assert_eq!(context.launch(ONE, [1025, 1, 1], 0), Status::InvalidValue as i32);
    assert_eq!(context.read_total(), u32::MAX);
    set_dry(false);
    assert_eq!(take_records(), [Record::Launch { kernel: "count".into(), shape }, Record::CopyToHost { bytes: 4 }]);
    assert_eq!((take_counters().launches, context.read_total()), (1, 0));
}

#[test]
fn each_host_thread_has_its_own_counters() {
    let _context = Context::new();
    std::thread::scope(|scope| {
        for threads in 1..=16 {
            scope.spawn(move || {
                let context = Context::shared(None);
                (0..50).for_each(|_| assert_eq!(context.launch(ONE, [threads, 1, 1], 0), 0));
                let counters = take_counters();
                assert_eq!(
                    (context.read_total(), counters.launches, counters.max_threads),
                    (50 * threads, 50, threads.into())
                );
            });
        }
    });
}
