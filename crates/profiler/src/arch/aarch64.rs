//! arm64. A call leaves its return address in the link register, and a function may sign it before it saves it.

mod decode;

use std::ops::Range;

pub use self::decode::{CALL_BYTES, decode, ends_with_call, slot_of_stub};
use super::{Registers, WORD, caller_by_frame_pointer, only};

/// The number of registers that unwinding follows. They are indexed by their DWARF numbers.
pub const REGISTERS: usize = 33;
/// The index of `x29`.
pub const FRAME_POINTER: usize = 29;
const LINK: usize = 30;
/// The index of `sp`.
pub const STACK_POINTER: usize = 31;
/// The index of `pc`.
pub const INSTRUCTION_POINTER: usize = 32;
/// The register in which a call leaves its return address, if it does not push it.
pub const LINK_REGISTER: Option<usize> = Some(LINK);
/// The registers that a call leaves as they are, beside the stack pointer.
pub const PRESERVED: &[usize] = &[19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29];

/// The machine in the header of an ELF file for this architecture.
pub const ELF_MACHINE: u16 = object::elf::EM_AARCH64;
/// The size of the shortest instruction, in units of which Go's tables count.
pub const INSTRUCTION_UNIT: u8 = 4;
/// The distances from the thread pointer at which to look for a thread's own variables and keys.
pub const THREAD_DATA: Range<i64> = -2048..8192;

/// The code that returns from a signal handler: `mov x8, #139; svc #0`. It has no unwind table.
pub const SIGNAL_RETURN: &[u8] = &[0x68, 0x11, 0x80, 0xd2, 0x01, 0, 0, 0xd4];
/// The code to which a thread of musl's returns last: `mov x8, #93; svc #0`.
pub const THREAD_EXIT: &[u8] = &[0xa8, 0x0b, 0x80, 0xd2, 0x01, 0, 0, 0xd4];
/// For each register, the word of the kernel's `rt_sigframe` that holds it. They are in order from word 39.
pub(super) const SIGNAL_CONTEXT: [u64; REGISTERS] = [
    39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 63, 64, 65, 66, 67,
    68, 69, 70, 71,
];

/// A return address without the signature that pointer authentication puts in its upper bits.
///
/// How many bits an address has depends on the kernel's build. The first thread's stack is at the top of that range.
pub fn strip_signature(address: u64, start_stack: u64) -> u64 {
    address & u64::MAX.checked_shr(start_stack.leading_zeros()).unwrap_or(u64::MAX)
}

/// The caller's registers, for a function that has not touched the stack.
pub fn caller_of_frameless(registers: &Registers, _read: impl Fn(u64) -> Option<u64>) -> Option<Registers> {
    Some(only(registers[LINK]?, registers[STACK_POINTER]?, registers[FRAME_POINTER]))
}

/// The caller's registers, for a Go function whose frame has `size` bytes at this point.
pub fn caller_of_go_frame(size: u64, registers: &Registers, read: impl Fn(u64) -> Option<u64>) -> Option<Registers> {
    if size == 0 {
        return caller_of_frameless(registers, read);
    }
    // Go saves the link register at the bottom of a frame, and the frame pointer just below that.
    let bottom = registers[STACK_POINTER]?;
    Some(only(read(bottom)?, bottom.checked_add(size)?, bottom.checked_sub(WORD).and_then(&read)))
}

/// The caller's registers, for a Go function that has moved to another stack.
pub fn caller_of_go_switch(registers: &Registers, read: impl Fn(u64) -> Option<u64>) -> Option<Registers> {
    let mut caller = caller_by_frame_pointer(registers, read)?;
    caller[STACK_POINTER] = caller[FRAME_POINTER]?.checked_add(WORD);
    Some(caller)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signature_is_stripped_however_many_bits_an_address_has() {
        assert_eq!(strip_signature(0x002a_aaaa_1234_5678, 0xffff_e000_0000), 0xaaaa_1234_5678);
        assert_eq!(strip_signature(0x002a_bcd5_1234_5678, 0x7f_e000_0000), 0x55_1234_5678);
    }
}
