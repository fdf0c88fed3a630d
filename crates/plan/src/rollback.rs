//! Withholding an injection from the workloads whose pods fail with it, and replacing those pods.
//!
//! [`decide()`] is a state machine whose whole state is in the cluster: the holds, the pods and the resources. It is given
//! those and the time, and says what to do next. So it does not matter who did the last step, or when they stopped.
//!
//! ```text
//!  a new pod fails --> Suspected --a pod runs well without it--> Confirmed --in a second workload--> a hold for all
//!                          |                                         |
//!                          +--a pod fails without it too--> Cleared <+
//! ```
//!
//! While a hold is Suspected or Confirmed, admission obeys it, and the failing pods are replaced. A hold in any state ends
//! when what it is about has changed. The pod that cleared a hold is never deleted here, and the same trial does not
//! begin again while that pod fails, which is why nothing flaps.

mod action;
mod blame;
mod decide;
mod ending;
mod for_all;
mod hold;
mod offer;
mod replace;
pub mod retry;
mod room;
#[cfg(test)]
mod tests;
mod view;

pub use self::action::{Action, Ending};
pub use self::decide::decide;
pub use self::hold::Hold;
pub use self::offer::{Offer, Offers};
pub use self::replace::{job_can_spare, may_replace};
pub use self::view::View;
