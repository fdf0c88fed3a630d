//! What the BPF program's `interpreters/perl.h` is told of one Perl.

use crate::abi::c_header::c_header;

c_header! {
    file = "interpreters/perl_abi.h";

    constants {
        /// Perl's tag in layouts.
        pub const INTERPRETER_PERL: u32 = 4;
        /// What a frame has as its `code` if it runs a file's own statements, outside any subroutine.
        pub const PERL_TOP_LEVEL: u64 = 1;
        /// In the body of a subroutine: its glob, or its own name.
        pub const PERL_SUBROUTINE_GLOB: u64 = 56;
    }

    /// Where the newest statement and context are. A build without threads has no interpreter, and so addresses here.
    pub struct PerlLayout as perl_layout {
        /// The distance from the thread pointer to a thread's pointer to its interpreter, or 0.
        pub thread_slot: u64,
        /// Failing that, the address of the pointer to the first interpreter, or 0.
        pub first_interpreter: u64,
        /// In an interpreter: the current statement.
        pub statement: u64,
        /// In an interpreter: the current stack of contexts.
        pub contexts: u64,
    }
}
