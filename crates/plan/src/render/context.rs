//! What rendering needs to know besides the resource and the settings.

use std::collections::BTreeSet;

use binnacle_api::crds::Kind;
use serde_json::Value;

use super::labels;
use crate::collector::view::ResourceView;

/// What rendering needs to know of the cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Surroundings {
    /// The optional kinds that are not installed.
    pub missing: BTreeSet<&'static str>,
    /// The port on which the API server itself listens, for the allocator's NetworkPolicy.
    pub api_server_port: Option<i64>,
    /// Whether the resource's namespace is in Istio's ambient mesh.
    pub is_ambient: bool,
    /// On OpenShift, the first group of the resource's namespace.
    pub fs_group: Option<i64>,
}

impl Surroundings {
    /// Those of a resource in this namespace, in a cluster of which nothing else is known.
    pub fn of_namespace(namespace: &Value) -> Self {
        let is_ambient = labels::is_ambient(&namespace["metadata"]["labels"]);
        Self { fs_group: Self::openshift_group(namespace), is_ambient, ..Self::default() }
    }

    /// The first group that OpenShift has allotted to a namespace, from a range such as `1000/100` or `1000-1099`.
    pub fn openshift_group(namespace: &Value) -> Option<i64> {
        let annotations = &namespace["metadata"]["annotations"];
        let groups = annotations["openshift.io/sa.scc.supplemental-groups"].as_str();
        let range = groups.or(annotations["openshift.io/sa.scc.uid-range"].as_str())?;
        range.split(['/', '-']).next()?.parse().ok()
    }
}

/// The collectors and allocators in a resource's namespace, which can be attached to each other.
pub trait Neighbours {
    /// The resource of this kind and name.
    fn find(&self, kind: Kind, name: &str) -> Option<Value>;
    /// The collectors whose label names this allocator.
    fn collectors_labelled_for(&self, allocator: &str) -> Vec<Value>;
}

/// [`Neighbours`] from a list of one namespace's resources. Of two with one name, the later counts.
#[derive(Debug, Default)]
pub struct ResourceList<'a>(Vec<(Kind, ResourceView<'a>)>);

impl<'a> ResourceList<'a> {
    /// Adds a resource.
    pub fn push(&mut self, kind: Kind, resource: &'a Value) {
        self.0.push((kind, ResourceView(resource)));
    }

    fn of_kind(&self, wanted: Kind) -> impl DoubleEndedIterator<Item = ResourceView<'a>> {
        self.0.iter().filter(move |(kind, _)| *kind == wanted).map(|(_, resource)| *resource)
    }
}

impl Neighbours for ResourceList<'_> {
    fn find(&self, kind: Kind, name: &str) -> Option<Value> {
        let found = self.of_kind(kind).rfind(|resource| resource.0["metadata"]["name"] == name)?;
        Some(found.0.clone())
    }

    fn collectors_labelled_for(&self, allocator: &str) -> Vec<Value> {
        let labelled = self.of_kind(Kind::Collector).filter(|each| each.attached_allocator() == Some(allocator));
        labelled.map(|collector| collector.0.clone()).collect()
    }
}
