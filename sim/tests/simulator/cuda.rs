//! The independent check: PTX that nvcc made, both optimised and for debugging, must give the right values.

use std::sync::LazyLock;

use polygpu_sim::{Argument, Counters, Device, Kernel, Scalar, Shape};

use crate::{compile, random_bits};

type Builds = LazyLock<[String; 2]>;
static CLASSIC: Builds = LazyLock::new(|| builds("classic.cu"));
static LIBDEVICE: Builds = LazyLock::new(|| builds("libdevice.cu"));
static TENSOR: Builds = LazyLock::new(|| builds("tensor.cu"));

fn builds(file: &str) -> [String; 2] {
    ["-lineinfo", "-G"].map(|flag| compile(file, flag))
}

struct Run {
    device: Device,
    kernel: Kernel,
}

impl Run {
    fn upload<T: Scalar>(&mut self, values: &[T]) -> u64 {
        self.device.upload(values).unwrap()
    }

    fn output<T>(&mut self, count: usize) -> u64 {
        self.device.allocate(count * size_of::<T>()).unwrap()
    }

    fn launch(&mut self, shape: Shape, arguments: &[Argument]) -> Counters {
        self.device.launch(self.kernel, shape, arguments).unwrap_or_else(|error| panic!("{error}"))
    }

    #[track_caller]
    fn expect<T: Scalar + PartialEq + std::fmt::Debug>(&mut self, address: u64, expected: impl IntoIterator<Item = T>) {
        let expected: Vec<T> = expected.into_iter().collect();
        assert_eq!(self.device.download::<T>(address, expected.len()).unwrap(), expected);
    }
}

/// Calls `test` for each build, in three orders of blocks and warps.
fn check(builds: &Builds, name: &str, test: impl Fn(&mut Run)) {
    for ptx in builds.iter() {
        for seed in 0..3 {
            let mut device = Device::new();
            device.set_order_seed(seed);
            let module = device.load(ptx).unwrap_or_else(|error| panic!("{error}"));
            let kernel = device.kernel(module, name).unwrap();
            test(&mut Run { device, kernel });
        }
    }
}

fn random_numbers(count: usize) -> Vec<f64> {
    random_bits().take(count).map(|bits| bits as i64 as f64 / i64::MAX as f64).collect()
}

#[test]
fn tiled_matmul() {
    let n = 37;
    let values: Vec<f32> = random_numbers(2 * n * n).into_iter().map(|value| value as f32).collect();
    let (a, b) = values.split_at(n * n);
    check(&CLASSIC, "tiled_matmul", |run| {
        let c = run.output::<f32>(n * n);
        let arguments = [run.upload(a).into(), run.upload(b).into(), c.into(), (n as i32).into()];
        let counters = run.launch(Shape::new([3, 3, 1], [16, 16, 1]), &arguments);
        run.expect(
            c,
            (0..n * n).map(|at| (0..n).fold(0.0, |sum, k| a[at / n * n + k].mul_add(b[k * n + at % n], sum))),
        );
        assert_eq!((counters.barriers, counters.shared_bytes, counters.shared_bank_conflicts), (9 * 3 * 2, 2048, 0));
    });
}

#[test]
fn reduction_with_shuffles_and_a_fence() {
    let values: Vec<i32> = random_bits().take(5000).map(|bits| bits as i32).collect();
    check(&CLASSIC, "reduce", |run| {
        let (partial, total) = (run.output::<i64>(7), run.output::<i64>(1));
        let arguments = [run.upload(&values).into(), 5000.into(), partial.into(), total.into()];
        run.launch(Shape::linear(7, 128).with_shared_bytes(32), &arguments);
        run.expect(total, [values.iter().map(|&value| i64::from(value)).sum::<i64>()]);
    });
}

#[test]
fn histogram_with_atomics() {
    let bytes: Vec<u8> = random_bits().take(3001).map(|bits| bits as u8).collect();
    check(&CLASSIC, "histogram", |run| {
        let bins = run.upload(&[0u32; 64]);
        let arguments = [run.upload(&bytes).into(), 3001.into(), bins.into()];
        run.launch(Shape::linear(5, 96), &arguments);
        run.expect(bins, (0..64).map(|bin| bytes.iter().filter(|&byte| byte % 64 == bin).count() as u32));
    });
}

#[test]
fn stencil_with_constant_weights() {
    let (n, grid) = (45, random_numbers(45 * 45));
    check(&CLASSIC, "stencil", |run| {
        let out = run.output::<f64>(n * n);
        let arguments = [run.upload(&grid).into(), out.into(), (n as i32).into()];
        let counters = run.launch(Shape::new([2, 6, 1], [32, 8, 1]), &arguments);
        let is_inside = |index| (1..n - 1).contains(&index);
        let point = |at: usize| match is_inside(at / n) && is_inside(at % n) {
            true => 0.5 * grid[at] + 0.125 * (grid[at - 1] + grid[at + 1] + grid[at - n] + grid[at + n]),
            false => grid[at],
        };
        run.expect(out, (0..n * n).map(point));
        assert_eq!(counters.max_threads, 45 * 45);
    });
}

#[test]
fn divergent_loops() {
    let next = |&value: &u64| (value != 1).then(|| if value % 2 == 0 { value / 2 } else { 3 * value + 1 });
    let steps: Vec<u32> = (1..=128).map(|start| std::iter::successors(Some(start), next).count() as u32 - 1).collect();
    check(&CLASSIC, "collatz", |run| {
        let (out, ballots) = (run.output::<u32>(128), run.output::<u32>(4));
        run.launch(Shape::linear(2, 64), &[out.into(), ballots.into()]);
        run.expect(out, steps.iter().copied());
        run.expect(ballots, steps.chunks(32).map(|warp| warp.iter().rfold(0, |mask, count| (mask << 1) | (count % 2))));
    });
}

