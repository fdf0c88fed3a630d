//! The types that the steps of injection share. Nothing here asks the cluster or decides an injection.

pub mod amount;
pub mod attribute_text;
mod container;
mod defaults;
mod digest;
mod draft;
mod input;
pub mod instrumentation;
mod mistakes;
pub mod names;
pub mod proxy;
mod remedy;
mod report;
mod request;
mod signs;
mod status;
mod subject;
mod text;
mod variable;
mod variable_order;

pub use self::container::Container;
pub use self::defaults::{Defaults, Need};
pub use self::digest::{AgentInputs, Digest};
pub use self::draft::{Draft, LabelChange, Place};
pub use self::input::{ANNOTATION_BYTES, Metadata, Owner, Pod, PodJson, UnreadablePod};
pub use self::instrumentation::AgentImage;
pub use self::mistakes::misspelt_keys;
pub use self::report::{Applied, Decision, Note, Origin, Plan, Refusal, RequestedBy, refuse};
pub use self::request::{Choice, ContainerRequest, Reference, Request};
pub use self::signs::{InjectedContainer, InjectionSigns, earlier_injection, has_agent};
pub use self::status::{Recorded, Status};
pub use self::subject::{Subject, Workload};
pub use self::text::{Pairs, Text};
pub use self::variable::{Source, Variable, escape};
pub use self::variable_order::order_variables;
