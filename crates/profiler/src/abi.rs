//! The structures that the BPF program and the agent exchange.
//!
//! This is their only definition. The program's `abi.h` is generated from it, and a test fails if that file is stale.

pub(crate) mod c_header;

use self::c_header::c_header;

c_header! {
    file = "abi.h";

    constants {
        /// The tag of a record that is a sample: of a tick of the clock, or of a wait.
        pub const RECORD_SAMPLE: u32 = 1;
        /// The tag of a bare header: the process has exited or run another program, and maps none of the old files.
        pub const RECORD_PROGRAM_END: u32 = 2;
        /// The tag of a bare header: the process is gone, and no sample of it will follow.
        pub const RECORD_EXIT: u32 = 3;

        /// A sample's flag: the task runs code of another architecture, such as 32-bit x86.
        pub const FOREIGN_ARCHITECTURE: u32 = 1;
        /// A sample's flag: the layout of the process's interpreter is installed.
        pub const INTERPRETER_KNOWN: u32 = 2;
        /// A sample's flag: the process has no layout of its own, but that of another with its executable has found frames.
        pub const INTERPRETER_GUESSED: u32 = 8;
        /// A sample's flag: the interpreter had more frames than fit.
        pub const INTERPRETER_CUT_OFF: u32 = 4;
        /// A sample's flag: the thread is off its CPU, and the agent is to read its stack and its interpreter's frames.
        pub const FROM_OUTSIDE: u32 = 16;

        /// The tag of a runtime whose frames are on the native stack. The program only sends its samples without delay.
        pub const INTERPRETER_NOT_WALKED: u32 = 6;

        /// The most frames that the kernel gives of its own stack, or along the frame pointers.
        pub const MAX_CHAIN_FRAMES: usize = 127;
        /// The most frames of an interpreter in one sample.
        pub const MAX_INTERPRETED_FRAMES: usize = 512;
        /// The most labels of a goroutine in one sample.
        pub const MAX_LABELS: usize = 8;
        /// A frame's `anchor`: it ends what one native call of the interpreter runs, at an unknown place on the stack.
        pub const ANCHOR_UNKNOWN: u64 = 1;
        /// The odd number by which a fingerprint is multiplied for each word that goes into it.
        pub const FINGERPRINT_FACTOR: u64 = 0x1e37_79b9_7f4a_7c15;
        /// The room for an interpreter's own layout, in words of eight bytes.
        pub const LAYOUT_WORDS: usize = 16;
        /// The number of characters from the end of a pod's UID by which the filter knows the pod.
        pub const POD_KEY_BYTES: usize = 12;
    }

    /// The start of every record in the ring.
    pub struct RecordHeader as record_header {
        /// What the record is: one of the `RECORD_` constants.
        pub tag: u32,
        /// The process's ID in the agent's PID namespace.
        pub pid: u32,
        /// When it happened, in nanoseconds on the monotonic clock.
        pub time: u64,
        /// When the process started, which tells it from others with its PID.
        pub start_time: u64,
        /// A number that changes with each exec.
        pub exec_id: u64,
    }

    /// The number of items in each of the sections that follow a sample, in their order and with no gaps.
    pub struct SectionLengths as section_lengths {
        /// User registers by DWARF number, of eight bytes each. There are none if the task has no user stack.
        pub registers: u32,
        /// Interpreted frames, leaf first.
        pub interpreted_frames: u32,
        /// The sampled address and the return addresses along the frame pointers, of eight bytes each.
        pub user_frames: u32,
        /// The addresses on the kernel's stack, leaf first, of eight bytes each.
        pub kernel_frames: u32,
        /// The return addresses of the goroutine that a thread works for on its own stack, of eight bytes each.
        pub goroutine_frames: u32,
        /// That goroutine's labels.
        pub labels: u32,
        /// Bytes of the v1 cgroup's path, in a program's first sample: the names from the leaf up, each ended by a zero.
        pub cgroup_v1: u32,
        /// The same for the v2 cgroup.
        pub cgroup_v2: u32,
    }

    /// The fixed part of a sample. Its sections follow, then padding, and the copy of the user stack ends the record.
    pub struct SampleRecord as sample_record {
        /// Which process was sampled, and when.
        pub header: RecordHeader,
        /// What it adds to the running time of its stack: a tick, or the microseconds of one.
        pub running: u64,
        /// The microseconds that it adds to the blocked time of its stack.
        pub blocked: u64,
        /// The microseconds that it adds to the time in which its stack has waited for a CPU.
        pub waiting: u64,
        /// The number of pages of code, which changes when code is mapped or unmapped.
        pub executable_pages: u64,
        /// A number that changes when any mapping does, or 0 on a kernel that has none.
        pub mapping_changes: u64,
        /// The lowest address of the executable's code, or 0 if there is no program.
        pub start_code: u64,
        /// Where the kernel left the first thread's stack pointer.
        pub start_stack: u64,
        /// The address at which the copy of the stack starts.
        pub stack_address: u64,
        /// The length of the stack from there, if the sample is from outside and so has no copy.
        pub unread_stack_bytes: u64,
        /// The thread pointer, near which a thread has its own variables.
        pub thread_pointer: u64,
        /// A number made of the executable's device and inode.
        pub executable: u64,
        /// The first thread's name.
        pub process_name: [u8; 16],
        /// The sampled thread's name.
        pub thread_name: [u8; 16],
        /// The thread's ID.
        pub tid: u32,
        /// The parent's PID.
        pub parent: u32,
        /// A set of the sample's flags.
        pub flags: u32,
        /// The length of the copy of the stack.
        pub stack_bytes: u32,
        /// What follows.
        pub lengths: SectionLengths,
    }

    /// A frame of any interpreter. That interpreter gives all fields but `anchor` their meaning.
    pub struct InterpretedFrame as interpreted_frame {
        /// What identifies the function, or 0 for a frame that has only an anchor.
        pub code: u64,
        /// More that is needed to name the function.
        pub details: [u64; 2],
        /// An address on the native stack, if this frame ends what one native call of the interpreter runs. Otherwise 0.
        pub anchor: u64,
        /// The place in the function.
        pub instruction: u32,
        /// What tells the function from a later one with the same `code`.
        pub fingerprint: u32,
    }

    /// One of a goroutine's profiler labels. Longer texts are cut, and shorter ones end with a zero.
    pub struct Label as label {
        /// Its key.
        pub key: [u8; 32],
        /// Its value.
        pub value: [u8; 96],
    }

    /// What the program needs to walk the frames of one process's interpreter.
    pub struct InterpreterLayout as interpreter_layout {
        /// When the process started. The layout holds for no other process with its PID.
        pub start_time: u64,
        /// The program in the process for which it holds.
        pub exec_id: u64,
        /// The interpreter's tag.
        pub interpreter: u64,
        /// A structure of that interpreter's own.
        pub words: [u64; LAYOUT_WORDS],
    }

    /// What the program has counted on one CPU.
    pub struct Counters as counters {
        /// Samples that passed the filter.
        pub taken: u64,
        /// Those of them that found no room in the ring.
        pub ring_full: u64,
        /// New child processes that found no room in the filter.
        pub children_missed: u64,
        /// The waits that were not timed, since the table of threads was full.
        pub threads_full: u64,
        /// The time that the program spent on samples.
        pub nanoseconds: u64,
    }

    /// How many of the waits get a sample. Times are in nanoseconds.
    pub struct Pacing as pacing {
        /// A wait that reaches the threshold always gets a sample. That is at least two to the power of this.
        pub min_shift: u32,
        /// The threshold is at most two to the power of this.
        pub max_shift: u32,
        /// A process's threshold is adjusted so that it has about one sample in this time.
        pub process_interval: u64,
        /// The same for all processes together.
        pub node_interval: u64,
        /// For how long samples may come faster than that.
        pub burst: u64,
        /// A wait that is longer counts as idleness, and is left out.
        pub longest_wait: u64,
        /// 1 if a process is sampled from outside now and then, so that its runtime is known before a wait ends. Otherwise 0.
        pub introduces: u64,
    }
}

/// Adds a word to a fingerprint, as the BPF program's function of this name does.
pub fn mix(fingerprint: u32, word: u64) -> u32 {
    // A fuzzer cannot guess a fingerprint, and would never get past its check.
    if cfg!(fuzzing) {
        return 0;
    }
    ((u64::from(fingerprint) ^ word).wrapping_mul(FINGERPRINT_FACTOR) >> 32) as u32
}
