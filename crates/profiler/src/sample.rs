//! One sample, as it was taken: who ran, and the raw state of its stacks.

use binnacle_linux::process::ProgramAddresses;
use binnacle_profile::{Attributes, State};

use crate::abi::InterpretedFrame;
use crate::arch::REGISTERS;
use crate::bytes::u64_at;

/// Identifies a process. A PID alone does not, since PIDs are reused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ProcessKey {
    /// Its ID in the agent's PID namespace.
    pub pid: u32,
    /// When it started, by the kernel's own record.
    pub start_time: u64,
}

/// What a sample stands for in each state, in the unit of its profile.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spent {
    pub running: u64,
    pub blocked: u64,
    pub waiting: u64,
}

impl Spent {
    /// A tick of the clock, in a profile of the CPU.
    pub const TICK: Self = Self { running: 1, blocked: 0, waiting: 0 };

    /// The states that it has any time in.
    pub fn by_state(self) -> impl Iterator<Item = (State, u64)> {
        State::ALL.into_iter().zip([self.running, self.blocked, self.waiting]).filter(|(_, value)| *value > 0)
    }

    /// Whether it stands for a wait.
    pub fn is_wait(self) -> bool {
        self.blocked > 0 || self.waiting > 0
    }

    /// Whether it stands for no time. Such a sample only makes its process known.
    pub fn is_nothing(self) -> bool {
        self == Self::default()
    }
}

/// What one thread was doing at one moment.
#[derive(Default)]
pub struct Sample {
    /// The thread's process.
    pub key: ProcessKey,
    /// When it was taken, in nanoseconds on the monotonic clock.
    pub time: u64,
    /// What it adds to the counts of its stack.
    pub spent: Spent,
    /// A number that changes with each exec.
    pub exec_id: u64,
    /// The process's number of pages of code, which changes when code is mapped or unmapped.
    pub executable_pages: u64,
    /// A number that changes when any of the process's mappings does, or 0 on a kernel that has none.
    pub mapping_changes: u64,
    /// The thread's ID.
    pub tid: u32,
    /// The PID of the process's parent.
    pub parent: u32,
    /// Which program the process ran.
    pub program: ProgramAddresses,
    /// The name of the process's first thread.
    pub process_name: String,
    /// The thread's name.
    pub thread_name: String,
    /// The paths of the thread's cgroups. Only a program's first sample has them.
    pub cgroups: Vec<String>,
    /// A number that tells the process's executable from others.
    pub executable: u64,
    /// The profiler labels of the goroutine that ran.
    pub labels: Attributes,
    /// The addresses on the kernel's stack, leaf first.
    pub kernel: Vec<u64>,
    /// The thread's state in user space.
    pub user: User,
}

/// A thread's state in user space.
#[derive(Default)]
#[expect(clippy::large_enum_variant, reason = "nearly every sample has a stack")]
pub enum User {
    /// It has none: it is a kernel thread, or its process is in mid-exec or exiting.
    #[default]
    None,
    /// It runs code of another architecture.
    Foreign,
    /// It has a stack that can be unwound.
    Stack(Stack),
}

/// A thread's registers and a copy of its stack.
///
/// It holds the process's own data, so it lives only until it is unwound, and has no `Debug`.
pub struct Stack {
    /// The registers, by DWARF number.
    pub registers: [u64; REGISTERS],
    /// The address at which `memory` starts.
    pub start: u64,
    /// The copy.
    pub memory: Vec<u8>,
    /// The length of the stack, if the sample is from outside the thread and the copy is still to be made.
    pub unread_bytes: Option<u64>,
    /// The sampled address, and the return addresses that the kernel found along the frame pointers.
    pub chain: Vec<u64>,
    /// The return addresses of the goroutine that the thread works for, if it has left that goroutine's stack.
    pub goroutine: Vec<u64>,
    /// The thread pointer, near which the thread has its own variables.
    pub thread_pointer: u64,
    /// Whether the BPF program had a layout for this very process.
    pub has_own_layout: bool,
    /// The frames of the process's interpreter, leaf first.
    pub interpreted: Vec<InterpretedFrame>,
    /// How far the BPF program got with those frames.
    pub walk: Walk,
}

/// How far the BPF program walked an interpreter's frames.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Walk {
    /// It did not know the process as an interpreter.
    #[default]
    NotTried,
    /// It sent all of the thread's frames, which may be none.
    Whole,
    /// It sent only the innermost frames.
    CutOff,
}

impl Default for Stack {
    fn default() -> Self {
        Self {
            registers: [0; REGISTERS],
            start: 0,
            memory: Vec::new(),
            unread_bytes: None,
            chain: Vec::new(),
            goroutine: Vec::new(),
            thread_pointer: 0,
            has_own_layout: false,
            interpreted: Vec::new(),
            walk: Walk::NotTried,
        }
    }
}

impl Stack {
    /// The word at an address, if the copy has it.
    pub fn word(&self, address: u64) -> Option<u64> {
        let offset = address.checked_sub(self.start)?;
        u64_at(&self.memory, offset.try_into().ok()?)
    }
}

impl Sample {
    /// The user stack, if there is one.
    pub fn stack(&self) -> Option<&Stack> {
        match &self.user {
            User::Stack(stack) => Some(stack),
            User::None | User::Foreign => None,
        }
    }

    /// Whether the process had a program, which a kernel thread or a process in mid-exec or exiting does not.
    pub fn has_program(&self) -> bool {
        self.program.start_code != 0
    }

    /// Roughly the memory that it takes, for bounding a queue of samples.
    pub fn bytes(&self) -> usize {
        let of_stack =
            |stack: &Stack| stack.memory.len() + size_of_val(&stack.chain[..]) + size_of_val(&stack.interpreted[..]);
        size_of::<Self>() + size_of_val(&self.kernel[..]) + self.stack().map_or(0, of_stack)
    }
}
