//! What unwinding knows of the processor. Each architecture has one file here, and one in the BPF program's `arch` folder.
//!
//! Nothing else assumes where a call leaves its return address. An unwind table names the register that holds it, which
//! may be a link register. For code without a table, the architecture's file has the rules.

mod x86_64;

pub use self::x86_64::*;
