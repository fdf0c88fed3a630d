//! What the BPF program sends. Its `sample.h` has the same layout and says what the fields mean.

use zerocopy::{FromBytes, Immutable, KnownLayout};

use crate::arch::REGISTERS;
use crate::{bytes_at, c_text};

const CHAIN_FRAMES: usize = 127;
const EXITED: u32 = 1;
const HAS_REGISTERS: u32 = 2;
const KERNEL_THREAD: u32 = 4;
const PYTHON_KNOWN: u32 = 8;
const PYTHON_CUT_OFF: u32 = 16;
const FOREIGN: u32 = 32;
const PROGRAM_ENDED: u32 = 64;

#[derive(FromBytes, Immutable, KnownLayout)]
#[repr(C)]
struct RawIdentity {
    flags: u32,
    pid: u32,
    start_time: u64,
    exec_id: u64,
    executable_pages: u64,
}

#[derive(FromBytes, Immutable, KnownLayout)]
#[repr(C)]
struct Raw {
    process: RawIdentity,
    time: u64,
    tid: u32,
    parent: u32,
    start_code: u64,
    start_stack: u64,
    process_name: [u8; 16],
    thread_name: [u8; 16],
    registers: [u64; REGISTERS],
    stack_start: u64,
    stack_bytes: u32,
    kernel_frames: u32,
    chain_frames: u32,
    python_frames: u32,
    path_bytes: [u32; 2],
    paths: [[u8; 1280]; 2],
    kernel: [u64; CHAIN_FRAMES],
    chain: [u64; CHAIN_FRAMES],
    python: [PythonFrame; 256],
}

const _: () = assert!(size_of::<Raw>() == 11000);

#[derive(Clone, Copy, Debug, FromBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct PythonFrame {
    /// The address of its code object, or 0 for a frame that only has an anchor.
    pub code: u64,
    pub anchor: u64,
    /// From the start of the code object.
    pub instruction: u32,
    /// Tells the code object from a later one at the same address.
    pub fingerprint: u32,
}

/// A PID alone is used again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ProcessKey {
    pub pid: u32,
    pub start_time: u64,
}

pub enum Record {
    Sample(Box<Sample>),
    /// The process has exited or run another program, and so maps none of this one's files.
    ProgramEnd {
        key: ProcessKey,
        exec_id: u64,
    },
    /// No sample of this process will follow.
    Exit(ProcessKey),
}

#[derive(Default)]
pub struct Sample {
    pub key: ProcessKey,
    /// Nanoseconds on the monotonic clock.
    pub time: u64,
    /// It changes with each exec.
    pub exec_id: u64,
    /// It changes when code is mapped or unmapped.
    pub executable_pages: u64,
    pub tid: u32,
    pub parent: u32,
    /// The start of the code and of the stack. They tell one program from the next, and a fork shares them.
    pub program: [u64; 2],
    pub process_name: String,
    pub thread_name: String,
    /// Only in a process's first sample.
    pub cgroups: Vec<String>,
    pub kernel: Vec<u64>,
    pub user: User,
}

#[derive(Default)]
#[expect(clippy::large_enum_variant, reason = "nearly every sample has a stack")]
pub enum User {
    /// A kernel thread, or a process in mid-exec or exiting.
    #[default]
    None,
    /// Of another architecture.
    Foreign,
    Stack(Stack),
}

/// It holds the process's own data, so it lives only until it is unwound, and has no `Debug`.
#[derive(Default)]
pub struct Stack {
    pub registers: [u64; REGISTERS],
    pub start: u64,
    pub memory: Vec<u8>,
    /// The sampled address, and the return addresses along the frame pointers.
    pub chain: Vec<u64>,
    /// `None` if the program did not know the process as an interpreter.
    pub python: Option<Vec<PythonFrame>>,
    pub python_cut_off: bool,
}

impl Stack {
    pub fn word(&self, address: u64) -> Option<u64> {
        bytes_at(&self.memory, usize::try_from(address.checked_sub(self.start)?).ok()?).map(u64::from_le_bytes)
    }
}

fn first<T>(items: &[T], count: u32) -> &[T] {
    &items[..items.len().min(count as usize)]
}

impl Record {
    /// `bytes` must be aligned to 8, as the ring's records are.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let (RawIdentity { flags, pid, start_time, exec_id, .. }, _) = RawIdentity::ref_from_prefix(bytes).ok()?;
        let key = ProcessKey { pid: *pid, start_time: *start_time };
        if flags & EXITED != 0 {
            return Some(Self::Exit(key));
        }
        if flags & PROGRAM_ENDED != 0 {
            return Some(Self::ProgramEnd { key, exec_id: *exec_id });
        }
        let (raw, memory) = Raw::ref_from_prefix(bytes).ok()?;
        let user = match flags & (HAS_REGISTERS | FOREIGN | KERNEL_THREAD) {
            HAS_REGISTERS => User::Stack(Stack {
                registers: raw.registers,
                start: raw.stack_start,
                memory: first(memory, raw.stack_bytes).into(),
                chain: first(&raw.chain, raw.chain_frames).into(),
                python: (flags & PYTHON_KNOWN != 0).then(|| first(&raw.python, raw.python_frames).into()),
                python_cut_off: flags & PYTHON_CUT_OFF != 0,
            }),
            FOREIGN => User::Foreign,
            _ => User::None,
        };
        let path = |(names, bytes): (&[u8; 1280], u32)| {
            let names = first(names, bytes).split(|byte| *byte == 0).filter(|name| !matches!(name, [] | [b'/'])).rev();
            format!("/{}", names.map(c_text).collect::<Vec<_>>().join("/"))
        };
        Some(Self::Sample(Box::new(Sample {
            key,
            time: raw.time,
            exec_id: raw.process.exec_id,
            executable_pages: raw.process.executable_pages,
            tid: raw.tid,
            parent: raw.parent,
            program: [raw.start_code, raw.start_stack],
            process_name: c_text(&raw.process_name),
            thread_name: c_text(&raw.thread_name),
            cgroups: raw.paths.iter().zip(raw.path_bytes).filter(|(_, bytes)| *bytes > 0).map(path).collect(),
            kernel: first(&raw.kernel, raw.kernel_frames).into(),
            user,
        })))
    }
}

impl Sample {
    /// Roughly, for bounding a queue of them.
    pub fn bytes(&self) -> usize {
        size_of::<Raw>() / 4 + if let User::Stack(stack) = &self.user { stack.memory.len() } else { 0 }
    }
}
