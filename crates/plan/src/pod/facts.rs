//! What injection needs to know of the cluster, trimmed to that. Files, caches and requests all yield these.
//!
//! A caller implements [`Cluster`], and answers each [`Query`] with objects that [`Object::new`] has made. Whatever
//! does not depend on the pod is worked out there, once for each version of an object.

mod chain;
mod cluster;
mod config_map;
mod credential;
mod holds;
mod inventory;
mod namespace;
mod object;
mod owners;
mod query;
mod referable;
mod sidecar;

pub use self::chain::{ARGO, Chain, Clues, KEDA, KNATIVE, Reading, bare_pod, direct_owner};
pub use self::cluster::Cluster;
pub(super) use self::cluster::{Facts, Limits};
pub use self::config_map::ConfigMap;
pub(super) use self::config_map::ConfigMapValue;
pub use self::holds::Holds;
pub use self::inventory::{Inventory, Sought, WorkloadFindings};
pub use self::namespace::Namespace;
pub(super) use self::namespace::{NamespaceLookup, SecurityLevel};
pub use self::object::{Object, Parent};
pub(super) use self::owners::{Selectable, owners, workload};
pub use self::query::{Kind, Query};
pub use self::referable::Referable;
pub(super) use self::sidecar::Sidecar;
