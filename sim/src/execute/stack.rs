//! The local memory of one thread.

use std::ops::Range;

#[derive(Default)]
pub struct Stack {
    pub bytes: Vec<u8>,
    pub initialised: Vec<bool>,
}

impl Stack {
    /// What is added is uninitialised.
    pub fn resize(&mut self, size: usize) {
        self.bytes.resize(size, 0);
        self.initialised.resize(size, false);
    }

    pub fn write(&mut self, range: Range<usize>) -> &mut [u8] {
        self.initialised[range.clone()].fill(true);
        &mut self.bytes[range]
    }
}
