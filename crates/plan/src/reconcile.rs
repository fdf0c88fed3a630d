//! Decisions about objects that exist: whether one needs a write, what that write is, what goes, and the status.
//!
//! | Question | Modules |
//! |---|---|
//! | Whose is the object, and whose are its fields? | [`ownership`], [`managed_fields`] |
//! | Does it differ from what was rendered? | [`drift`] |
//! | May the collector gain these rights? | [`grant`] |
//! | Should its pods restart, or the change wait? | [`restart`], [`deferral`] |
//! | Which objects go? | [`prune`] |
//! | What does the resource report? | [`status`], [`pod_problem`] |

pub mod deferral;
pub mod drift;
pub mod grant;
pub mod managed_fields;
pub mod ownership;
pub mod pod_problem;
pub mod prune;
pub mod restart;
pub mod status;
