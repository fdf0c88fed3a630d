//! x86-64. A call pushes its return address, so there is no link register.

/// The number of registers that unwinding follows. They are indexed by their DWARF numbers.
pub const REGISTERS: usize = 17;
/// The index of `rbp`.
pub const FRAME_POINTER: usize = 6;
/// The index of `rsp`.
pub const STACK_POINTER: usize = 7;
/// The index of `rip`.
pub const INSTRUCTION_POINTER: usize = 16;
/// The size of an address in bytes.
pub const WORD: u64 = 8;
/// The smallest page that a file is mapped in.
pub const PAGE: u64 = 4096;

/// The machine in the header of an ELF file for this architecture.
pub const ELF_MACHINE: u16 = object::elf::EM_X86_64;
/// The size of the shortest instruction, in units of which Go's tables count.
pub const GO_INSTRUCTION_UNIT: u8 = 1;

/// The code that returns from a signal handler: `mov $15, %rax; syscall`. musl's has no unwind table.
pub const SIGNAL_RETURN: &[u8] = &[0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05];
/// For each register, the word of a `ucontext_t` that holds it.
const SIGNAL_CONTEXT: [u64; REGISTERS] = [18, 17, 19, 16, 14, 13, 15, 20, 5, 6, 7, 8, 9, 10, 11, 12, 21];

/// The registers in one frame. One whose value is lost is `None`.
pub type Registers = [Option<u64>; REGISTERS];

/// The registers that a signal interrupted, for a frame at [`SIGNAL_RETURN`]. `read` gives a word of the stack.
pub fn interrupted_by_signal(registers: &Registers, read: impl Fn(u64) -> Option<u64>) -> Option<Registers> {
    let context = registers[STACK_POINTER]?;
    Some(SIGNAL_CONTEXT.map(|word| read(context.checked_add(word * WORD)?)))
}

/// The caller's registers, for a Go function whose frame has `size` bytes at this point.
pub fn caller_of_go_frame(size: u64, registers: &Registers, read: impl Fn(u64) -> Option<u64>) -> Option<Registers> {
    let return_slot = registers[STACK_POINTER]?.checked_add(size)?;
    // A function that has a frame saves the frame pointer at the frame's top.
    let frame_pointer = if size > 0 { return_slot.checked_sub(WORD).and_then(&read) } else { registers[FRAME_POINTER] };
    after_return(return_slot, frame_pointer, read)
}

/// The caller's registers, for code that keeps a frame pointer. That points at the caller's, and the return address follows.
pub fn caller_by_frame_pointer(registers: &Registers, read: impl Fn(u64) -> Option<u64>) -> Option<Registers> {
    let record = registers[FRAME_POINTER].filter(|record| record % WORD == 0)?;
    after_return(record.checked_add(WORD)?, read(record), read)
}

/// The registers after a return through a slot of the stack, for code that says nothing of the other registers.
fn after_return(slot: u64, frame_pointer: Option<u64>, read: impl Fn(u64) -> Option<u64>) -> Option<Registers> {
    let mut caller = [None; REGISTERS];
    caller[INSTRUCTION_POINTER] = Some(read(slot)?);
    caller[STACK_POINTER] = Some(slot.checked_add(WORD)?);
    caller[FRAME_POINTER] = frame_pointer;
    Some(caller)
}

#[cfg(test)]
mod tests {
    use super::*;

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
