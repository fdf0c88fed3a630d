//! What users write and read, and what binnacle's two binaries say to each other. Nothing here does I/O.
//!
//! - The custom resources: [`resources`], [`policy`], [`hold`], [`review`] and [`node_policy`].
//! - Their definitions and checks: [`crds`], [`schema`] and [`convert`].
//! - What pods ask for and are told: [`keys`], [`Language`], [`Scope`], [`Reason`] and [`preload`].
//! - What the preload library says from inside a pod: [`verdict`].
//! - What the node's agent finds in containers: [`inventory`]. Who delays whom on a node: [`neighbours`].
//! - Records of changes: [`audit`] and [`node_audit`]. Who may see what of a node: [`audience`].
//! - Values as Kubernetes and Go spell them: [`json`], [`quantity`] and [`duration`]. Times as users give them: [`moment`].
//! - Output that is safe on a terminal: [`text`] and [`table`].

pub mod audience;
pub mod audit;
pub mod convert;
mod crd_parts;
pub mod crds;
pub mod duration;
pub mod hold;
pub mod inventory;
pub mod json;
pub mod keys;
mod language;
pub mod moment;
pub mod neighbours;
pub mod node_audit;
pub mod node_policy;
pub mod policy;
pub mod preload;
pub mod quantity;
mod reason;
pub mod resources;
pub mod review;
pub mod schema;
mod scope;
pub mod table;
pub mod text;
pub mod verdict;

pub use language::{Injection, Language};
pub use reason::{NoteCode, Outcome, Reason};
pub use scope::{Scope, ScopeError, is_dns_label};
