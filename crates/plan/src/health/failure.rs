//! A pod's failure, and the time during which a status counts as one.

use binnacle_api::Injection;
use binnacle_api::hold::Cause;
use k8s_openapi::jiff::{SignedDuration, Timestamp};

/// How long a pod must run well to prove itself. A failure after that is not put down to an injection.
pub const PROVING_TIME: SignedDuration = SignedDuration::from_mins(10);

/// How a pod fails.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    /// The kind of failure.
    pub cause: Cause,
    /// The container that fails. It is empty if the pod fails as a whole.
    pub container: String,
    /// The image that fails, or else that of the first suspect. It may be empty.
    pub image: String,
    /// Set if a part of the preload library is what fails: the library's image.
    pub preload_image: Option<String>,
    /// What was seen, for a person to read.
    pub message: String,
    /// The injections that may be the cause. There are none if the pod would fail in this way without any.
    pub suspects: Vec<Injection>,
    /// When the container last exited, or began to wait.
    pub at: Timestamp,
    /// Whether it came before the pod had proved itself, or keeps a container that was added from starting.
    pub is_early: bool,
}

impl Failure {
    /// Whether no node has room for the pod.
    pub fn is_unschedulable(&self) -> bool {
        self.container.is_empty() && self.cause == Cause::NeverReady
    }
}

/// Something in a pod's status that is a failure, or will be one if the status stays as it is.
#[derive(Clone, Debug)]
pub struct Sign {
    pub failure: Failure,
    /// How long after `failure.at` it begins to count.
    pub counts_after: SignedDuration,
    /// How long after `failure.at` it stops counting.
    pub counts_until: SignedDuration,
}

impl Sign {
    /// Whether it is a failure at this time.
    pub fn counts(&self, now: Timestamp) -> bool {
        // A node's clock may be ahead.
        let age = now.duration_since(self.failure.at).max(SignedDuration::ZERO);
        (self.counts_after..self.counts_until).contains(&age)
    }
}
