//! What every injection into one pod reads.

use std::collections::HashMap;

use serde_json::value::RawValue;

use super::limits::ResourceRules;
use crate::Settings;
use crate::pod::facts::{self, Facts, Namespace, NamespaceLookup};
use crate::pod::model::{Note, Owner, Pod, Refusal, Subject};
use crate::pod::select;

/// A pod as it came, with its surroundings. No injection changes any of it.
pub struct Context<'a> {
    /// The operator's settings.
    pub settings: &'a Settings,
    /// The way to ask for further objects of the namespace.
    pub facts: Facts<'a>,
    /// The name of the pod's namespace.
    pub namespace_name: &'a str,
    /// The pod's namespace.
    pub namespace: &'a Namespace,
    /// The pod.
    pub pod: &'a Pod<'a>,
    /// The pod's own volumes, by name.
    pub volumes: HashMap<&'a str, OwnVolume<'a>>,
    /// The pod's owners, from the direct one outward.
    pub owners: Vec<Owner>,
    /// What the pod and its namespace demand of an added container's resources.
    pub resource_rules: ResourceRules<'a>,
}

/// A volume that a pod has without any injection.
#[derive(Clone, Copy)]
pub enum OwnVolume<'a> {
    /// One in its spec, as JSON text.
    Written(&'a RawValue),
    /// One that a StatefulSet's controller will add for a claim template.
    FromClaimTemplate,
}

impl<'a> Context<'a> {
    /// Looks up the pod's surroundings. What had to be assumed is added to `notes`.
    ///
    /// It refuses if the namespace or its limits cannot be read, since no injection can then be known to be safe.
    pub fn gather(
        subject: &'a Subject<'a>,
        pod: &'a Pod<'a>,
        namespace: &'a NamespaceLookup,
        settings: &'a Settings,
        facts: Facts<'a>,
        notes: &mut Vec<Note>,
    ) -> Result<Self, Refusal> {
        if let Some(refusal) = namespace.failure() {
            return Err(refusal.clone());
        }
        let limits = facts.limits()?;
        let written = pod.spec.volumes.iter().map(|volume| (&*volume.name, OwnVolume::Written(volume.json)));
        let claim_names = subject.template_of.iter().flat_map(|workload| &workload.claim_names);
        let claimed = claim_names.map(|name| (name.as_str(), OwnVolume::FromClaimTemplate));
        Ok(Self {
            settings,
            facts,
            namespace_name: subject.namespace,
            namespace: namespace.get(),
            pod,
            volumes: written.chain(claimed).collect(),
            owners: facts::owners(subject, facts, notes),
            resource_rules: ResourceRules::new(pod, limits),
        })
    }

    /// The value of an annotation of the pod, or else of its namespace.
    pub fn annotation(&self, key: &str) -> Option<&'a str> {
        select::annotation(key, self.pod.metadata, self.namespace).map(|annotation| annotation.value)
    }
}
