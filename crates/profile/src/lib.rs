//! A CPU profile whose frames have been named, and the formats in which it is written.
//!
//! [`Profile`] is the model. [`Output`] writes one to a file, in a [`Format`]: a flame graph, pprof or folded stacks.

mod destination;
mod flamegraph;
mod folded;
mod format;
mod frames;
pub mod key;
pub mod marker;
mod model;
mod output;
mod pprof;
pub mod session;
mod summary;

pub use self::format::Format;
pub use self::model::{Attributes, File, Kind, Line, Location, Profile, Sample};
pub use self::output::Output;
