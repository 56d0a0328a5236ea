//! Whatever a module does, a safe call reaches nothing but its arguments.

use polygpu::{Buffer, CallError, Decline, Error, Run, args};

use crate::{SAXPY, SWEEP, device, host, jit, program};

/// The line, the array, the index and the length.
#[track_caller]
fn outside(outcome: Result<Run, Error>) -> (u32, String, i64, usize) {
    match outcome {
        Err(Error::Call(CallError::OutOfBounds { location, array, index, length })) => {
            (location.line, array, index, length)
        }
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_short_slice_is_named_and_its_neighbours_are_untouched() {
    for device in [device(), host()] {
        let (saxpy, mut memory) = (jit(SAXPY, device), [1f32; 30]);
        let (y, x) = memory.split_at_mut(9);
        assert_eq!(outside(saxpy.call("saxpy", args![10i64, 1f32, &*x, y])), (7, "y".into(), 9, 9));
        assert_eq!((&memory[..9], &memory[9..]), (&[2.0; 9][..], &[1.0; 21][..]));
        assert_eq!(outside(saxpy.call("saxpy", args![i64::MAX, 1f32, &[0f32; 0], &mut memory])), (6, "x".into(), 0, 0));
        assert_eq!(outside(jit(SWEEP, device).call("sweep", args![6i64, &mut memory])), (13, "a".into(), 30, 30));
    }
}

#[test]
fn one_argument_is_not_reached_through_another() {
    let text = "
export func @fill(%from: i64, %to: i64, %a: ptr, %b: ptr) {
  for %i = %from to %to {
    %element = index %a, %i, 1
    store %element, i8 1
  }
}";
    let (fill, mut memory) = (jit(text, device()), [0u8; 32]);
    let (low, high) = memory.split_at_mut(16);
    assert_eq!(outside(fill.call("fill", args![20i64, 24i64, &mut *low, &mut *high])), (5, "a".into(), 20, 16));
    assert_eq!(outside(fill.call("fill", args![-8i64, -4i64, high, low])), (5, "a".into(), -8, 16));
    assert_eq!(memory, [0; 32]);
}

#[test]
fn an_offset_from_another_argument_does_not_write_a_read_only_one() {
    // The offset is added before the loop, so the runtime sees an array that starts inside `b`.
    let text = "
func @moved(%a: ptr, %b: ptr, %reaches: bool) -> ptr {
  %from = bitcast %a to i64
  %to = bitcast %b to i64
  %distance = sub %to, %from
  %inside_b = index %a, %distance, 1
  %start = select %reaches, %inside_b, %a
  return %start
}
export func @write(%n: i64, %reaches: bool, %keys: ptr, %a: ptr, %b: ptr) {
  %start = call @moved(%a, %b, %reaches)
  for %i = 0 to %n {
    %key_at = index %keys, %i, 4
    %key = load i32, %key_at
    %element = index %start, SUBSCRIPT, 4
    %old = load i32, %element
    %new = add %old, 1
    store %element, %new
  }
}";
    let keys = Vec::from_iter(0..64);
    for (subscript, device) in [("%i", device()), ("%key", device()), ("%i", host())] {
        let (write, mut a, b) = (jit(&text.replace("SUBSCRIPT", subscript), device), [0; 64], vec![7; 64]);
        let run = write.call("write", args![keys.len(), false, &keys, &mut a, &b]).unwrap();
        assert_eq!(run.ran_on_device(), device != host(), "{subscript}");
        let buffer = Buffer::from_slice(device, &b).unwrap();
        for read_only in args![&b, &buffer] {
            let arguments = args![keys.len(), true, &keys, &mut a].into_iter().chain([read_only]);
            assert_eq!(outside(write.call("write", arguments)).1, "a");
        }
        assert_eq!((a, b, buffer.to_vec().unwrap()), ([1; 64], vec![7; 64], vec![7; 64]));
    }
}

#[test]
fn a_box_that_is_too_large_sends_a_correct_loop_to_the_host() {
    let text = "
export func @pick(%n: i64, %wanted: ptr, %x: ptr, %y: ptr) {
  for %i = 0 to %n {
    %flag_at = index %wanted, %i, 1
    %flag = load i8, %flag_at
    %is_wanted = ne %flag, 0
    if %is_wanted {
      %from = index %x, %i, 4
      %value = load i32, %from
      %to = index %y, %i, 4
      store %to, %value
    }
  }
}";
    let (pick, mut y) = (jit(text, device()), [0; 4]);
    let run = pick.call("pick", args![4i64, &[1u8, 0, 1, 0], &[5, 6, 7], &mut y]).unwrap();
    assert_eq!((run.activity.last_decline, y), (Some(Decline::OutsideArguments), [5, 0, 7, 0]));
    assert!(pick.call("pick", args![4i64, &[0u8, 1, 0, 0], &[5, 6, 7, 8], &mut y]).unwrap().ran_on_device());
    assert_eq!(y, [5, 6, 7, 0]);
}

#[test]
fn a_false_promise_does_not_matter() {
    // The counter goes 0, 100, -56.
    let text = "
export func @skip(%n: i64, %end: i8, %a: ptr) {
  for %row = 0 to %n {
    %line = index %a, %row, 512
    %first = load i32, %line
    %is_wanted = sge %first, 0
    if %is_wanted {
      for.nowrap %i = 0 to %end step 100 {
        %wide = sext %i to i64
        %element = index %line, %wide, 4
        store %element, i32 1
      }
    }
  }
}";
    let (skip, mut a) = (jit(text, device()), [0i32; 256]);
    assert!(skip.call("skip", args![2i64, 100i8, &mut a]).unwrap().ran_on_device());
    assert_eq!(outside(skip.call("skip", args![2i64, 127i8, &mut a])), (11, "a".into(), -56, 256));
}

#[test]
fn indices_from_data_are_checked_in_arguments_data_and_locals() {
    for (table, name) in [("%table", "table"), ("@constant", "constant"), ("%local", "local")] {
        let text = format!(
            "
data @constant = i32 [0, 0, 0, 0]
export func @gather(%n: i64, %table: ptr, %a: ptr) {{
  for %i = 0 to %n {{
    %local = alloca 16 align 4
    for %k = i32 0 to 4 {{
      %slot = index %local, %k, 4
      store %slot, i32 0
    }}
    %element = index %a, %i, 4
    %position = load i32, %element
    %from = index {table}, %position, 4
    %value = load i32, %from
    store %element, %value
  }}
}}"
        );
        let gather = jit(&text, device());
        assert_eq!(outside(gather.call("gather", args![3i64, &[0; 4], &mut [3, 0, 4]])), (13, name.into(), 4, 4));
    }
}

#[test]
fn pointers_keep_their_arrays_through_control() {
    let text = "
export func @walk(%steps: i32, %a: ptr, %b: ptr) {
  _, %last, _ = for %t = 0 to %steps with (%one = %a, %other = %b) {
    %next = field %one, 8
    yield %other, %next
  }
  %is_null = slt %steps, 0
  %target = select %is_null, null, %last
  store %target, i64 7
}";
    let (walk, mut a, mut b) = (jit(text, device()), [0i64; 2], [0i64; 3]);
    walk.call("walk", args![5, &mut a, &mut b]).unwrap();
    assert_eq!((a, b), ([0; 2], [0, 0, 7]));
    assert_eq!(outside(walk.call("walk", args![4, &mut a, &mut b])), (9, "a".into(), 2, 2));
    assert_eq!(outside(walk.call("walk", args![-1, &mut a, &mut b])), (9, "null".into(), 0, 0));
    assert!(matches!(walk.call("walk", args![0, &mut a, &b]), Err(Error::Call(CallError::ArgumentType { .. }))));
}

#[test]
fn traps_and_stores_to_data_are_errors() {
    let text = "
data @fixed = i32 [1]
func @quotient(%a: i32, %b: i32) -> i32 {
  %quotient = sdiv %a, %b
  return %quotient
}
export func @divide(%a: i32, %b: i32) {
  %quotient = call @quotient(%a, %b)
  store @fixed, %quotient
}";
    let divide = jit(text, device());
    let error = |a: i32, b: i32| divide.call("divide", args![a, b]).unwrap_err().to_string();
    assert_eq!(error(1, 0), "polygpu: error: <text>:4:15: an integer division by zero, or one that overflows");
    assert_eq!(error(i32::MIN, -1), error(1, 0));
    assert_eq!(error(6, 3), "polygpu: error: <text>:9:3: `fixed` is read-only");
}

#[test]
fn what_cannot_be_checked_is_refused() {
    for (body, what) in [
        ("call @abort()", "what the imported `@abort` does"),
        ("call @f(%p)", "the depth of the recursion of `@f`"),
        ("%row = load ptr, %p", "a pointer in memory"),
        ("%q = bitcast i64 4096 to ptr", "a pointer made from an integer"),
        ("%q = address @environ", "the address of `@environ`, which is not data of the module"),
    ] {
        let program = program(&format!("\nimport func @abort()\nexport func @f(%p: ptr) {{\n{body}\n}}"));
        match program.jit(device()) {
            Err(Error::Input { diagnostic, .. }) => assert!(diagnostic.message.contains(what), "{diagnostic}"),
            other => panic!("{other:?}"),
        }
    }
}

#[test]
fn a_histogram_stays_inside_its_bins() {
    let text = "
export func @count(%n: i64, %keys: ptr, %bins: ptr) {
  for %i = 0 to %n {
    %key_at = index %keys, %i, 4
    %key = load i32, %key_at
    %bin = index %bins, %key, 4
    %old = load i32, %bin
    %new = add %old, 1
    store %bin, %new
  }
}";
    let (count, keys, mut memory) = (jit(text, device()), Vec::from_iter((0..400).map(|i| i % 4)), [0; 6]);
    assert!(count.call("count", args![keys.len(), &keys, &mut memory[1..5]]).unwrap().ran_on_device());
    assert_eq!(memory, [0, 100, 100, 100, 100, 0]);
    assert_eq!(outside(count.call("count", args![keys.len(), &keys, &mut memory[1..4]])), (7, "bins".into(), 3, 3));
    assert_eq!(memory, [0, 101, 101, 101, 100, 0]);
}
