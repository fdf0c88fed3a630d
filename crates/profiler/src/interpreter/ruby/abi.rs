//! What the BPF program's `interpreters/ruby.h` is told of one Ruby.

use crate::abi::c_header::c_header;

c_header! {
    file = "interpreters/ruby_abi.h";

    constants {
        /// Ruby's tag in layouts.
        pub const INTERPRETER_RUBY: u32 = 2;
        /// In an execution context: its stack.
        pub const RUBY_CONTEXT_STACK: u64 = 0;
        /// In an execution context: the number of words in its stack.
        pub const RUBY_CONTEXT_WORDS: u64 = 8;
        /// In an execution context: its newest frame.
        pub const RUBY_CONTEXT_FRAME: u64 = 16;
        /// In a sequence of instructions: its body.
        pub const RUBY_SEQUENCE_BODY: u64 = 16;
        /// In that body: its label, such as a method's name.
        pub const RUBY_BODY_LABEL: u64 = 80;
        /// In a frame: its program counter.
        pub const RUBY_FRAME_COUNTER: u64 = 0;
        /// In a frame: its sequence of instructions.
        pub const RUBY_FRAME_SEQUENCE: u64 = 16;
        /// In a frame: its environment, which starts with flags.
        pub const RUBY_FRAME_ENVIRONMENT: u64 = 32;
        /// An environment has the method's entry this far below its flags.
        pub const RUBY_ENVIRONMENT_ENTRY: u64 = 16;
        /// A flag: C code has called this frame.
        pub const RUBY_ENDS_RUN: u64 = 0x20;
        /// A flag: the frame is of a method in C.
        pub const RUBY_RUNS_C: u64 = 0x80;
        /// The flags that give the frame's kind.
        pub const RUBY_KIND_MASK: u64 = 0x7fff_0001;
        /// The kind of a frame that runs nothing.
        pub const RUBY_KIND_DUMMY: u64 = 0x7999_0001;
        /// In the body of a sequence: its instructions.
        pub const RUBY_BODY_INSTRUCTIONS: u64 = 8;
    }

    /// How to walk a thread's frames.
    pub struct RubyLayout as ruby_layout {
        /// The distance from the thread pointer to a thread's pointer to its execution context.
        pub thread_slot: u64,
        /// The size of a frame.
        pub frame_bytes: u64,
    }
}
