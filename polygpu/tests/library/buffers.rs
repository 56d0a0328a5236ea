//! Arrays that stay on the device.

use polygpu::{Buffer, CallError, DeviceError, Error, Grid, Kernel, Policy, Run, args};

use crate::{SAXPY, SWEEP, device, host, jit, ramp};

fn traffic(run: &Run) -> [u64; 2] {
    [run.activity.bytes_to_device, run.activity.bytes_to_host]
}

#[test]
fn buffers_cross_the_bus_only_for_host_code() {
    let (on_device, on_host) =
        (jit(SAXPY, device().with_policy(Policy::Auto)), jit(SAXPY, device().with_policy(Policy::Never)));
    let (x, mut y) = (Buffer::from_slice(device(), &ramp(100)).unwrap(), Buffer::<f32>::zeroed(device(), 100).unwrap());
    let steps =
        [(&on_device, [0, 0]), (&on_device, [0, 0]), (&on_host, [0, 800]), (&on_host, [0, 0]), (&on_device, [400, 0])];
    for (executable, moved) in steps {
        let run = executable.call("saxpy", args![100i64, 1f32, &x, &mut y]).unwrap();
        assert_eq!((run.ran_on_device(), traffic(&run)), (std::ptr::eq(executable, &on_device), moved));
    }
    let run = on_device.call("saxpy", args![100i64, 1f32, &ramp(100), &mut y]).unwrap();
    assert_eq!((run.ran_on_device(), traffic(&run)), (true, [400, 0]));
    assert!(y.to_vec().unwrap().into_iter().eq(ramp(100).iter().map(|x| 6.0 * x)));
    let too_long = on_device.call("saxpy", args![101i64, 1f32, &ramp(101), &mut y]);
    assert!(matches!(too_long, Err(Error::Call(CallError::OutOfBounds { index: 100, length: 100, .. }))));
}

#[test]
fn tuned_kernels_change_in_place_only_what_the_source_writes() {
    let jacobi = "
func @relax(%n: i64, %from: ptr, %to: ptr) {
  %end = sub %n, 1
  %row = mul %n, 4
  for %i = 1 to %end {
    %up = sub %i, 1
    %down = add %i, 1
    %above = index %from, %up, %row
    %below = index %from, %down, %row
    %target = index %to, %i, %row
    for %j = 1 to %end {
      %north_at = index %above, %j, 4
      %south_at = index %below, %j, 4
      %west_at = field %south_at, -4
      %north = load f32, %north_at
      %west = load f32, %west_at
      %sum = fadd %north, %west
      %element = index %target, %j, 4
      store %element, %sum
    }
  }
}
export func @f(%n: i64, %a: ptr, %b: ptr) {
  for %t = i32 0 to 5 {
    call @relax(%n, %a, %b)
    call @relax(%n, %b, %a)
  }
}";
    let clip = "
export func @f(%n: i64, %a: ptr, %b: ptr) {
  for %i = 3 to %n {
    for %k = 0 to %n {
      %from = index %a, %k, 4
      %to = index %b, %i, 4
      %value = load f32, %from
      %old = load f32, %to
      %is_greater = fgt %value, %old
      if %is_greater { store %to, %value }
    }
  }
}";
    let sweep = SWEEP.replace("@sweep(%n: i64, %a: ptr)", "@f(%n: i64, %a: ptr, %b: ptr)");
    for text in [jacobi, clip, &sweep] {
        let mut expected = [ramp(37 * 37), ramp(37 * 37 + 5).split_off(5)];
        let [mut a, mut b] = expected.each_ref().map(|start| Buffer::from_slice(device(), start).unwrap());
        let run = jit(text, device()).call("f", args![37i64, &mut a, &mut b]).unwrap();
        assert_eq!((run.activity.offloaded, run.activity.declined, traffic(&run)), (1, 0, [0, 0]), "{text}");
        let [first, second] = &mut expected;
        jit(text, host()).call("f", args![37i64, first, second]).unwrap();
        assert_eq!([a.to_vec().unwrap(), b.to_vec().unwrap()], expected, "{text}");
    }
}

#[test]
fn parts_are_read_and_written_on_any_device() {
    for device in [device(), host()] {
        let mut buffer = Buffer::<u16>::zeroed(device, 5).unwrap();
        buffer.write(1, &[7, 8]).unwrap();
        let mut part = [9; 3];
        buffer.read(2, &mut part).unwrap();
        assert_eq!((part, buffer.to_vec().unwrap()), ([8, 0, 0], vec![0, 7, 8, 0, 0]));
        for start in [3, usize::MAX] {
            assert!(matches!(buffer.write(start, &part), Err(Error::Call(CallError::BufferRange { .. }))));
        }
        assert_eq!(Buffer::<u8>::from_slice(device, &[]).unwrap().to_vec().unwrap(), [0; 0]);
        assert!(matches!(Buffer::<f64>::zeroed(device, usize::MAX), Err(Error::Device(DeviceError::OutOfMemory))));
    }
}

#[test]
fn misplaced_memory_and_bad_kernels_are_errors() {
    let mut elsewhere = Buffer::<f32>::zeroed(host(), 1).unwrap();
    let outcome = jit(SAXPY, device()).call("saxpy", args![1i64, 1f32, &[0f32], &mut elsewhere]);
    assert!(matches!(outcome, Err(Error::Call(CallError::NotOnDevice { position: 3, .. }))));

    let simulator = polygpu::Device::open(polygpu::DeviceKind::Simulator).unwrap();
    let code = ".version 6.0\n.target sm_70\n.address_size 64\n.visible .entry idle(.param .u64 a) { ret; }";
    for (device, code, name) in [(simulator, "nonsense", "idle"), (simulator, code, "busy"), (host(), code, "idle")] {
        assert!(matches!(Kernel::load(device, code, name), Err(Error::Device(_))));
    }
    let (idle, own) = (Kernel::load(simulator, code, "idle").unwrap(), Buffer::<u8>::zeroed(simulator, 1).unwrap());
    // SAFETY: it takes one address, and does nothing.
    let launch = |threads, arguments| unsafe { idle.launch(Grid::covering(1, threads), arguments) };
    assert!(matches!(launch(32, args![&[0u8]]), Err(Error::Call(CallError::NotOnDevice { position: 0, .. }))));
    assert!(matches!(launch(4096, args![&own]), Err(Error::Device(DeviceError::Failed(_)))));
    launch(32, args![&own]).unwrap();
}
