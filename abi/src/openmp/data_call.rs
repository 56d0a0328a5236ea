//! The calls that stand for data constructs in a host module, which the front end builds for the transfer passes.

/// Each takes `device, count, bases, pointers, sizes, types`, only reads the arrays, and returns when its copies are
/// complete.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DataCall {
    /// `target enter data`, or the start of `target data`.
    Enter,
    Exit,
    Update,
    /// The end of `target data`, where the variables of its body die.
    End,
}

impl DataCall {
    pub fn name(self) -> &'static str {
        match self {
            DataCall::Enter => "omp.enter",
            DataCall::Exit => "omp.exit",
            DataCall::Update => "omp.update",
            DataCall::End => "omp.end",
        }
    }

    pub fn from_name(name: &str) -> Option<DataCall> {
        [DataCall::Enter, DataCall::Exit, DataCall::Update, DataCall::End].into_iter().find(|call| call.name() == name)
    }
}
