//! Settings from four layers, weakest first: default, config file, environment, flag.
//!
//! [`setting`] has a typed constant for each setting. [`PlanFlags`] and [`OperatorFlags`] resolve the layers into
//! [`Values`], and [`Values::settings`] turns those into what the planners take.

mod chart;
mod config_file;
mod definition;
mod flags;
mod gates;
mod parse;
mod planner;
mod proxy;
pub mod setting;
#[cfg(test)]
pub mod tests;
mod values;

pub use self::definition::Single;
pub use self::flags::{OperatorFlags, PlanFlags};
pub use self::parse::duration;
pub use self::proxy::{PROXY, proxy_env};
pub use self::values::Values;
