//! A node's policy, from NodePolicies or from Koordinator's configuration.

mod file;
mod koordinator;
mod mistakes;
mod object;
mod pods;
mod policy;
mod validate;

pub use self::file::of_file;
pub use self::object::of_stored;
pub use self::pods::pods_of_file;
pub use self::policy::{Invalid, Labels, Policy, choose};
