//! A hold as the cluster stores it, and the holds that a failure calls for.

use binnacle_api::hold::{self, Blame, Cause, Spec};
use binnacle_api::json::{Lenient, read, sha256};
use binnacle_api::{Injection, Scope, policy};
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use crate::fleet::WorkloadId;
use crate::health::{Failure, PodHealth, Record};
use crate::names;

/// The most bytes of a hold's name that are for people to read. A hash follows them.
const MAX_READABLE_BYTES: usize = 40;

/// An InstrumentationHold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hold {
    /// The object's name.
    pub name: String,
    /// When it was stored. For one that is yet to be, it is some earlier time.
    pub created: Timestamp,
    /// What it withholds, and why.
    pub spec: Spec,
}

impl Hold {
    /// A hold whose name follows from what it withholds, so that whoever sees a failure makes the same one.
    pub fn new(spec: Spec, created: Timestamp) -> Self {
        // That a crash was cleared says nothing of an image that cannot be pulled, so each has a hold of its own.
        let is_in_added_container = spec.workload.is_some() && spec.cause.is_in_added_container();
        let identity = json!([spec.injection, spec.digest, spec.preload_image, spec.workload, is_in_added_container]);
        let hash = sha256(&identity.to_string());
        let subject = spec.workload.as_ref().map_or("all", |workload| &workload.name);
        let subject = &subject[..subject.floor_char_boundary(MAX_READABLE_BYTES)];
        let name = names::dns_label("{}-{}-{}", &[spec.injection.name(), subject, &hash[..10]]);
        Self { name, created, spec }
    }

    /// Reads the object. `None` if it is malformed.
    pub fn read(object: &Value) -> Option<Self> {
        let metadata = &object["metadata"];
        Some(Self {
            name: metadata["name"].text().into(),
            created: metadata["creationTimestamp"].text().parse().unwrap_or_default(),
            spec: read(&object["spec"]).ok()?,
        })
    }

    /// The object to create.
    pub fn object(&self) -> Value {
        json!({"apiVersion": policy::API_VERSION, "kind": hold::KIND, "metadata": {"name": self.name}, "spec": self.spec})
    }

    /// One hold for each suspect of a pod's failure, apart from those that no hold could keep from the next pod.
    pub fn of_failure(workload: &WorkloadId, pod: &PodHealth, failure: &Failure) -> Vec<Self> {
        let of_suspect = |injection: &Injection| {
            let mut spec = spec_for(workload, pod, *injection, failure.cause, failure.message.clone())?;
            if failure.cause.is_in_added_container() {
                spec.image.clone_from(&failure.image);
                spec.preload_image.clone_from(&failure.preload_image);
            }
            Some(Self::new(spec, failure.at))
        };
        failure.suspects.iter().filter_map(of_suspect).collect()
    }

    /// A hold on one of a pod's injections, for a reason that the caller has seen. `None` if none could match.
    pub fn of_pod(
        workload: &WorkloadId,
        pod: &PodHealth,
        injection: Injection,
        cause: Cause,
        message: String,
    ) -> Option<Self> {
        Some(Self::new(spec_for(workload, pod, injection, cause, message)?, pod.created()))
    }

    /// The workload from which it withholds, or `None` for a hold for all.
    pub fn workload(&self) -> Option<WorkloadId> {
        let hold::Workload { namespace, kind, name, .. } = self.spec.workload.clone()?;
        Some(WorkloadId { namespace: namespace.into(), kind: kind.into(), name: name.into() })
    }

    /// Whether it is the business of an operator with this scope.
    pub fn is_in_scope(&self, scope: &Scope) -> bool {
        match (&self.spec.workload, self.spec.resource.split_once('/')) {
            (Some(workload), _) => scope.contains(&workload.namespace),
            (None, Some((namespace, _))) => scope.may_refer_to(namespace),
            (None, None) => true,
        }
    }

    /// What it withholds from whom, and why, in a sentence.
    pub fn summary(&self) -> String {
        let Spec { injection, image, cause, message, .. } = &self.spec;
        let from = self.workload().map_or("all workloads that are yet to get it".into(), |id| id.to_string());
        let image = if image.is_empty() { String::new() } else { format!(" ({image})") };
        format!("{injection}{image} is withheld from {from}: {}: {message}", cause.name())
    }

    /// Whether a pod of its workload was given the very injection that it withholds.
    pub fn is_about(&self, record: &Record) -> bool {
        let (spec, source) = (&self.spec, &record.source);
        let has_preload_image = spec.preload_image.is_none() || spec.preload_image == source.preload_image;
        !record.is_withheld && self.is_for_application(record) && spec.digest == source.digest && has_preload_image
    }

    /// Whether a record is of its injection, and of the same images of the application.
    pub fn is_for_application(&self, record: &Record) -> bool {
        let is_same = |workload: &hold::Workload| *workload.application == *record.application;
        self.spec.injection == record.source.injection && self.spec.workload.as_ref().is_none_or(is_same)
    }
}

fn spec_for(id: &WorkloadId, pod: &PodHealth, injection: Injection, cause: Cause, message: String) -> Option<Spec> {
    let record = pod.records().iter().find(|record| record.source.injection == injection && !record.is_withheld)?;
    if record.application.is_empty() || record.source.digest.is_empty() {
        return None;
    }
    let WorkloadId { namespace, kind, name } = id.clone();
    Some(Spec {
        injection,
        digest: record.source.digest.clone(),
        resource: record.source.resource.clone(),
        image: record.source.image.clone(),
        preload_image: None,
        workload: Some(hold::Workload {
            namespace: namespace.into(),
            kind: kind.into(),
            name: name.into(),
            application: record.application.to_string(),
        }),
        exempt: Vec::new(),
        cause,
        message,
        blame: Blame::Suspected,
    })
}
