//! x86-64. A call pushes its return address, so there is no link register.

mod decode;

use std::ops::Range;

pub use self::decode::{CALL_BYTES, decode, ends_with_call, slot_of_stub};
use super::{Registers, WORD, caller_by_frame_pointer, only};

/// The number of registers that unwinding follows. They are indexed by their DWARF numbers.
pub const REGISTERS: usize = 17;
/// The index of `rbp`.
pub const FRAME_POINTER: usize = 6;
/// The index of `rsp`.
pub const STACK_POINTER: usize = 7;
/// The index of `rip`.
pub const INSTRUCTION_POINTER: usize = 16;
/// The register in which a call leaves its return address, if it does not push it.
pub const LINK_REGISTER: Option<usize> = None;
/// The registers that a call leaves as they are, beside the stack pointer.
pub const PRESERVED: &[usize] = &[3, 6, 12, 13, 14, 15];

/// The machine in the header of an ELF file for this architecture.
pub const ELF_MACHINE: u16 = object::elf::EM_X86_64;
/// The size of the shortest instruction, in units of which Go's tables count.
pub const INSTRUCTION_UNIT: u8 = 1;
/// The distances from the thread pointer at which to look for a thread's own variables and keys.
pub const THREAD_DATA: Range<i64> = -8192..2048;

/// The code that returns from a signal handler: `mov $15, %rax; syscall`. musl's has no unwind table.
pub const SIGNAL_RETURN: &[u8] = &[0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05];
/// The code to which a thread of musl's returns last: `mov %eax, %edi; xor %eax, %eax; mov $60, %al; syscall`.
pub const THREAD_EXIT: &[u8] = &[0x89, 0xc7, 0x31, 0xc0, 0xb0, 0x3c, 0x0f, 0x05];
/// For each register, the word of a `ucontext_t` that holds it.
pub(super) const SIGNAL_CONTEXT: [u64; REGISTERS] = [18, 17, 19, 16, 14, 13, 15, 20, 5, 6, 7, 8, 9, 10, 11, 12, 21];

/// A return address as it is saved. This architecture does not sign them.
pub fn strip_signature(address: u64, _start_stack: u64) -> u64 {
    address
}

/// The caller's registers, for a function that has not touched the stack.
pub fn caller_of_frameless(registers: &Registers, read: impl Fn(u64) -> Option<u64>) -> Option<Registers> {
    caller_of_go_frame(0, registers, read)
}

/// The caller's registers, for a Go function whose frame has `size` bytes at this point.
pub fn caller_of_go_frame(size: u64, registers: &Registers, read: impl Fn(u64) -> Option<u64>) -> Option<Registers> {
    let return_slot = registers[STACK_POINTER]?.checked_add(size)?;
    // A function that has a frame saves the frame pointer at the frame's top.
    let frame_pointer = if size > 0 { return_slot.checked_sub(WORD).and_then(&read) } else { registers[FRAME_POINTER] };
    Some(only(read(return_slot)?, return_slot.checked_add(WORD)?, frame_pointer))
}

/// The caller's registers, for a Go function that has moved to another stack.
pub fn caller_of_go_switch(registers: &Registers, read: impl Fn(u64) -> Option<u64>) -> Option<Registers> {
    caller_by_frame_pointer(registers, read)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::arch::interrupted_by_signal;

    #[test]
    fn code_without_a_table_gives_its_callers_address_stack_and_frame() {
        let mut registers = [None; REGISTERS];
        registers[STACK_POINTER] = Some(100);
        registers[FRAME_POINTER] = Some(200);
        // Each word of the stack holds its own address plus 1000.
        let read = |address| Some(address + 1000);
        for (caller, expected) in [
            (caller_of_go_frame(0, &registers, read), [1100, 108, 200]),
            (caller_of_go_frame(24, &registers, read), [1124, 132, 1116]),
            (caller_by_frame_pointer(&registers, read), [1208, 216, 1200]),
            (interrupted_by_signal(&registers, read), [1268, 1260, 1220]),
        ] {
            let found =
                [INSTRUCTION_POINTER, STACK_POINTER, FRAME_POINTER].map(|index| caller.unwrap()[index].unwrap());
            assert_eq!(found, expected);
        }
        registers[FRAME_POINTER] = Some(201);
        assert_eq!(caller_by_frame_pointer(&registers, read), None);
    }
}
