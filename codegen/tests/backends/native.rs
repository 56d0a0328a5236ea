//! Objects, embeddable code and the JIT.

use std::mem::transmute;
use std::process::Command;

use polygpu_codegen::native::{self, Jit, Target};
use polygpu_ir::{Math, Module};

use crate::support::{module, output_of};

const LIBRARY: &str = r#"
    import func @puts(ptr) -> i32
    import func @widened(i8, i16, bool) -> i32
    data @greeting = "hello"

    func @greet() { call @puts(@greeting) }

    export func @own_address() -> ptr { return @own_address }

    export func @mixed(%a: i8, %b: i16, %c: i32, %d: i64, %e: ptr, %f: bool, %g: i32, %h: i32, %i: i32, %x: f32) -> f64 {
      call @greet()
      %counter = address @counter
      %total = call @widened(%a, %b, %f)
      %sum = add %total, %i
      store %counter, %sum
      %cubed = pow %x, 3
      %whole = floor %cubed
      %wide = fconvert %whole to f64
      return %wide
    }"#;

const CALLER: &str = r#"
    #include <stdio.h>
    int counter;
    /* Declared wider than the caller has it, to see the extension. */
    int widened(int a, int b, int flag) { return a + b + flag; }
    void *own_address(void);
    double mixed(signed char, short, int, long, void *, _Bool, int, int, int, float);
    int main(void) {
        double result = mixed(-1, -300, 0, 0, 0, 1, 0, 0, 1000, 1.5f);
        printf("%g %d %d\n", result, counter, own_address() == (void *)own_address);
    }"#;

/// A folder with `library.o`.
fn folder_with_object(target: Target) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("library.o"), native::object(&module("source", LIBRARY), target).unwrap())
        .unwrap();
    folder
}

#[test]
fn objects_link_into_programs_and_shared_libraries() {
    let folder = folder_with_object(Target::HOST);
    std::fs::write(folder.path().join("caller.c"), CALLER).unwrap();
    let gcc = |arguments: &str| output_of(Command::new("gcc").args(arguments.split(' ')).current_dir(&folder));
    gcc("-shared library.o -o library.so -lm -Wl,-z,text");
    for inputs in ["library.o", "-no-pie library.o", "./library.so"] {
        gcc(&format!("caller.c {inputs} -lm -o program"));
        assert_eq!(output_of(Command::new(folder.path().join("program")).current_dir(&folder)), "hello\n3 700 1\n");
    }
}

#[test]
fn objects_have_their_machine_symbols_and_stack_note() {
    for (target, machine) in [(Target::X86_64, "X86-64"), (Target::Aarch64, "AArch64")] {
        let folder = folder_with_object(target);
        let listing = output_of(Command::new("readelf").args(["-hSsW", "library.o"]).current_dir(&folder));
        let has_line = |words: &[&str]| listing.lines().any(|line| words.iter().all(|word| line.contains(word)));
        let lines: [&[&str]; 7] = [
            &["Machine", machine],
            &[".note.GNU-stack"],
            &["FUNC", "GLOBAL", " mixed"],
            &["FUNC", "LOCAL", " greet"],
            &["OBJECT", "LOCAL", " greeting"],
            &["UND", " powf"],
            &["UND", " counter"],
        ];
        assert!(lines.into_iter().all(has_line), "{listing}");
    }
}

/// Uses a frame of many pages, float constants, a call through a table, and overflow checks.
fn region() -> Module {
    module(
        "host",
        "export func @region(%table: ptr, %a: i64, %b: i64) -> i64 {
          %frame = alloca 100000 align 8
          %end = field %frame, 99992
          %unsigned = utof %a to f64
          %size = fabs %unsigned
          %scaled = fmul %size, 1.5
          %whole = ftou %scaled to i64
          store %end, %whole
          %sum = overflows add %a, %b
          %difference = overflows sub %a, %b
          %product = overflows mul %a, %b
          %callee = load ptr, %table
          %result = call_indirect %callee(%end, %sum, %difference, %product) -> i64
          return %result
        }",
    )
}

extern "C" fn summary(number: &i64, sum: bool, difference: bool, product: bool) -> i64 {
    number % 1000 * 1000 + i64::from(sum) * 100 + i64::from(difference) * 10 + i64::from(product)
}

