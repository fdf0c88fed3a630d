//! What every injection into one pod reads.

use std::collections::HashMap;
use std::sync::Arc;

use binnacle_api::Reason;
use serde_json::value::RawValue;

use super::limits::ResourceRules;
use crate::Settings;
use crate::names::excerpt;
use crate::pod::facts::{self, Facts, Holds, Namespace, NamespaceLookup};
use crate::pod::model::{Choice, Note, Owner, Pod, Refusal, Subject, refuse};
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
    /// The pod's direct owners, and then the owner of its ReplicaSet or Job.
    pub owners: Vec<Owner>,
    /// What the caller asked about, by which further owners are looked up.
    pub subject: &'a Subject<'a>,
    /// What the pod and its namespace demand of an added container's resources.
    pub resource_rules: ResourceRules<'a>,
    /// The holds that are in force.
    pub holds: Vec<Arc<Holds>>,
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
    /// It refuses if the namespace, its limits or the holds cannot be read. No injection is then known to be safe.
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
        // Asking for both before failing lets the caller fetch them at once.
        let (limits, holds) = (facts.limits(), facts.holds());
        let (limits, holds) = (limits?, holds?);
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
            subject,
            resource_rules: ResourceRules::new(pod, limits),
            holds,
        })
    }

    /// The value of an annotation of the pod, or else of its namespace.
    pub fn annotation(&self, key: &str) -> Option<&'a str> {
        select::annotation(key, self.pod.metadata, self.namespace).map(|annotation| annotation.value)
    }

    /// The value of such an annotation that must be `true` or `false`, or `None` if there is none.
    pub fn switch(&self, key: &str) -> Result<Option<bool>, Refusal> {
        let Some(value) = self.annotation(key) else { return Ok(None) };
        match Choice::parse(value) {
            Choice::Unnamed => Ok(Some(true)),
            Choice::OptOut => Ok(Some(false)),
            Choice::Named(_) => {
                refuse(Reason::InvalidAnnotation, format!("{key} is {:?}, not true or false", excerpt(value)))
            }
        }
    }
}
