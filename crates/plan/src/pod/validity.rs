//! Kubernetes' rules for the parts of a pod, which a CRD's schema does not enforce on the resource that supplies them.
//!
//! The same rules are applied twice. `written` applies them to an Instrumentation or sidecar collector as it is
//! written. `added` applies them to each part that an injection adds to a pod, since a resource may have been stored
//! unchecked. The rules that depend on the rest of the pod are in `check`.
//!
//! They are the rules of Kubernetes 1.34 for a pod whose defaults are still to be filled in. Those that differ by
//! release follow that release's default feature gates. A field that is behind a closed gate must still be well formed,
//! because a cluster may have opened the gate.

mod added;
mod claim;
mod container;
mod env;
mod field;
mod formats;
mod legacy_volumes;
mod mounts;
mod probes;
mod projections;
mod resources;
mod security_context;
#[cfg(test)]
mod tests;
mod volumes;
mod written;

pub(super) use self::added::{check_container, check_init_container, check_resources, check_variable, check_volume};
pub(super) use self::container::HostPort;
pub(super) use self::probes::HOOKS;
pub(super) use self::resources::has_only_huge_pages;
pub use self::written::{check_instrumentation, check_sidecar};
