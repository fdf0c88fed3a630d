//! Pure functions that decide what binnacle does, and say why. No I/O, clock or randomness.
//!
//! ```text
//! pod JSON + facts + settings --> pod::plan --> one JSON patch + a decision for each request
//! custom resource + settings  --> admission --> defaults, errors and warnings
//! ```

pub mod admission;
pub mod collector;
pub mod json;
pub mod names;
pub mod pod;
mod quantity;
mod settings;

pub use settings::{KubeVersion, Settings};
