//! What a user can do about a failure, and about the hold that it led to.

use super::{Cause, Spec};
use crate::Injection;

/// The command that lifts the holds on one workload.
pub fn retry_command(namespace: &str, kind: &str, name: &str) -> String {
    format!("binnacle retry {}/{name} -n {namespace}", kind.to_lowercase())
}

impl Cause {
    /// How to mend such a failure of an injection. `is_in_preload` tells whether the preload image is what failed.
    pub fn advice(self, injection: Injection, is_in_preload: bool) -> &'static str {
        match (self, injection) {
            _ if is_in_preload => {
                "correct the chart's preload.image, which must be a copy of the operator's image that every pod can pull"
            }
            (Self::ImagePull, Injection::Sidecar) => "correct the collector's image, or give the pod a pull secret",
            (Self::ImagePull, _) => "correct the agent's image, or give the pod a pull secret",
            (Self::AddedContainerFailed, Injection::Sidecar) => {
                "see that container's log, and correct the collector's image, config or resources"
            }
            (Self::AddedContainerFailed, _) => "see that container's log, and correct the agent's image or resources",
            (Self::OutOfMemory, _) => "raise the container's memory limit, which must hold the agent too",
            (Self::Crash | Self::NeverReady, Injection::Sidecar) => {
                "see the application's log, and correct the collector's config if it takes a port that is needed"
            }
            (Self::Crash, _) => "see the application's log, and correct the agent's image or config",
            (Self::NeverReady, _) => {
                "give the application a startup probe if the agent only slows it, or else correct the agent's config"
            }
        }
    }
}

impl Spec {
    /// How to mend the cause and lift the hold.
    pub fn remedy(&self) -> String {
        match &self.workload {
            Some(held) => self.remedy_with(&retry_command(&held.namespace, &held.kind, &held.name)),
            None => self.remedy_with("binnacle retry --for-all"),
        }
    }

    /// As [`Spec::remedy`], with the command that lifts the hold for the workload in question.
    pub fn remedy_with(&self, retry: &str) -> String {
        let advice = self.cause.advice(self.injection, self.preload_image.is_some());
        match self.cause {
            // A hold knows nothing of memory limits, so it does not end by itself.
            Cause::OutOfMemory => format!("{advice}, then run `{retry}`"),
            _ => format!("{advice}; if the hold stays, run `{retry}`"),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_remedy_names_what_failed_and_the_whole_command() {
        for (injection, cause, preload_image, expected) in [
            ("java", "ImagePull", None, "the agent's image"),
            ("java", "ImagePull", Some("binnacle:1"), "preload.image"),
            ("sidecar", "ImagePull", None, "the collector's image"),
            ("java", "OutOfMemory", None, "memory limit, which must hold the agent too, then run"),
        ] {
            let spec = json!({
                "injection": injection, "digest": "d", "cause": cause, "blame": "Confirmed", "preloadImage": preload_image,
                "workload": {"namespace": "shop", "kind": "Deployment", "name": "cart", "application": "a"},
            });
            let remedy = serde_json::from_value::<Spec>(spec).unwrap().remedy();
            assert!(
                remedy.contains(expected) && remedy.ends_with("`binnacle retry deployment/cart -n shop`"),
                "{remedy}"
            );
        }
    }
}
