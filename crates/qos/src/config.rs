//! A node's policy, from NodePolicies or from Koordinator's configuration.

mod file;
mod koordinator;
mod mistakes;
mod object;
mod policy;
mod validate;

pub use self::file::of_file;
pub use self::object::of_stored;
pub use self::policy::{Invalid, Labels, Policy, choose};
