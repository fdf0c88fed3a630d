//! What the leader believes of the nodes' reports, and what it keeps of that.
//!
//! ```text
//! a NodeReport --> Report --+
//!                           +--> Claims::believe --> Observed --+
//! a pod -------> ListedPod -+                                   +--> record --> the entries to store
//!                                       a WorkloadInventory ----+
//!                                                |
//!                                                +--> expire --> which to delete
//! ```

mod claims;
mod expiry;
#[cfg(test)]
pub(crate) mod fixtures;
mod observed;
mod pod;
mod record;
mod report;
pub(crate) mod validity;

pub use self::claims::{Believed, Claims, Doubt, Rejection};
pub use self::expiry::{Fate, Idle, Presence, expire};
pub use self::observed::{Observed, Variant};
pub use self::pod::{ListedContainer, ListedPod};
pub use self::record::{Recording, View, inventory_name, record};
pub use self::report::Report;
