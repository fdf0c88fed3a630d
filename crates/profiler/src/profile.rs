//! Counts stacks as they come, and names each distinct frame once, when a profile is taken.

mod aggregate;
mod closing;
mod kernel;
mod namer;
mod order;
mod recording;
mod site;
mod trace;

pub use self::aggregate::Hit;
pub use self::closing::close_unused;
pub use self::kernel::{KernelNames, KernelTable};
pub use self::namer::{Dwarf, Namer};
pub use self::recording::{Recording, Unnamed};
pub use self::trace::Trace;
