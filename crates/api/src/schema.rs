//! Structural schemas: made from Rust types, and applied to files as the API server applies them to requests.

mod findings;
mod generate;
mod validate;

pub use self::findings::{Finding, Findings};
pub use self::generate::of;
pub use self::validate::{check_types, conform};
