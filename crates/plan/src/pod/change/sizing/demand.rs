//! One resource of one container that is being added, and what the pod takes of it with and without that container.

use std::rc::Rc;

use binnacle_api::json::Lenient;
use serde_json::Value;

use crate::pod::gather::ResourceRules;
use crate::pod::model::amount::{Amount, CPU, MEMORY, Usage, peak};
use crate::pod::model::{Container, Defaults, Draft, Need, Place};

/// An added container's demand for one resource, for which an amount is to be chosen.
pub struct Demand<'d> {
    /// The rules of the pod and its namespace.
    pub rules: &'d ResourceRules<'d>,
    /// The resource, such as `cpu`.
    pub name: &'d str,
    /// The container's defaults.
    pub defaults: Defaults,
    /// The container's `resources` as the user set them.
    pub explicit: &'d Value,
    /// What those state of this resource.
    pub fixed: Amount,
    /// Whether the container still runs when the next one starts.
    pub keeps_running: bool,
    /// What the pod's own containers take.
    pub own: Vec<Usage>,
    /// What the containers of the draft take.
    neighbours: Vec<Usage>,
    /// The new container's position among those.
    position: usize,
}

impl<'d> Demand<'d> {
    /// Describes the demand for the resource `name` of a container that goes to `place` in the draft.
    pub fn new(
        rules: &'d ResourceRules<'d>,
        name: &'d str,
        explicit: &'d Value,
        defaults: Defaults,
        draft: &Draft<'_>,
        container: &Container<'_>,
        place: Place,
    ) -> Self {
        let (position, keeps_running) = match place {
            Place::Init(index) => (index, container.is_native_sidecar()),
            Place::Regular(index) => (draft.init_containers.len() + index, true),
        };
        Self {
            rules,
            name,
            defaults,
            explicit,
            fixed: Amount::written(explicit, name),
            keeps_running,
            own: usages(rules, &rules.pod.spec.init_containers, &rules.pod.spec.containers, name),
            neighbours: usages(rules, &draft.init_containers, &draft.containers, name),
            position,
        }
    }

    /// The container's defaults for this resource. Only CPU and memory have any.
    pub fn need(&self) -> Option<Need> {
        self.defaults.need(self.name)
    }

    /// What the container gets, after all defaulting, if this amount is written.
    pub fn effective(&self, written: Amount) -> Amount {
        self.rules.ranges.effective(self.name, written)
    }

    /// What the pod's own containers take together.
    pub fn own_total(&self) -> Amount {
        peak(&self.own)
    }

    /// What all the containers take together once this one is among them.
    pub fn total_with(&self, written: Amount) -> Amount {
        let mut usages = self.neighbours.clone();
        usages.insert(self.position, Usage { amount: self.effective(written), keeps_running: self.keeps_running });
        peak(&usages)
    }

    /// What the pod's own `spec.resources` state.
    pub fn pod_level(&self) -> Amount {
        Amount::written(&self.rules.pod.spec.resources, self.name)
    }

    /// What the pod is charged when its containers take `total`. Its own `spec.resources` count instead of theirs.
    pub fn of_whole_pod(&self, total: Amount) -> Amount {
        Amount {
            request: self.pod_level_request(total).or(total.request),
            limit: self.pod_level().limit.or(total.limit),
        }
    }

    /// The request to write into `spec.resources` if the container gets this amount, unless that stays as it is.
    pub fn new_pod_level_request(&self, written: Amount) -> Option<u128> {
        if self.rules.pod.spec.resources.is_blank() {
            return None;
        }
        let has_request = self.effective(written).request.is_some();
        let request = if has_request { self.pod_level_request(self.total_with(written)) } else { None };
        if request == self.pod_level().request { None } else { request }
    }

    /// The request in `spec.resources` when the containers take `total`.
    ///
    /// In a pod with any limit there, the API server fills a missing request in before admission: with the containers'
    /// total, or else with the limit. A request that equals that total is therefore taken to follow the containers.
    fn pod_level_request(&self, total: Amount) -> Option<u128> {
        let Amount { request, limit } = self.pod_level();
        let own = self.own_total().request;
        let is_defaulted = !self.rules.pod.spec.resources["limits"].is_blank() && [CPU, MEMORY].contains(&self.name);
        let follows_containers = is_defaulted && (request.is_none() || request == own);
        if follows_containers { own.or(limit).max(total.request) } else { request }
    }
}

/// What each container takes of a resource, in the order in which they start.
fn usages(
    rules: &ResourceRules<'_>,
    init: &[Rc<Container<'_>>],
    regular: &[Rc<Container<'_>>],
    name: &str,
) -> Vec<Usage> {
    let amount = |container: &Container<'_>| rules.ranges.effective(name, Amount::written(&container.resources, name));
    let init = init.iter().map(|each| Usage { amount: amount(each), keeps_running: each.is_native_sidecar() });
    init.chain(regular.iter().map(|each| Usage { amount: amount(each), keeps_running: true })).collect()
}
