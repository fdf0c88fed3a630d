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
        /// In a stack of contexts: their array.
        pub const PERL_STACK_CONTEXTS: u64 = 8;
        /// In a stack of contexts: the stack before.
        pub const PERL_STACK_PREVIOUS: u64 = 16;
        /// In a stack of contexts: the index of the newest.
        pub const PERL_STACK_TOP: u64 = 32;
        /// The size of a context, which starts with flags.
        pub const PERL_CONTEXT_BYTES: u64 = 104;
        /// The flags that give a context's kind.
        pub const PERL_KIND_MASK: u64 = 15;
        /// The kind of a subroutine's context.
        pub const PERL_KIND_SUBROUTINE: u64 = 9;
        /// The kind for `require` and `eval`, which run another file or a string.
        pub const PERL_KIND_EVAL: u64 = 11;
        /// A flag: the `eval` runs only a block.
        pub const PERL_EVAL_OF_BLOCK: u64 = 0x40;
        /// In a context: the calling statement.
        pub const PERL_CONTEXT_STATEMENT: u64 = 16;
        /// In a context: the instruction that it returns to.
        pub const PERL_CONTEXT_RETURN: u64 = 48;
        /// In a subroutine's context: that subroutine.
        pub const PERL_CONTEXT_SUBROUTINE: u64 = 72;
        /// In a statement: its line.
        pub const PERL_STATEMENT_LINE: u64 = 36;
        /// In a statement: its file.
        pub const PERL_STATEMENT_FILE: u64 = 48;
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
