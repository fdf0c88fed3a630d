//! All that unwinding knows of x86-64. The BPF program's `x86_64.h` is its counterpart.

/// Registers are indexed by their DWARF numbers. The last is the return address, or in a frame its own address.
pub const REGISTERS: usize = 17;
pub const FRAME_POINTER: usize = 6;
pub const STACK_POINTER: usize = 7;
pub const INSTRUCTION_POINTER: usize = 16;
pub const WORD: u64 = 8;

/// A frame pointer points at its caller's, and the return address follows.
pub const FRAME_RECORD: u64 = 2 * WORD;

/// `mov $15, %rax; syscall`: the return from a signal handler. musl's has no unwind table.
pub const SIGNAL_RETURN: &[u8] = &[0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05];
/// There, the stack pointer is at a `ucontext_t`. These are the words in it that hold each register.
pub const SIGNAL_CONTEXT: [u64; REGISTERS] = [18, 17, 19, 16, 14, 13, 15, 20, 5, 6, 7, 8, 9, 10, 11, 12, 21];

pub const ELF_MACHINE: u16 = object::elf::EM_X86_64;
