//! What unwinding knows of the processor. Each architecture has one file here, and one in the BPF program's `arch` folder.
//!
//! Nothing else assumes where a call leaves its return address. An unwind table names the register that holds it, which
//! may be a link register. For code without a table, the architecture's file has the rules and its decoder the means to
//! derive more.

#[cfg(any(target_arch = "aarch64", feature = "replay-arm64"))]
mod aarch64;
mod instruction;
#[cfg(not(any(target_arch = "aarch64", feature = "replay-arm64")))]
mod x86_64;

#[cfg(any(target_arch = "aarch64", feature = "replay-arm64"))]
pub use self::aarch64::*;
pub use self::instruction::{Effect, Flow, Instruction, Operand};
#[cfg(not(any(target_arch = "aarch64", feature = "replay-arm64")))]
pub use self::x86_64::*;

/// Whether this is arm64, for what a runtime lays out differently there.
pub const IS_ARM64: bool = ELF_MACHINE == object::elf::EM_AARCH64;
/// The size of an address in bytes.
pub const WORD: u64 = 8;
/// The smallest page that a file is mapped in.
pub const PAGE: u64 = 4096;

/// The registers in one frame. One whose value is lost is `None`.
pub type Registers = [Option<u64>; REGISTERS];

/// The registers that a signal interrupted, for a frame at [`SIGNAL_RETURN`]. `read` gives a word of the stack.
pub fn interrupted_by_signal(registers: &Registers, read: impl Fn(u64) -> Option<u64>) -> Option<Registers> {
    let context = registers[STACK_POINTER]?;
    Some(SIGNAL_CONTEXT.map(|word| read(context.checked_add(word * WORD)?)))
}

/// The caller's registers, for code that keeps a frame pointer. That points at the caller's, and the return address follows.
pub fn caller_by_frame_pointer(registers: &Registers, read: impl Fn(u64) -> Option<u64>) -> Option<Registers> {
    let record = registers[FRAME_POINTER].filter(|record| record % WORD == 0)?;
    caller_below(record.checked_add(2 * WORD)?, read)
}

/// The caller's registers, for a frame that ends at `top` with the caller's frame pointer and the return address.
pub fn caller_below(top: u64, read: impl Fn(u64) -> Option<u64>) -> Option<Registers> {
    Some(only(read(top.checked_sub(WORD)?)?, top, read(top.checked_sub(2 * WORD)?)))
}

/// The registers of a caller, for code that says nothing of any but these three.
pub fn only(return_address: u64, stack_pointer: u64, frame_pointer: Option<u64>) -> Registers {
    let mut registers = [None; REGISTERS];
    registers[INSTRUCTION_POINTER] = Some(return_address);
    registers[STACK_POINTER] = Some(stack_pointer);
    registers[FRAME_POINTER] = frame_pointer;
    registers
}
