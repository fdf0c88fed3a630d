//! What the BPF program's `interpreters/cpython.h` is told of one CPython.

use crate::abi::c_header::c_header;

c_header! {
    file = "interpreters/cpython_abi.h";

    constants {
        /// CPython's tag in layouts.
        pub const INTERPRETER_CPYTHON: u32 = 1;
        /// What `pthread_self` gives is the thread pointer on x86-64, and lies less than this below it on arm64.
        pub const MAX_DESCRIPTOR_BYTES: u64 = 4096;
    }

    /// How to walk a thread's frames. Fields are offsets in CPython's structures unless they say otherwise.
    pub struct WalkLayout as cpython_layout {
        /// The address at which the runtime keeps its pointer to the main interpreter.
        pub main_interpreter: u64,
        /// The distance from the thread pointer to a thread's pointer to its state, or 0 if that is unknown.
        pub thread_slot: u64,
        /// In an interpreter: its first thread.
        pub first_thread: u32,
        /// In a thread: the next thread.
        pub next_thread: u32,
        /// In a thread: what `pthread_self` gives it.
        pub thread_id: u32,
        /// In a thread: the current frame, or with `has_cframe` the current C frame.
        pub current_frame: u32,
        /// 1 if a thread points to a C frame, and that to the current frame, as before 3.13. Otherwise 0.
        pub has_cframe: u32,
        /// In a C frame: the current frame.
        pub cframe_current: u32,
        /// In a C frame: the one before.
        pub cframe_previous: u32,
        /// In a frame: its caller.
        pub previous_frame: u32,
        /// In a frame: its code object.
        pub code: u32,
        /// In a frame: the address of its instruction, or before 3.11 its index.
        pub instruction: u32,
        /// In a code object: its name, which is qualified from 3.11.
        pub code_name: u32,
        /// In a code object: its file's name.
        pub code_file: u32,
        /// In a code object: its table of lines.
        pub code_lines: u32,
        /// In a frame: the byte that marks an entry frame, through which C code entered the interpreter.
        pub entry_mark: u32,
        /// The least value of that byte in an entry frame. It is 0 before 3.11, where each frame is one.
        pub min_entry_mark: u32,
        /// 1 if an entry frame is a shim on the native stack, as from 3.12. Before, the C frame is on that stack.
        pub has_shim: u32,
    }
}
