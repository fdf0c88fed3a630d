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
    }

    /// How to walk a thread's frames.
    pub struct RubyLayout as ruby_layout {
        /// The distance from the thread pointer to a thread's pointer to its execution context.
        pub thread_slot: u64,
        /// The size of a frame.
        pub frame_bytes: u64,
    }
}