#[test]
fn region_code_runs_wherever_it_is_put() {
    let function = &region().functions[0];
    assert!(native::region_code(function, Target::Aarch64).unwrap().len().is_multiple_of(4));
    let code = native::region_code(function, Target::HOST).unwrap();
    let length = code.len() + 16;
    // SAFETY: the mapping is new and long enough, and holds a function of this signature until it is unmapped.
    let results = unsafe {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        let pages = libc::mmap(std::ptr::null_mut(), length, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0);
        assert_ne!(pages, libc::MAP_FAILED);
        let start = pages.cast::<u8>().add(16);
        start.copy_from(code.as_ptr(), code.len());
        assert_eq!(libc::mprotect(pages, length, libc::PROT_READ | libc::PROT_EXEC), 0);
        let region: extern "C" fn(&*const (), i64, i64) -> i64 = transmute(start);
        let results = [(10, 3), (2, i64::MAX), (0, i64::MIN)].map(|(a, b)| region(&(summary as *const ()), a, b));
        libc::munmap(pages, length);
        results
    };
    assert_eq!(results, [15_000, 3_101, 10]);
}

#[test]
fn region_code_refuses_symbols() {
    for statement in ["address @table", "exp %x", "floor %x"] {
        let region = module("host", &format!("func @region(%x: f64, %p: ptr) {{\n%r = {statement}\nstore %p, %r }}"));
        let error = native::region_code(&region.functions[0], Target::X86_64).unwrap_err();
        assert_eq!(error.to_string(), "2:1: the host code of a region cannot use a library or any other symbol");
    }
}

#[test]
fn clif_names_each_function() {
    let text = native::clif(&region(), Target::Aarch64).unwrap();
    assert!(
        text.starts_with("; region\nfunction u0:0(i64, i64, i64) -> i64") && text.contains("smul_overflow"),
        "{text}"
    );
}

#[test]
fn jit_takes_symbols_from_the_caller_and_the_libraries() {
    static LIMIT: i64 = 40;
    extern "C" fn labs(number: i64) -> i64 {
        number + 1
    }
    let items = r#"
        import func @labs(i64) -> i64
        import func @strlen(ptr) -> i64
        import func @never_called()
        data @text = "ab"
        func @hidden() {}
        export func @f() -> i64 {
          %at = address @limit
          %limit = load i64, %at
          %length = call @strlen(@text)
          %sum = add %limit, %length
          %more = call @labs(%sum)
          return %more
        }"#;
    let jit = Jit::new(&module("source", items), &[("limit", (&raw const LIMIT).cast()), ("labs", labs as _)]).unwrap();
    // SAFETY: that is the function's signature, and `jit` is alive.
    let function: extern "C" fn() -> i64 = unsafe { transmute(jit.function("f").unwrap()) };
    assert_eq!(function(), 43);
    assert_eq!(["hidden", "labs", "text", "missing"].map(|name| jit.function(name)), [None; 4]);
}

#[test]
fn every_math_function_comes_from_libm() {
    let both_widths = |math: &Math| {
        let (name, operands) = (math.name(), |value| vec![value; math.arity()].join(", "));
        format!(
            "export func @both_{name}(%x: f32, %y: f64) -> f64 {{
              %single = {name} {}
              %double = {name} {}
              %wide = fconvert %single to f64
              %difference = fsub %wide, %double
              return %difference
            }}\n",
            operands("%x"),
            operands("%y")
        )
    };
    let jit = Jit::new(&module("source", &Math::ALL.iter().map(both_widths).collect::<String>()), &[]).unwrap();
    for math in Math::ALL {
        let address = jit.function(&format!("both_{}", math.name())).unwrap();
        // SAFETY: that is the function's signature, and `jit` is alive.
        let difference: extern "C" fn(f32, f64) -> f64 = unsafe { transmute(address) };
        let x = if *math == Math::Acosh { 1.5 } else { 0.5 };
        assert!(difference(x, x.into()).abs() < 1e-6, "{math:?}");
    }
}

#[test]
fn refusals() {
    let clash = "this operation needs the C library's `floor`, but `@floor` is something else";
    for (items, expected) in [
        ("import func @absent()\nfunc @f() { call @absent() }", "3:13: `@absent` is in neither the C library nor libm"),
        ("func @floor(%x: f64) -> f64 {\n%y = floor %x\nreturn %y }", &format!("3:6: {clash}")),
        ("import func @floor(i32)\nfunc @f(%x: f64) { floor %x }", &format!("3:20: {clash}")),
        ("func @f() { alloca 4294967295 align 64 }", "2:13: the function needs more than 536870912 bytes of stack"),
        ("func @f() { barrier }", "2:13: this operation exists only on a device"),
    ] {
        assert_eq!(Jit::new(&module("kernel", items), &[]).err().unwrap().to_string(), expected);
    }
}

#[test]
fn locals_can_be_more_aligned_than_the_stack() {
    let items = "export func @f() -> i64 {
          %small = alloca 1 align 1
          %page = alloca 8 align 4096
          %address = bitcast %page to i64
          return %address
        }";
    let jit = Jit::new(&module("source", items), &[]).unwrap();
    // SAFETY: that is the function's signature, and `jit` is alive.
    let address: extern "C" fn() -> u64 = unsafe { transmute(jit.function("f").unwrap()) };
    assert_eq!(address() % 4096, 0);
}
