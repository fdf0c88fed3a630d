//! Reads an owner of any kind, to learn who owns it in turn.
//!
//! Custom resources cannot be watched, since any kind may own pods. So each is read when it is needed, and the answer is
//! kept for a while.

mod operator_rights;

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;
use std::time::{Duration, Instant};

use binnacle_api::json::Lenient;
use binnacle_daemon::api::{self, Api, Resource};
use binnacle_plan::pod::Owner;
use binnacle_plan::pod::facts::{Chain, Reading};
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use self::operator_rights::OperatorRights;
use crate::manifests::workload::WorkloadKind;

/// How long an answer is believed. An object seldom changes its owner.
const LIFETIME: Duration = Duration::from_secs(60);
/// How long a failure is kept, so that not every pod of a burst waits for the same one.
const FAILURE_LIFETIME: Duration = Duration::from_secs(2);
/// The most answers that are kept of each sort.
const MAX_ANSWERS: usize = 1024;

/// A reader of owners.
pub struct Parents {
    api: Api,
    /// By `apiVersion` and kind. `None` for a kind that is not served.
    served: Answers<[String; 2], Option<Served>>,
    readings: Answers<NamespacedOwner, Reading>,
    /// Set if it is to see no further than the operator does.
    operator: Option<OperatorRights>,
}

/// How the API serves a kind.
#[derive(Clone)]
struct Served {
    plural: String,
    is_namespaced: bool,
}

#[derive(PartialEq, Eq, Hash)]
struct NamespacedOwner {
    namespace: String,
    owner: Owner,
}

impl Parents {
    /// A reader that has read nothing yet.
    pub fn new(api: Api) -> Self {
        Self { api, served: Answers(Mutex::default()), readings: Answers(Mutex::default()), operator: None }
    }

    /// The same reader, which stops where the operator in this namespace has to, and then warns.
    ///
    /// Otherwise a user with more rights would be shown a policy as applied that admission cannot apply.
    pub fn limited_to_operator(self, namespace: &str) -> Self {
        Self { operator: Some(OperatorRights::new(self.api.clone(), namespace)), ..self }
    }

    /// Reads the owners of a chain until it is complete.
    ///
    /// One controller's broken API must not fail a command for all other workloads, so such an owner counts as unseen.
    pub async fn complete<'c>(&self, namespace: &str, mut chain: Chain<'c>) -> Chain<'c> {
        while let Some(owner) = chain.unread() {
            let reading = self.read(namespace, owner).await.unwrap_or(Reading::Unseen);
            chain.climb(reading);
        }
        chain
    }

    /// Reads an owner of an object in `namespace`. A missing CRD, object or right is no error.
    pub async fn read(&self, namespace: &str, owner: &Owner) -> Result<Reading, api::Error> {
        let key = NamespacedOwner { namespace: namespace.into(), owner: owner.clone() };
        self.readings.get(key, self.fetch(namespace, owner)).await
    }

    /// What is known of an owner without a request.
    pub fn known(&self, namespace: &str, owner: &Owner) -> Option<Reading> {
        let key = NamespacedOwner { namespace: namespace.into(), owner: owner.clone() };
        let answers = self.readings.0.lock();
        answers.get(&key)?.get().filter(|answer| answer.is_fresh())?.result.clone().ok()
    }

    async fn fetch(&self, namespace: &str, owner: &Owner) -> Result<Reading, api::Error> {
        let key = [owner.api_version.clone(), owner.kind.clone()];
        let Some(served) = self.served.get(key, self.discover(owner)).await? else { return Ok(Reading::Unseen) };
        let resource = Resource::new(&owner.api_version, &served.plural);
        let scope = if served.is_namespaced { namespace } else { "" };
        let path = resource.path(scope, &owner.name);
        let object = unless_unavailable(self.api.get(&path).await)?.flatten();
        let Some(object) = object else { return Ok(Reading::Unseen) };
        let parent = Owner::above(&owner.kind, &object["metadata"]);
        if let (Some(operator), Some(parent)) = (&self.operator, &parent)
            && operator.is_blind_to(resource, scope, namespace).await
        {
            OperatorRights::warn(resource, &parent.kind);
            return Ok(Reading::Unseen);
        }
        Ok(Reading::Seen(parent))
    }

    async fn discover(&self, owner: &Owner) -> Result<Option<Served>, api::Error> {
        if !is_addressable(owner) {
            return Ok(None);
        }
        if let Some(kind) = WorkloadKind::of(owner.group(), &owner.kind) {
            return Ok(Some(Served { plural: kind.resource.plural.into(), is_namespaced: true }));
        }
        let path = Resource::new(&owner.api_version, "").group_path();
        let group = unless_unavailable(self.api.get(&path).await)?.flatten().unwrap_or_default();
        let mut resources = group["resources"].items().iter();
        let found = resources.find(|each| each["kind"] == *owner.kind && !each["name"].text().contains('/'));
        Ok(found
            .map(|found| Served { plural: found["name"].text().into(), is_namespaced: found["namespaced"] == true }))
    }
}

/// Whether an owner's `apiVersion` can be part of a path. Whoever makes a pod may write anything there.
fn is_addressable(owner: &Owner) -> bool {
    owner.api_version.splitn(2, '/').all(binnacle_plan::names::is_object_name)
}

/// Turns the error for a missing kind or a missing right into `None`.
pub fn unless_unavailable<T>(result: Result<T, api::Error>) -> Result<Option<T>, api::Error> {
    match result {
        Err(error) if matches!(error.code, Some(403 | 404)) => Ok(None),
        result => result.map(Some),
    }
}

/// A bounded cache, in which all who ask at once share one request.
struct Answers<K, V>(Mutex<HashMap<K, Arc<OnceCell<Answer<V>>>>>);

struct Answer<V> {
    result: Result<V, api::Error>,
    at: Instant,
}

impl<V> Answer<V> {
    fn is_fresh(&self) -> bool {
        self.at.elapsed() < if self.result.is_ok() { LIFETIME } else { FAILURE_LIFETIME }
    }
}

impl<K: Eq + Hash, V: Clone> Answers<K, V> {
    async fn get(&self, key: K, fetch: impl Future<Output = Result<V, api::Error>>) -> Result<V, api::Error> {
        let place = self.place_of(key);
        place.get_or_init(|| async { Answer { result: fetch.await, at: Instant::now() } }).await.result.clone()
    }

    fn place_of(&self, key: K) -> Arc<OnceCell<Answer<V>>> {
        let mut answers = self.0.lock();
        // Starting afresh costs one request for each answer that is still in use.
        if answers.len() >= MAX_ANSWERS {
            answers.clear();
        }
        let place = answers.entry(key).or_default();
        if place.get().is_some_and(|answer| !answer.is_fresh()) {
            *place = Arc::default();
        }
        place.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_group_and_a_version_go_into_a_path() {
        for (api_version, expected) in
            [("v1", true), ("a.io/v1beta1", true), ("../api", false), ("a.io/v1/x", false), ("a.io/v1?x", false)]
        {
            assert_eq!(is_addressable(&Owner::named(api_version, "App", "a")), expected, "{api_version}");
        }
    }
}
