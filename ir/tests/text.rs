//! The text form: what is printed, and that it reads back.

use polygpu_ir::{Builder, Function, Level, Linkage, MAX_NESTING, Module, Type, filetest, parse, parse_source};

/// The printed form of `text`, which must itself print the same again.
fn reprint(text: &str) -> String {
    let printed = parse(text, "test.loop").unwrap_or_else(|error| panic!("{error}\n{text}")).to_string();
    let again = parse(&printed, "test.loop").unwrap_or_else(|error| panic!("{error}\n{printed}"));
    assert_eq!(again.to_string(), printed);
    printed
}

fn module_of(function: Function) -> Module {
    Module { functions: vec![function], ..Module::new(Level::Source, Vec::new()) }
}

#[test]
fn printed_form() {
    filetest::run("tests/print", |input, _| reprint(input));
}

#[test]
fn examples_of_the_manual() {
    let examples: Vec<&str> = include_str!("../../docs/loop-format.md").split("```loop\n").skip(1).collect();
    assert_eq!(examples.len(), 3);
    for example in examples {
        assert!(reprint(example.split("```").next().unwrap()).starts_with("version 1\n"));
    }
}

#[test]
fn byte_order_mark_and_crlf() {
    let text = include_str!("print/source.loop");
    assert_eq!(reprint(&format!("\u{feff}{}", text.replace('\n', "\r\n"))), reprint(text));
}

#[test]
fn constants_keep_their_bits() {
    let edges = [0, 1, -1, i64::MIN, i64::MAX, 0x7f80_0000, 0x7f80_0001, 0x7fc0_0000, 0x8000_0000, 0x7ff << 52];
    let scattered = (1..2000i64).map(|step| step.wrapping_mul(0x1e37_79b9_7f4a_7c15));
    for bits in edges.into_iter().chain(scattered) {
        let types = [Type::F32, Type::F64, Type::I8, Type::I64, Type::PTR, Type::Bool];
        let mut function = Function::new("f", Linkage::Export, &[], &types);
        let mut builder = Builder::new(&mut function);
        let values = types.map(|ty| builder.int(ty, bits));
        builder.return_(&values);
        let read = &parse(&module_of(function).to_string(), "test.loop").unwrap().functions[0];
        let returned = &read[read.terminator(read.body()).unwrap()].args;
        let found: Vec<_> = returned.iter().map(|&value| read.constant(value)).collect();
        assert_eq!(found, types.map(|ty| Some(ty.wrap(bits))));
    }
}

#[test]
fn names_are_made_valid_and_unique() {
    let mut function = Function::new("f", Linkage::Internal, &[Type::I8; 6], &[]);
    let names = ["x", "x", "x.1", "p->a", "0", ""].map(Into::into);
    function.names = function.params().iter().copied().zip(names).collect();
    Builder::new(&mut function).return_(&[]);
    let printed = reprint(&module_of(function).to_string());
    assert!(printed.contains("(%x: i8, %x.1: i8, %x.1.1: i8, %p__a: i8, %0: i8, %1: i8)"), "{printed}");
}

#[test]
fn nesting_has_a_limit() {
    let nest = |depth| format!("version 1\nfunc @f() {{\n{}{}}}", "if true {\n".repeat(depth), "}\n".repeat(depth));
    assert_eq!(reprint(&nest(MAX_NESTING)).matches("if").count(), MAX_NESTING);
    let error = parse(&nest(100_000), "test.loop").unwrap_err();
    assert_eq!(error.to_string(), "131:9: blocks are nested more than 128 deep");
}

#[test]
fn users_write_only_the_source_level() {
    let error = parse_source("version 1 host\n", "a.loop").unwrap_err();
    assert_eq!(
        error.render(&["a.loop".into()]),
        "a.loop:1:11: error: the host level is internal to polygpu; an input must be at the source level"
    );
}

/// A file with any one piece cut out is either valid or has a located error.
#[test]
fn damaged_files_are_handled() {
    let text = include_str!("print/source.loop").split("//>").next().unwrap();
    let pieces: Vec<&str> = text.split_inclusive([' ', '\n', ',', '(', '"']).collect();
    for cut in 0..pieces.len() {
        let damaged = [&pieces[..cut], &pieces[cut + 1..]].concat().concat();
        match parse(&damaged, "test.loop") {
            Ok(_) => drop(reprint(&damaged)),
            Err(error) => assert!(error.loc.line > 0, "{error}"),
        }
    }
}
