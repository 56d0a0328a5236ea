//! Host code that waits for the device: loops that data ends, and calls back into the program.

use std::mem::offset_of;

use polygpu_abi::Runtime;
use polygpu_ir::{Binary, Builder, Compare, Inst, Type, Value};
use polygpu_poly::{Expr, Symbol};
use polygpu_scop::{Action, MAX_ROUNDS, Pause};

use super::arrays::Descriptors;
use super::index::{Indices, Magnitude};
use super::preload::Invariants;
use super::runtime::Link;

/// A pause, with the host's values for it.
pub struct Stop {
    action: Action,
    /// The device address of its record.
    record: Value,
    /// The function to call, and its context.
    callee: Vec<Value>,
}

/// Runs `body` until it breaks out of the loop that it is given. The model knows only so many rounds.
pub fn rounds(
    builder: &mut Builder,
    indices: &mut Indices,
    (link, session): (Link, Value),
    counter: Symbol,
    body: impl FnOnce(&mut Builder, &mut Indices, Inst),
) {
    let zero = builder.int(Type::I64, 0);
    builder.loop_(&[zero], &[], |builder, looping, carried| {
        let is_past_model = builder.compare_int(Compare::Eq, carried[0], MAX_ROUNDS);
        builder.if_then(is_past_model, |builder| {
            link.call(builder, offset_of!(Runtime, abandon), &[session]);
            builder.break_(looping, &[]);
        });
        indices.bind(counter, carried[0], Magnitude::constant(MAX_ROUNDS));
        body(builder, indices, looping);
        vec![builder.binary_int(Binary::Add, carried[0], 1)]
    });
}

impl Stop {
    pub fn new(builder: &mut Builder, invariants: &mut Invariants, descriptors: &Descriptors, pause: &Pause) -> Stop {
        let callee = match pause.action {
            Action::Leave => Vec::new(),
            Action::Call { function, context, .. } => {
                [function, context].map(|value| invariants.value(builder, value)).into()
            }
        };
        Stop { action: pause.action, record: descriptors.origin(builder, pause.record, false), callee }
    }

    /// `rounds` is the innermost loop that data ends.
    pub fn build(
        &self,
        builder: &mut Builder,
        indices: &mut Indices,
        (link, session): (Link, Value),
        is_reached: &Expr,
        rounds: Option<Inst>,
    ) {
        indices.when(builder, is_reached, |builder, _| match self.action {
            Action::Leave => {
                let leaves = link.ask(builder, offset_of!(Runtime, leaves), &[session, self.record], Type::I64);
                let leaves = builder.compare_int(Compare::Ne, leaves, 0);
                builder.if_then(leaves, |builder| builder.break_(rounds.expect("an exit is inside its loop"), &[]));
            }
            Action::Call { arguments, results, .. } => {
                let counts = [arguments, results].map(|count| builder.int(Type::I64, count as i64));
                let args = [&[session, self.record], &counts[..], &self.callee].concat();
                link.call(builder, offset_of!(Runtime, call), &args);
            }
        });
    }
}
