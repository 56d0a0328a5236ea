//! What the parser and the verifier say about bad input.

use polygpu_ir::{Binary, Builder, Function, Linkage, Module, Op, Type, Value, filetest, parse, verify};

#[test]
fn messages_for_bad_text() {
    filetest::run("tests/errors", |input, name| {
        let frame = filetest::directive(input, "within").unwrap_or("BODY");
        let answer = |line| {
            let error = parse(&frame.replace("BODY", line).replace(';', "\n"), name).expect_err(line);
            format!("{line}\n    {error}\n")
        };
        input.lines().filter(|line| !line.starts_with("//")).map(answer).collect()
    });
}

/// Checks the verifier's message for a function of one `i32` that no text can describe.
fn check(expected: &str, build: impl FnOnce(&mut Builder, Value)) {
    let mut function = Function::new("f", Linkage::Export, &[Type::I32], &[]);
    let param = function.params()[0];
    let mut builder = Builder::new(&mut function);
    build(&mut builder, param);
    builder.return_(&[]);
    assert_eq!(verify(&Module { functions: vec![function], ..Module::default() }).unwrap_err().message, expected);
}

#[test]
fn messages_for_badly_built_functions() {
    check("operand 2 of `add` is not defined here", |builder, param| {
        let mut inner = param;
        builder.scope(&[], |builder, _| {
            inner = builder.int(Type::I32, 1);
            Vec::new()
        });
        builder.binary(Binary::Add, param, inner);
    });
    check("`fma` takes 3 operands, not 1", |builder, param| _ = builder.value(Op::Fma, &[param], Type::F32));
    check("255 is not a constant i8", |builder, _| _ = builder.value(Op::Const(255), &[], Type::I8));
    check("this `scope` has the wrong blocks or block parameters", |builder, _| _ = builder.inst(Op::Scope, &[], &[]));
    check("a block must end with `yield`, `break` or `return`", |builder, _| {
        let scope = builder.inst(Op::Scope, &[], &[]);
        builder.function.add_block(scope, &[]);
    });
    check("`break` must name an enclosing `loop` or `scope`", |builder, _| {
        let scope = builder.inst(Op::Scope, &[], &[]);
        builder.nested(scope, &[], |_, _| Vec::new());
        let condition = builder.bool(true);
        builder.if_then(condition, |builder| builder.break_(scope, &[]));
    });
    check("this `const` is in two places", |builder, _| {
        let constant = builder.inst(Op::Const(0), &[], &[Type::I8]);
        builder.function.append(builder.block, constant);
    });
}
