//! A profile whose frames have been named, and all that is done with one afterwards.
//!
//! ```text
//! agents, files --> Profile --> Merger --> Profile --> View --> a table, a flame graph, the viewer
//!                      |           ^          |
//!                      +--> history           +--> pprof, folded stacks
//! ```
//!
//! [`Profile`] is the model, and has every frame. A [`view::View`] is what people are shown of one profile, or of the
//! difference between two. [`Output`] writes either to a file, and [`history`] keeps profiles on a node.

mod destination;
mod event;
mod flamegraph;
mod folded;
mod format;
mod gzip;
pub mod history;
mod input;
pub mod key;
pub mod marker;
mod merger;
mod model;
mod output;
pub mod pod;
mod pprof;
pub mod session;
mod summary;
#[cfg(test)]
mod testing;
mod top;
pub mod units;
pub mod view;
mod viewer;

pub use self::event::{Event, State};
pub use self::format::{Format, Subject};
pub use self::input::read_file;
pub use self::merger::Merger;
pub use self::model::{Attributes, File, Kind, Line, Location, Profile, Sample};
pub use self::output::Output;
