//! Arrays that stay on the device.

use polygpu::{Buffer, CallError, DeviceError, Error, Grid, Kernel, Policy, Run, args};

use crate::{HALVE, SAXPY, SWEEP, device, host, jit, ramp};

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

#[test]
fn a_gather_stays_on_the_device_and_a_miss_is_undone() {
    // y[i] += x[at[i]]
    let text = SAXPY.replace("%a: f32", "%at: ptr").replace("%product = fmul %a, %xi", "").replace("%product,", "%xi,");
    let text =
        text.replace("%xp = index %x, %i, 4", "%ap = index %at, %i, 4\n%k = load i32, %ap\n%xp = index %x, %k, 4");
    let gather = jit(&text, device());
    let [x, mut y] = [[1f32, 2.0, 3.0, 4.0], [10.0; 4]].map(|start| Buffer::from_slice(device(), &start).unwrap());
    let run = gather.call("saxpy", args![4i64, &[3, 0, 0, 1], &x, &mut y]).unwrap();
    assert_eq!((run.activity.offloaded, run.activity.launches, traffic(&run)), (1, 1, [16, 8]));
    assert_eq!(y.to_vec().unwrap(), [14.0, 11.0, 11.0, 12.0]);
    for outside in [4, -1] {
        let mut y = Buffer::from_slice(device(), &[0f32; 4]).unwrap();
        let outcome = gather.call("saxpy", args![4i64, &[1, 1, outside, 1], &[1f32, 2.0, 3.0, 4.0], &mut y]);
        assert!(
            matches!(outcome, Err(Error::Call(CallError::OutOfBounds { index, .. })) if index == i64::from(outside))
        );
        assert_eq!(y.to_vec().unwrap(), [2.0, 2.0, 0.0, 0.0]);
    }
}

#[test]
fn a_loop_that_converges_keeps_its_buffer_on_the_device() {
    let mut a = Buffer::from_slice(device(), &Vec::from_iter(0..1000i32)).unwrap();
    let run = jit(HALVE, device()).call("halve", args![a.len(), &mut a]).unwrap();
    assert_eq!((&run.results[..], run.activity.declined), (&[polygpu::Scalar::I32(7)][..], 0));
    assert!(run.ran_on_device() && traffic(&run).iter().sum::<u64>() < 400, "{run:?}");
    assert!(a.to_vec().unwrap().into_iter().eq((0..1000).map(|start| start >> 7)));
}
