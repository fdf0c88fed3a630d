//! Asks the API server which rights a user lacks.

use std::collections::BTreeSet;

use binnacle_daemon::api::{self, Api};
use binnacle_plan::collector::rights::Rule;
use futures::{StreamExt, TryStreamExt};
use serde_json::{Value, json};

const REVIEWS_AT_ONCE: usize = 16;

/// One verb on one resource. An empty namespace or name means all.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Right {
    pub namespace: String,
    name: String,
    group: String,
    resource: String,
    verb: String,
}

impl Right {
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

    pub fn narrowed(self, namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.into(), name: name.into(), ..self }
    }

    pub fn attributes(&self) -> Value {
        let (resource, subresource) = self.resource.split_once('/').unwrap_or((&self.resource, ""));
        json!({"resourceAttributes": {
            "namespace": self.namespace, "name": self.name, "verb": self.verb,
            "group": self.group, "resource": resource, "subresource": subresource,
        }})
    }
}

pub fn describe(rights: &[Right]) -> String {
    let one = |rights: &[Right]| {
        let verbs: Vec<&str> = rights.iter().map(|right| right.verb.as_str()).collect();
        format!("{} {}", verbs.join(", "), format!("{}.{}", rights[0].resource, rights[0].group).trim_end_matches('.'))
    };
    rights.chunk_by(|a, b| (&a.group, &a.resource) == (&b.group, &b.resource)).map(one).collect::<Vec<_>>().join("; ")
}

pub async fn lacking(api: &Api, user: &Value, rights: Vec<Right>) -> Result<Vec<Right>, api::Error> {
    let reviews = rights
        .into_iter()
        .map(|right| async move { Ok((!api.allows(user, right.attributes()).await?).then_some(right)) });
    let answers: Vec<Option<Right>> = futures::stream::iter(reviews).buffered(REVIEWS_AT_ONCE).try_collect().await?;
    Ok(answers.into_iter().flatten().collect())
}

pub fn account(namespace: &str, name: &str) -> Value {
    let groups =
        ["system:authenticated".into(), "system:serviceaccounts".into(), format!("system:serviceaccounts:{namespace}")];
    json!({"username": format!("system:serviceaccount:{namespace}:{name}"), "groups": groups})
}
