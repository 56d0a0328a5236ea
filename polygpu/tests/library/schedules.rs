//! SCoPs as data, and supplied schedules.

use polygpu::model::Expr::{Counter, Int, Parameter};
use polygpu::model::{DependenceKind, Expr, Loop, Schedule, ScheduleError, Scop};
use polygpu::{Error, Program, args};

use crate::{HALVE, SAXPY, SWEEP, device, host, jit, program, ramp};

/// `c[i][j] = 0; for k: c[i][j] += a[i][k] * a[k][j]`
const PRODUCT: &str = "
export func @product(%n: i64, %a: ptr, %c: ptr) {
  %row = mul %n, 4
  for %i = 0 to %n {
    %ai = index %a, %i, %row
    %ci = index %c, %i, %row
    for %j = 0 to %n {
      %cij = index %ci, %j, 4
      store %cij, f32 0.0
      for %k = 0 to %n {
        %aik = index %ai, %k, 4
        %ak = index %a, %k, %row
        %akj = index %ak, %j, 4
        %left = load f32, %aik
        %right = load f32, %akj
        %term = fmul %left, %right
        %old = load f32, %cij
        %new = fadd %old, %term
        store %cij, %new
      }
    }
  }
}";

fn with_scop(text: &str) -> (Program, Scop) {
    let program = program(text);
    let scop = program.scops().unwrap().remove(0);
    (program, scop)
}

/// Loops around `body`, outermost first. The `parallel` ones are named by their positions in the list.
fn nest(positions: &[Expr], parallel: &[usize], body: Schedule) -> Schedule {
    positions.iter().enumerate().rev().fold(body, |body, (depth, position)| match parallel.contains(&depth) {
        true => Schedule::parallel(position.clone(), body),
        false => Schedule::sequential(position.clone(), body),
    })
}

