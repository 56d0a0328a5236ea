//! The public questions of `alias` and `motion`, and the limits that need a large input.

use polygpu_ir::{Function, Inst, Op, Remarks, Value, parse, verify};
use polygpu_opt::alias::{AliasInfo, underlying_object};
use polygpu_opt::motion::{DependenceOracle, Motion, effects, is_pure, is_speculatable, writes_memory};

fn function(text: &str) -> Function {
    parse(&format!("version 1 kernel\n{text}"), "test.loop").expect("valid IR").functions.remove(0)
}

fn named(f: &Function, name: &str) -> Value {
    f.names.iter().find(|(_, other)| &***other == name).map(|(&value, _)| value).expect("a named value")
}

fn defining(f: &Function, name: &str) -> Inst {
    f.def_inst(named(f, name)).expect("a result")
}

#[test]
fn operations_are_classified_by_their_effects() {
    let f = function(
        "func @f(%p: ptr, %n: i32, %x: f64) {
           %sum = add %n, 1
           %by_two = sdiv %n, 2
           %by_minus_one = sdiv %n, -1
           %by_n = udiv 1, %n
           %fixed = load.invariant i32, %p
           %loaded = load i32, %p
           %quiet = log %x
           %loud = log.errno %x
           %left = scope ^inner -> i32 { break ^inner %n }
           %counted = for %i = 0 to %n { store %p, %i }
         }",
    );
    let names = ["sum", "by_two", "by_minus_one", "by_n", "fixed", "loaded", "quiet", "loud", "left", "counted"];
    let those = |test: fn(&Function, Inst) -> bool| {
        names.into_iter().filter(|name| test(&f, defining(&f, name))).collect::<Vec<_>>()
    };
    assert_eq!(those(is_speculatable), ["sum", "by_two", "quiet"]);
    assert_eq!(those(is_pure), ["sum", "by_two", "by_minus_one", "by_n", "fixed", "quiet", "left"]);
    assert_eq!(
        those(|f, inst| effects(f, inst).is_removable()),
        ["sum", "by_two", "by_minus_one", "by_n", "fixed", "loaded", "quiet", "left"]
    );
    assert_eq!(those(writes_memory), ["counted"]);
}

#[test]
fn objects_are_found_through_merges_that_agree() {
    let f = function(
        "func @f(%a: ptr, %b: ptr, %n: i32, %c: bool) {
           %inside = field %a, 8
           %agreed = select %c, %a, %inside
           %disputed = select %c, %a, %b
           _, %walked, %swapped, _ = for %i = 0 to %n with (%p = %agreed, %x = %a, %y = %b) {
             %next = index %p, 1, 4
             yield %next, %y, %x
           }
         }",
    );
    for (pointer, object) in [("inside", "a"), ("next", "a"), ("walked", "a"), ("disputed", "disputed"), ("x", "x")] {
        assert_eq!(underlying_object(&f, named(&f, pointer)), named(&f, object), "{pointer}");
    }
}

#[test]
fn each_source_of_information_allows_more_but_none_passes_a_barrier() {
    struct AllIndependent;
    impl DependenceOracle for AllIndependent {
        fn are_independent(&self, _: &Function, _: Inst, _: Inst) -> bool {
            true
        }
    }
    let f = function(
        "func @f(%a: ptr noalias, %b: ptr, %c: ptr, %n: i32) {
           %sum = add %n, 1
           %from_a = load i32, %a
           %from_b = load i32, %b
           store %c, %n
           barrier
         }",
    );
    let find = |op: Op| f.walk(f.body()).into_iter().find(|&inst| f[inst].op == op).expect("such an operation");
    let aliases = AliasInfo::new(&f);
    let with_aliases = Motion { aliases: Some(&aliases), dependences: None };
    let with_oracle = Motion { dependences: Some(&AllIndependent), ..with_aliases };
    let passing = |motion: Motion, op| {
        ["sum", "from_a", "from_b"].map(|name| motion.may_reorder(&f, defining(&f, name), find(Op::clone(op))))
    };
    assert_eq!(passing(Motion::default(), &Op::Store), [true, false, false]);
    assert_eq!(passing(with_aliases, &Op::Store), [true, true, false]);
    assert_eq!(passing(with_oracle, &Op::Store), [true, true, true]);
    assert_eq!(passing(with_oracle, &Op::Barrier), [true, false, false]);
}

#[test]
fn inlining_stops_at_its_budget() {
    // Each level doubles the size, so that inlining all of them would give a billion stores.
    let level = |n: u32| format!("func @f{n}(%p: ptr) {{\n call @f{0}(%p)\n call @f{0}(%p)\n}}\n", n + 1);
    let text = format!("version 1\n{}func @f30(%p: ptr) {{ store %p, i32 0 }}", (0..30).map(level).collect::<String>());
    let (mut module, mut remarks) = (parse(&text, "test.loop").expect("valid IR"), Remarks::default());
    polygpu_opt::inline(&mut module, &|_| true, &mut |_, _| {}, &mut remarks);
    assert!(module.functions.iter().all(|f| polygpu_opt::size(f) < 5_000));
    assert!(remarks.0.iter().any(|remark| remark.message.ends_with("is not inlined: it is too large")));
}

#[test]
fn a_scope_with_hundreds_of_exits_stays_and_the_one_around_it_goes() {
    let exits = "if %c { break ^inner 1 }\n store %p, i32 0\n".repeat(300);
    let inner = format!("%r = scope ^inner -> i32 {{\n {exits} if %d {{ break ^outer }}\n yield 2\n}}");
    let text =
        format!("version 1\nfunc @f(%c: bool, %d: bool, %p: ptr) {{ scope ^outer {{\n{inner}\n store %p, %r\n}} }}");
    let mut module = parse(&text, "test.loop").expect("valid IR");
    assert!(polygpu_opt::structure_exits(&mut module.functions[0], &mut Remarks::default()));
    assert_eq!(verify(&module), Ok(()));
    assert_eq!(module.to_string().matches("scope ^").count(), 1);
}
