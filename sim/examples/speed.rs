//! Prints how fast the simulator runs, with all checks on: `cargo run --release -p polygpu-sim --example speed`.

use std::time::{Duration, Instant};

use polygpu_sim::{Device, Error, Shape};

/// The best of these is reported, since other work on the machine only ever slows a round down.
const ROUNDS: usize = 15;

fn main() -> Result<(), Error> {
    let cases = [
        ("naive_product", 128, Shape::new([4, 16, 1], [32, 8, 1]), 1),
        ("tiled_product", 128, Shape::new([8, 8, 1], [16, 16, 1]), 1),
        ("stream", 1024, Shape::linear(4096, 256), 1),
        ("divergent", 128, Shape::linear(64, 256), 1),
        ("stream", 4, Shape::linear(1, 256), 5000),
    ];
    let mut device = Device::new();
    let module = device.load(include_str!("speed.ptx"))?;
    println!("{:<14} {:>5} {:>28} {:>16}", "kernel", "n", "million thread-instructions/s", "µs a launch");
    for (name, n, shape, launches) in cases {
        let kernel = device.kernel(module, name)?;
        let values = vec![1.5f64; n * n];
        let arguments = [device.upload(&values)?.into(), device.upload(&values)?.into(), (n as u32).into()];
        let (mut best, mut instructions) = (Duration::MAX, 0);
        for _ in 0..ROUNDS {
            let start = Instant::now();
            for _ in 0..launches {
                instructions = device.launch(kernel, shape, &arguments)?.thread_instructions;
            }
            best = best.min(start.elapsed() / launches);
        }
        let microseconds = best.as_secs_f64() * 1e6;
        println!("{name:<14} {n:>5} {:>29.0} {microseconds:>16.1}", instructions as f64 / microseconds);
    }
    Ok(())
}
