//! What users write and read: the custom resources, annotation keys, the scope and the reason codes.

pub mod audit;
pub mod convert;
pub mod crds;
pub mod duration;
pub mod json;
pub mod keys;
mod language;
pub mod node_audit;
pub mod node_policy;
pub mod policy;
pub mod quantity;
mod reason;
pub mod resources;
pub mod schema;
mod scope;
pub mod text;

pub use language::{Injection, Language};
pub use reason::{NoteCode, Outcome, Reason};
pub use scope::{Scope, ScopeError, is_dns_label};
