//! Executables and libraries. Each is open only while a process that maps it lives, and is read only as it is needed.

mod cfi;
mod demangle;
mod elf;
mod file;
mod go;
mod naming;
mod registry;
mod row;
mod source;
mod symbols;
mod table_budget;
mod unwinding;

pub use self::demangle::demangle;
pub use self::file::Binary;
pub use self::go::GoFrame;
pub use self::registry::Binaries;
pub use self::row::Row;
pub use self::source::Source;
pub use self::unwinding::Step;
