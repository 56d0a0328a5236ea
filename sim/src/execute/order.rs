//! The order in which blocks and warps run.

/// Gives ascending orders for seed 0, and pseudo-random ones for other seeds.
pub struct Order {
    state: u64,
}

impl Order {
    pub fn new(seed: u64) -> Order {
        Order { state: seed }
    }

    /// A xorshift generator, which keeps 0 at 0 and never reaches it from elsewhere.
    fn next(&mut self) -> u64 {
        self.state ^= self.state << 13;
        self.state ^= self.state >> 7;
        self.state ^= self.state << 17;
        self.state.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(32)
    }

    /// Steps through `0..count` with a stride that shares no factor with `count`, which needs no table.
    pub fn permutation(&mut self, count: u64) -> impl Iterator<Item = u64> + use<> {
        let (mut position, mut stride) = (0, 1);
        if self.state != 0 {
            (position, stride) = (self.next() % count, self.next() % count);
            while greatest_common_divisor(count, stride) != 1 {
                stride += 1;
            }
        }
        (0..count).map(move |_| {
            let current = position;
            position += stride;
            position -= if position >= count { count } else { 0 };
            current
        })
    }
}

fn greatest_common_divisor(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}
