//! Random programs give the same results after each pass, and touch no more memory.

use fastrand::Rng;
use polygpu_codegen::native::Jit;
use polygpu_ir::{Module, Remarks, verify};

use crate::generator::program;
use crate::interpreter::{ARRAY_ADDRESS, Outcome, run};
use crate::run_pass;

const PIPELINE: &str = "inline promote_scalars fold structure_exits fold cse dce licm_source induction fold cse dce \
                        induction_with_variable_steps quadratic_induction unroll licm_full fold cse_memory dce";
const ARRAY_LENGTH: usize = 160;

/// The three pointers as elements of the array, then the integers.
#[derive(Debug)]
struct Input([usize; 3], [i64; 3]);

fn array() -> Vec<i32> {
    (0..ARRAY_LENGTH as i32).map(|element| element * 7 % 11 - 3).collect()
}

fn interpret(module: &Module, Input(pointers, numbers): &Input, is_source: bool) -> Result<Outcome, &'static str> {
    let addresses = pointers.map(|element| ARRAY_ADDRESS + 4 * element as i64);
    run(module, &[addresses, *numbers].concat(), &array(), is_source)
}

/// Inputs for which the program ends and does nothing undefined, with what it then does.
fn defined_runs(module: &Module, rng: &mut Rng) -> Vec<(Input, Outcome)> {
    let edges = [i8::MAX.into(), 255, i16::MIN.into(), i32::MAX.into(), i32::MIN.into(), i64::MAX, i64::MIN];
    let mut runs = Vec::new();
    for attempt in 0..8 {
        let [n, m, w] = [(); 3].map(|()| match attempt >= 4 && rng.bool() {
            true => edges[rng.usize(..edges.len())].wrapping_add(rng.i64(-3..4)),
            false => rng.i64(-2..7),
        });
        let input = Input([0, 80, rng.usize(76..85)], [(n as i32).into(), (m as i32).into(), w]);
        // The first elements belong to the `restrict` pointer alone, so a stray cursor must not get near them.
        let stays_apart =
            |outcome: &Outcome| outcome.loaded.union(&outcome.stored).all(|element| !(8..40).contains(element));
        let outcome = interpret(module, &input, true).ok().filter(stays_apart);
        runs.extend(outcome.map(|outcome| (input, outcome)));
    }
    runs
}

fn apply(pass: &str, module: &mut Module) -> bool {
    let remarks = &mut Remarks::default();
    if pass == "inline" {
        return polygpu_opt::inline(module, &|_| true, &mut |_, _| {}, remarks) | polygpu_opt::remove_unused(module);
    }
    module.functions.iter_mut().fold(false, |changed, f| run_pass(pass, f, remarks) | changed)
}

/// Gives how many runs were compared in which some loop has become a `for`.
fn check(seed: u64, passes: &[&str]) -> usize {
    let mut module = program(seed);
    let runs = defined_runs(&module, &mut Rng::with_seed(seed));
    for pass in passes {
        let before = module.clone();
        apply(pass, &mut module);
        let context = || format!("seed {seed}: {pass} turned\n{before}\ninto\n{module}");
        verify(&module).unwrap_or_else(|error| panic!("{error}\n{}", context()));
        for (input, expected) in &runs {
            let found =
                interpret(&module, input, false).unwrap_or_else(|fault| panic!("{input:?} {fault}\n{}", context()));
            let is_same =
                (found.result, &found.array, &found.stored) == (expected.result, &expected.array, &expected.stored);
            assert!(is_same && found.loaded.is_subset(&expected.loaded), "{input:?} differs\n{}", context());
        }
    }
    if module.to_string().contains("for.nowrap") { runs.len() } else { 0 }
}

/// `POLYGPU_FUZZ_SEEDS=FIRST..END` tries other programs.
fn seeds() -> std::ops::Range<u64> {
    let Ok(text) = std::env::var("POLYGPU_FUZZ_SEEDS") else { return 0..250 };
    let (first, end) = text.split_once("..").expect("a range of seeds");
    first.parse().expect("a first seed")..end.parse().expect("an end of the seeds")
}

#[test]
fn the_usual_order_keeps_behaviour() {
    let passes: Vec<&str> = PIPELINE.split_whitespace().collect();
    assert!(seeds().map(|seed| check(seed, &passes)).sum::<usize>() > seeds().count() / 2);
}

#[test]
fn any_order_keeps_behaviour() {
    let shuffled = |seed: u64| {
        let mut passes: Vec<&str> = PIPELINE.split_whitespace().collect();
        Rng::with_seed(seed).shuffle(&mut passes[3 * (seed % 2) as usize..]);
        check(seed, &passes)
    };
    assert!(seeds().map(shuffled).sum::<usize>() > seeds().count() / 2);
}

#[test]
fn machine_code_of_the_result_does_what_the_source_did() {
    type Main = extern "C" fn(*mut i32, *mut i32, *mut i32, i32, i32, i64) -> i64;
    for seed in seeds().step_by(5) {
        let mut module = program(seed);
        let runs = defined_runs(&module, &mut Rng::with_seed(seed));
        for pass in PIPELINE.split_whitespace() {
            apply(pass, &mut module);
        }
        let jit = Jit::new(&module, &[]).expect("a module that compiles");
        // SAFETY: this is the generated function's signature, and the interpreter has seen these runs stay in bounds.
        let main: Main = unsafe { std::mem::transmute(jit.function("main").expect("an exported function")) };
        for (Input(pointers, [n, m, w]), expected) in runs {
            let mut array = array();
            let start = array.as_mut_ptr();
            let [a, b, c] = pointers.map(|element| start.wrapping_add(element));
            let result = main(a, b, c, n as i32, m as i32, w);
            assert_eq!((result, array), (expected.result, expected.array), "seed {seed}\n{module}");
        }
    }
}
