//! Executables and libraries. Each is open only while a process that maps it lives, and is read only as it is needed.

mod cfi;
mod debug_file;
mod debug_frame;
mod demangle;
mod derivation;
mod elf;
mod file;
mod go;
mod lookup;
mod naming;
mod point;
mod registry;
mod row;
mod source;
mod stubs;
mod symbols;
mod table_budget;
mod unwinding;

pub use self::demangle::demangle;
pub use self::derivation::{Reach, derive_row, derive_row_in_prologue};
pub use self::file::Binary;
pub use self::go::{Errand, GoFrame};
pub use self::lookup::Found;
pub use self::point::Point;
pub use self::registry::Binaries;
pub use self::row::Row;
pub use self::source::Source;
pub use self::unwinding::Step;