#[track_caller]
fn refusal(program: &mut Program, scop: &Scop, schedule: Schedule) -> ScheduleError {
    match program.set_schedule(scop, schedule) {
        Err(Error::Schedule(error)) => error,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_scop_is_data() {
    let (_, scop) = with_scop(SWEEP);
    assert_eq!(
        (&*scop.function, scop.location.line, &scop.parameters[..]),
        ("sweep", 4, &["n", "row"].map(String::from)[..])
    );
    let [statement] = &scop.statements[..] else { panic!("{scop}") };
    assert_eq!((statement.counter("j"), statement.counter("k")), (Some(Counter(1)), None));
    assert_eq!(
        [[1, 4], [0, 4], [1, 5]].map(|point| statement.domain.evaluate(&point, &[5])),
        [Some(1), Some(0), Some(0)]
    );
    let accesses: Vec<_> = statement.accesses.iter().map(|access| (&*access.text, access.is_write)).collect();
    assert_eq!(accesses, [("a[i - 1][j]", false), ("a[i][j - 1]", false), ("a[i][j]", true)]);
    assert_eq!(
        scop.arrays[0].strides.iter().map(|stride| stride.evaluate(&[], &[5, 20])).collect::<Vec<_>>(),
        [Some(20), Some(4)]
    );

    let found: Vec<_> = scop.dependences.iter().map(|it| (it.kind, it.sink_access, it.distance.clone())).collect();
    assert_eq!(
        found,
        [(DependenceKind::Flow, 0, vec![Some(1), Some(0)]), (DependenceKind::Flow, 1, vec![Some(0), Some(1)])]
    );
    assert_eq!(
        [[1, 2, 2, 2], [1, 2, 2, 3]].map(|pair| scop.dependences[0].pairs.evaluate(&pair, &[5])),
        [Some(1), Some(0)]
    );
    assert_eq!(scop.source_order, nest(&[Counter(0), Counter(1)], &[], Schedule::Statement(0)));
    let plan = scop.plan.unwrap();
    assert!(plan.schedule.to_string().contains("parallel") && plan.kernels[0].statements == [0], "{plan}");
}

#[test]
fn a_scop_that_stays_on_the_host_says_why() {
    let (_, scop) =
        with_scop(&SAXPY.replace("%xp = index %x, %i, 4", "%before = sub %i, 1\n%xp = index %y, %before, 4"));
    assert_eq!(
        scop.dependences[0].to_string(),
        "S0 writes `y[i]` (line 11) before S0 reads `y[i - 1]` (line 7), at distance (1)"
    );
    assert!(scop.plan.is_err_and(|obstacle| obstacle.contains("wait")));
}

#[test]
fn legal_schedules_are_followed() {
    let ([i, j, k], n) = ([0, 1, 2].map(Counter), 19);
    let (only, update) = (Schedule::Statement(0), Schedule::Statement(1));
    let apart = |zeroing: &[Expr], update| Schedule::Sequence(vec![nest(zeroing, &[0, 1], only.clone()), update]);
    let tiles = [i.clone().floor_div(8) + j.clone().floor_div(8), j.clone().floor_div(8), i.clone(), j.clone()];
    let fused = Schedule::Sequence(vec![only.clone(), Schedule::sequential(k.clone(), update.clone())]);
    let cases = [
        (SWEEP, nest(&[i.clone() + j.clone(), Parameter(0) - j.clone()], &[1], only.clone()), 35),
        (SWEEP, nest(&[i.clone() * 2 + j.clone(), i.clone()], &[1], only.clone()), 52),
        (SWEEP, nest(&tiles, &[1], only.clone()), 5),
        (PRODUCT, nest(&[j.clone(), -i.clone()], &[0, 1], fused.clone()), 1),
        (PRODUCT, nest(&[i.clone(), j.clone()], &[1], fused), n),
        (PRODUCT, apart(&[i.clone(), j.clone()], nest(&[k, i, j], &[1, 2], update)), 1 + n),
    ];
    for (text, schedule, launches) in cases {
        let (mut program, scop) = with_scop(text);
        program.set_schedule(&scop, schedule.clone()).unwrap();
        assert_eq!(program.scops().unwrap()[0].plan.as_ref().unwrap().schedule, schedule);
        let [(ours, run), (expected, _)] = [program.jit(device()).unwrap(), jit(text, host())].map(|executable| {
            let mut result = ramp(n * n);
            let run = match text {
                SWEEP => executable.call("sweep", args![n, &mut result]),
                _ => executable.call("product", args![n, &ramp(n * n), &mut result]),
            };
            (result, run.unwrap())
        });
        assert_eq!((run.activity.offloaded, run.activity.launches), (1, launches as u64), "{schedule}");
        assert_eq!(ours, expected, "{schedule}");
    }
}

#[test]
fn the_compilers_own_schedule_can_be_supplied() {
    for text in [SAXPY, SWEEP, PRODUCT] {
        let (mut program, scop) = with_scop(text);
        program.set_schedule(&scop, scop.plan.as_ref().unwrap().schedule.clone()).unwrap();
        assert!(program.ptx("sm_90").unwrap().contains(".entry"));
    }
}

#[test]
fn an_illegal_schedule_is_refused_with_its_dependence() {
    let ((mut program, scop), [i, j]) = (with_scop(SWEEP), [0, 1].map(Counter));
    let before = program.ptx("sm_90").unwrap();
    for (positions, parallel, distance) in [
        ([i.clone(), j.clone()], 0, [1, 0]),
        ([i.clone(), j.clone()], 1, [0, 1]),
        ([i.clone() - j.clone(), j.clone()], 1, [0, 1]),
        ([j.clone() - i.clone(), j], 1, [1, 0]),
    ] {
        match refusal(&mut program, &scop, nest(&positions, &[parallel], Schedule::Statement(0))) {
            ScheduleError::Violates(dependence) => assert_eq!(dependence.distance, distance.map(Some), "{dependence}"),
            other => panic!("{other}"),
        }
    }
    assert_eq!(program.ptx("sm_90").unwrap(), before);
}

#[test]
fn malformed_schedules_are_explained() {
    let ((mut program, scop), [i, j, k]) = (with_scop(PRODUCT), [0, 1, 2].map(Counter));
    let list = |statements: &[usize]| Schedule::Sequence(statements.iter().copied().map(Schedule::Statement).collect());
    let around_both = |position| Schedule::parallel(position, list(&[0, 1]));
    let partial = Loop { positions: [(0, i.clone())].into(), is_parallel: true };
    let not_affine = "is not a sum of constant multiples and of floor divisions by positive constants";
    for (schedule, expected) in [
        (list(&[0]), "the schedule lacks S1"),
        (list(&[0, 1, 0]), "the schedule has S0 twice"),
        (list(&[0, 1, 2]), "the schedule has S2, which the SCoP lacks"),
        (Schedule::Band(vec![partial], list(&[0, 1]).into()), "a loop of the schedule has no position for S1"),
        (Schedule::Band(Vec::new(), list(&[0, 1]).into()), "a band of the schedule has no loop"),
        (around_both(k), "the position `c2` of S0 uses a counter that the statement lacks"),
        (around_both(Parameter(usize::MAX)), "uses a parameter that the SCoP lacks"),
        (around_both(i.clone() * j.clone()), not_affine),
        (around_both(i.clone().floor_div(0)), not_affine),
        (around_both(Expr::Bool(true) + Int(1)), not_affine),
        (nest(&[i, j], &[0, 1], list(&[0, 1])), "the schedule needs one more loop to keep a dependence: S1 "),
        (scop.source_order.clone(), "the schedule cannot run on a device: it has no parallel loop"),
    ] {
        let error = refusal(&mut program, &scop, schedule).to_string();
        assert!(error.contains(expected), "{error}");
    }
    let (_, foreign) = with_scop(SAXPY);
    assert!(matches!(refusal(&mut program, &foreign, Schedule::Statement(0)), ScheduleError::UnknownScop));
}

#[test]
fn a_loop_that_converges_takes_no_schedule() {
    let (mut program, scop) = with_scop(HALVE);
    let error = refusal(&mut program, &scop, scop.source_order.clone()).to_string();
    assert!(error.contains("the host must wait between the SCoP's steps"), "{error}");
}
