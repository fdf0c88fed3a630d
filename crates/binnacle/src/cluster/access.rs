//! Asks the API server which rights a user lacks.

use std::collections::BTreeSet;

use crate::well_known::OWN_ACCESS_REVIEWS;
use binnacle_daemon::api::{self, Api, Resource};
use binnacle_plan::collector::rights::Rule;
use futures::{StreamExt, TryStreamExt};
use serde_json::{Value, json};

const REVIEWS_AT_ONCE: usize = 16;

/// One verb on one resource. An empty namespace or name means all.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Right {
    /// The namespace in which it is needed.
    pub namespace: String,
    name: String,
    group: String,
    resource: String,
    verb: String,
}

impl Right {
    /// The cluster-wide rights that some rules grant, sorted and each once.
    pub fn all_in(rules: &[Rule<'_>]) -> Vec<Self> {
        let mut rights = BTreeSet::new();
        for Rule { api_groups: [group], resources, verbs } in rules {
            for resource in resources {
                rights.extend(verbs.iter().map(|verb| Self {
                    namespace: String::new(),
                    name: String::new(),
                    group: group.to_string(),
                    resource: resource.to_string(),
                    verb: verb.to_string(),
                }));
            }
        }
        rights.into_iter().collect()
    }

    /// The same right, for one namespace or name only.
    pub fn narrowed(self, namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.into(), name: name.into(), ..self }
    }

    /// The right as the spec of a SubjectAccessReview.
    pub fn attributes(&self) -> Value {
        let (resource, subresource) = self.resource.split_once('/').unwrap_or((&self.resource, ""));
        json!({"resourceAttributes": {
            "namespace": self.namespace, "name": self.name, "verb": self.verb,
            "group": self.group, "resource": resource, "subresource": subresource,
        }})
    }
}

/// Sorted rights as text, such as `get, list pods; get jobs.batch`.
pub fn describe(rights: &[Right]) -> String {
    let mut parts = Vec::new();
    for same_resource in rights.chunk_by(|a, b| a.group == b.group && a.resource == b.resource) {
        let verbs: Vec<&str> = same_resource.iter().map(|right| right.verb.as_str()).collect();
        let Right { resource, group, .. } = &same_resource[0];
        let resource = format!("{resource}.{group}");
        parts.push(format!("{} {}", verbs.join(", "), resource.trim_end_matches('.')));
    }
    parts.join("; ")
}

/// Those of the rights that a user, given as a `UserInfo`, does not have.
pub async fn lacking(api: &Api, user: &Value, rights: Vec<Right>) -> Result<Vec<Right>, api::Error> {
    let reviews = rights.into_iter().map(|right| async move {
        let is_allowed = api.allows(user, right.attributes()).await?;
        Ok(if is_allowed { None } else { Some(right) })
    });
    let answers: Vec<Option<Right>> = futures::stream::iter(reviews).buffered(REVIEWS_AT_ONCE).try_collect().await?;
    Ok(answers.into_iter().flatten().collect())
}

/// Whether the client's own user is known to lack the right to list a resource. An empty namespace means all.
pub async fn may_not_list(api: &Api, resource: Resource<'_>, namespace: &str) -> bool {
    may_not(
        api,
        json!({"namespace": namespace, "verb": "list", "group": resource.group(), "resource": resource.plural}),
    )
    .await
}

/// Whether the client's own user is known to lack a right, given as the `resourceAttributes` of a review.
pub async fn may_not(api: &Api, right: Value) -> bool {
    let review = json!({"spec": {"resourceAttributes": right}});
    api.create(&OWN_ACCESS_REVIEWS.path("", ""), &review).await.is_ok_and(|answer| answer["status"]["allowed"] == false)
}

/// The `UserInfo` of a ServiceAccount.
pub fn account(namespace: &str, name: &str) -> Value {
    json!({
        "username": format!("system:serviceaccount:{namespace}:{name}"),
        "groups": ["system:authenticated", "system:serviceaccounts", format!("system:serviceaccounts:{namespace}")],
    })
}

#[cfg(test)]
mod tests {
    use binnacle_plan::collector::rights::rule;

    use super::*;

    #[test]
    fn rights_are_described_once_each_and_by_resource() {
        let rules = [rule("batch", "jobs", &["get"]), rule("", "pods", &["list", "get"]), rule("", "pods", &["get"])];
        assert_eq!(describe(&Right::all_in(&rules)), "get, list pods; get jobs.batch");
    }

    #[test]
    fn a_review_names_a_subresource_apart() {
        let right = Right::all_in(&[rule("", "nodes/stats", &["get"])]).remove(0).narrowed("", "a");
        let expected = json!({"namespace": "", "name": "a", "verb": "get", "group": "", "resource": "nodes", "subresource": "stats"});
        assert_eq!(right.attributes()["resourceAttributes"], expected);
    }
}