#[test]
fn recursion_indirect_calls_and_generic_addresses() {
    let fibonacci = [0, 1, 1, 2, 3, 5, 8, 13, 21, 34, 55];
    check(&CLASSIC, "calls", |run| {
        let out = run.output::<i32>(64);
        let pair = Argument([7u64.to_le_bytes(), 200f64.to_le_bytes()].concat());
        run.launch(Shape::linear(1, 50), &[out.into(), pair]);
        let expected = |thread: usize| {
            let called = [fibonacci[thread % 11], (thread % 11).pow(2)][thread % 2];
            (1 + thread % 5 * thread + called + 108) as i32 + [[1, -2, 0], [4, 5, -6]][thread % 2][thread % 3]
        };
        run.expect(out, (0..50).map(expected));
    });
}

#[test]
fn spin_lock_makes_progress() {
    check(&CLASSIC, "locked_increment", |run| {
        let (lock, counter) = (run.upload(&[0]), run.upload(&[0]));
        run.launch(Shape::linear(3, 70), &[lock.into(), counter.into()]);
        run.expect(counter, [210]);
    });
}

#[test]
fn warp_barriers_and_partial_masks() {
    check(&CLASSIC, "warp_scan", |run| {
        let (values, out) = (run.upload(&(0..128).collect::<Vec<i32>>()), run.output::<i32>(128));
        run.launch(Shape::linear(1, 32), &[values.into(), out.into()]);
        let rows: [fn(i32) -> i32; 4] = [
            |lane| (0..4 * lane + 4).sum(),
            |lane| if lane < 16 { lane ^ 1 } else { -16 },
            |lane| 15 << (lane / 4 * 4),
            |lane| (if lane % 8 < 3 { lane } else { lane - 3 }) + 100 * (lane / 16 * 16 + 2),
        ];
        run.expect(out, rows.into_iter().flat_map(|row| (0..32).map(row)));
    });
}

fn check_math<T: Scalar + Into<f64>>(name: &str, narrow: fn(f64) -> T, epsilon: f64) {
    // The larger arguments take the slow path of trigonometric reduction.
    let scales = [0.01, 1.0, 50.0, 4000.0, 1e7, 1e30].into_iter().cycle();
    let inputs: Vec<T> =
        random_numbers(96).into_iter().zip(scales).map(|(value, scale)| narrow(value * scale)).collect();
    let round = |value| narrow(value).into();
    check(&LIBDEVICE, name, |run| {
        let (values, out) = (run.upload(&inputs), run.output::<T>(96 * 14));
        run.launch(Shape::linear(1, 96), &[values.into(), out.into()]);
        for (&x, results) in inputs.iter().zip(run.device.download::<T>(out, 96 * 14).unwrap().chunks(14)) {
            let (x, size): (f64, f64) = (x.into(), x.into().abs());
            let trigonometric = [x.sin(), x.cos(), x.tan()];
            let others = [(x / 64.0).exp(), size.ln(), size.powf(round(0.37)), x.atan(), size.ln_1p(), x.tanh()];
            let rest = [x.hypot(3.0), x.cbrt(), x % 7.0, round(x / round(1.0 + 2.0 * size)).asin(), x.round()];
            for (index, (expected, &got)) in
                [&trigonometric[..], &others, &rest].concat().into_iter().zip(results).enumerate()
            {
                let (expected, got): (f64, f64) = (round(expected), got.into());
                let is_close = got == expected || (got - expected).abs() <= 4.0 * epsilon * expected.abs();
                assert!(is_close, "function {index} of {x} is {expected}, not {got}");
            }
        }
    });
}

#[test]
fn libdevice_math() {
    check_math("math_f32", |value| value as f32, f32::EPSILON.into());
    check_math("math_f64", |value| value, f64::EPSILON);
}

#[test]
fn wide_integers() {
    let words: Vec<u64> = random_bits().take(66).collect();
    check(&LIBDEVICE, "wide_integers", |run| {
        let (values, out) = (run.upload(&words), run.output::<u64>(128));
        run.launch(Shape::linear(1, 64), &[values.into(), out.into()]);
        let expected = |i: usize| {
            let (a, b) =
                (u128::from(words[i]) << 64 | u128::from(words[i + 1]), u128::from(words[i + 2] >> i) << 40 | 1);
            let result = a.wrapping_mul(b).wrapping_add(a / b).wrapping_sub(a >> i);
            [result as u64, (result >> 64) as u64]
        };
        run.expect(out, (0..64).flat_map(expected));
    });
}

#[test]
fn tensor_cores_and_asynchronous_copies() {
    let (depth, values) = (32, random_numbers(1024));
    let (a, b, c) = (&values[..512], &values[512..768], &values[768..]);
    for (name, rows, instructions) in [("pipelined_wmma", 8, 8), ("wide_mma", 16, 4)] {
        check(&TENSOR, name, |run| {
            let out = run.upload(c);
            let arguments = [run.upload(a).into(), run.upload(b).into(), out.into(), (depth as i32).into()];
            assert_eq!(run.launch(Shape::linear(1, 32), &arguments).mma_instructions, instructions);
            let element =
                |at: usize| (0..depth).fold(c[at], |sum, k| a[at / 8 * depth + k].mul_add(b[k * 8 + at % 8], sum));
            run.expect(out, (0..rows * 8).map(element));
        });
    }
}
