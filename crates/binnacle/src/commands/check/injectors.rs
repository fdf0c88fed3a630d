//! No other operator injects the same pods.

use super::installation::{Installation, name_of};
use crate::cluster::installation::{InstalledOperator, Maker};
use crate::commands::findings::Topic;
use crate::output::some_of;

/// Checks the topic `other injectors`.
pub fn check(installation: &Installation, others: &[InstalledOperator], topic: &mut Topic) -> String {
    for other in others {
        let shared: Vec<&str> = installation
            .namespaces_in_scope()
            .filter(|namespace| installation.injector.covers(namespace) && other.covers(namespace))
            .map(name_of)
            .collect();
        if shared.is_empty() {
            continue;
        }
        let remedy = if other.maker == Maker::Binnacle {
            "give the two installations separate watchNamespaces"
        } else {
            "stop that operator and delete its webhook configurations, or narrow its namespaceSelector; never delete its CRDs"
        };
        let who = format!("{} (MutatingWebhookConfiguration {})", other.maker, other.name());
        topic.fault(format_args!("{who} also injects pods in {}", some_of(&shared)), remedy);
    }
    "no other operator injects these pods".into()
}
