//! Kubernetes' rules for the parts of a pod, which a CRD's schema does not enforce on the resource that supplies them.
//!
//! The same rules are applied twice. [`written`] applies them to an Instrumentation or sidecar collector as it is
//! written. [`added`] applies them to all that an injection adds to a pod, since a resource may have been stored
//! unchecked, and then applies the rules of [`fit`], which depend on the pod.
//!
//! They are the rules of Kubernetes 1.34 for a pod whose defaults are still to be filled in. Those that differ by
//! release follow that release's default feature gates. A field that is behind a closed gate must still be well formed,
//! because a cluster may have opened the gate.

mod added;
mod claim;
mod container;
mod env;
mod field;
mod fit;
mod formats;
mod legacy_volumes;
mod mounts;
mod probes;
mod projections;
mod resources;
mod security_context;
mod volumes;
mod written;

pub(super) use self::added::{check_injection, check_resources, check_variable};
pub(super) use self::fit::check_removal;
pub use self::written::{check_instrumentation, check_sidecar};
