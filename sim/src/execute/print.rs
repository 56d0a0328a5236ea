//! `vprintf`, which the driver supplies. The text goes to C's `stdout` at once.

use std::ffi::{CString, c_char, c_int};

use super::access::{Data, Effect};
use super::warp::{Group, Warp};
use super::{Machine, Result, finding};
use crate::error::FaultKind;
use crate::hardware::WARP_SIZE;
use crate::lanes::lanes_of;
use crate::program::instruction::{Access, Address, Mode, Operand, Slot, Space};
use crate::program::types::Type;

unsafe extern "C" {
    fn snprintf(text: *mut c_char, size: usize, format: *const c_char, ...) -> c_int;
    fn putchar(byte: c_int) -> c_int;
}

/// Gives the 1, 4 or 8 bytes at an address.
type Read<'r, E> = &'r mut dyn FnMut(u64, u64) -> std::result::Result<u64, E>;

impl Machine<'_> {
    /// Runs in the frame of `vprintf`, and leaves the number of arguments as its result.
    pub(super) fn print(&mut self, warp: &mut Warp, group: Group) -> Result<()> {
        let frame = &warp.frames[group.frame];
        let function = &self.code.functions[frame.function];
        let place = |slot: &Slot| match *slot {
            Slot::Frame { offset, bytes } => Some((frame.local_start + offset as usize, bytes)),
            Slot::Value { .. } => None,
        };
        let places: Vec<_> = function.parameters.iter().chain(&function.results).map(place).collect();
        for lane in lanes_of(group.mask) {
            let [Some((format, 8)), Some((arguments, 8)), Some((result, 4))] = places[..] else {
                return Err(finding(FaultKind::Trap, lane, "`vprintf` is declared with the wrong parameters"));
            };
            let stack = &warp.threads.stacks[lane].bytes;
            let [format, arguments] = [format, arguments].map(|start| Data::read(&stack[start..start + 8]).0);
            let mut read = |address: u64, bytes: u64| -> Result<u64> {
                let (mut data, element) = (Data::default(), Type { bits: bytes as u8 * 8, ..Type::U64 });
                let unused = Address { base: Operand::ZERO, offset: 0, narrow: false };
                let access = Access { space: Space::Generic, address: unused, element, elements: 1, mode: Mode::Weak };
                self.access(
                    &mut warp.threads,
                    &access,
                    &[address; WARP_SIZE],
                    1 << lane,
                    &mut Effect::Read(&mut data),
                )?;
                Ok(data.0[0][lane])
            };
            let (text, count) = expand_format(&mut read, format, arguments)?;
            // SAFETY: `putchar` takes any byte.
            text.into_iter().for_each(|byte| _ = unsafe { putchar(byte.into()) });
            warp.threads.stacks[lane].write(result..result + 4).copy_from_slice(&count.to_le_bytes());
        }
        self.return_to_caller(warp, group);
        Ok(())
    }
}

fn string<E>(read: Read<E>, start: u64, limit: u64) -> std::result::Result<Vec<u8>, E> {
    let bytes = (0..limit).map(|offset| read(start.wrapping_add(offset), 1).map(|byte| byte as u8));
    bytes.take_while(|byte| !matches!(byte, Ok(0))).collect()
}

/// The text of a call of `vprintf`, and how many arguments it took. What is no known conversion is copied.
///
/// `read` gives the 1, 4 or 8 bytes at an address.
pub fn expand_format<E>(read: Read<E>, format: u64, mut arguments: u64) -> std::result::Result<(Vec<u8>, u32), E> {
    let (mut text, mut count) = (Vec::new(), 0);
    let format = string(read, format, u64::MAX)?;
    let mut next = |read: Read<E>, bytes: u64| {
        count += 1;
        arguments = arguments.next_multiple_of(bytes).wrapping_add(bytes);
        read(arguments.wrapping_sub(bytes), bytes)
    };
    let mut rest = &format[..];
    while let Some(start) = rest.iter().position(|&byte| byte == b'%') {
        text.extend(&rest[..start]);
        rest = &rest[start + 1..];
        let (mut prefix, mut is_long) = (String::from("%"), false);
        while let Some((&byte, after)) = rest.split_first().filter(|(byte, _)| b"#-+ .*0123456789hljzt".contains(byte))
        {
            match byte {
                b'*' => match next(read, 4)? as i32 {
                    ..0 if prefix.ends_with('.') => _ = prefix.pop(),
                    number => prefix += &number.to_string(),
                },
                b'l' | b'j' | b'z' | b't' => is_long = true,
                _ => prefix.push(byte.into()),
            }
            rest = after;
        }
        let Some((&letter, after)) = rest.split_first() else { break };
        rest = after;
        let bare = prefix.trim_end_matches('h');
        macro_rules! converted {
            ($prefix:expr, $value:expr) => {{
                let conversion = CString::new(format!("{}{}", $prefix, char::from(letter))).expect("no zero byte");
                let value = $value;
                // SAFETY: the prefix has no letter but a length, so there is one conversion, which takes a value of
                // this type. The buffer has the size that is passed.
                let write =
                    |to: &mut [u8]| unsafe { snprintf(to.as_mut_ptr().cast(), to.len(), conversion.as_ptr(), value) };
                let mut piece = vec![0; write(&mut []).max(0) as usize + 1];
                write(&mut piece);
                text.extend(&piece[..piece.len() - 1]);
            }};
        }
        match letter {
            b'%' => text.push(b'%'),
            b'd' | b'i' | b'u' | b'o' | b'x' | b'X' if is_long => converted!(format!("{bare}ll"), next(read, 8)?),
            b'd' | b'i' | b'u' | b'o' | b'x' | b'X' | b'c' => converted!(prefix, next(read, 4)? as c_int),
            b'p' => converted!(bare, next(read, 8)?),
            b'f' | b'F' | b'e' | b'E' | b'g' | b'G' | b'a' | b'A' => converted!(bare, f64::from_bits(next(read, 8)?)),
            b's' => {
                let limit = bare.split_once('.').map_or(u64::MAX, |(_, digits)| digits.parse().unwrap_or(0));
                let mut bytes = match next(read, 8)? {
                    0 => b"(null)".to_vec(),
                    address => string(read, address, limit)?,
                };
                bytes.push(0);
                converted!(bare, bytes.as_ptr());
            }
            _ => text.extend(prefix.bytes().chain([letter])),
        }
    }
    text.extend(rest);
    Ok((text, count))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_are_read_at_their_natural_alignment() {
        let mut memory = [(-7i64).to_le_bytes(), 2.5f64.to_le_bytes(), (1u64 << 40).to_le_bytes()].concat();
        memory.extend([3u64, 40].iter().flat_map(|word| word.to_le_bytes()));
        memory.extend(b"hello\0%4d|%.2f|%zx|%.*s|%%|%n\n\0");
        let mut read = |address, bytes| Ok(Data::read(&memory[address as usize..][..bytes as usize]).0);
        let expanded = expand_format::<()>(&mut read, 46, 0).ok();
        assert_eq!(expanded, Some((b"  -7|2.50|10000000000|hel|%|%n\n".to_vec(), 5)));
    }
}
