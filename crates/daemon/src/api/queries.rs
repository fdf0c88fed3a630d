//! Common questions about the cluster itself.

use serde_json::{Value, json};

use super::Api;
use super::error::Error;
use super::resource::Resource;

const NAMESPACES: Resource<'_> = Resource::new("v1", "namespaces");
const ACCESS_REVIEWS: Resource<'_> = Resource::new("authorization.k8s.io/v1", "subjectaccessreviews");

impl Api {
    /// Asks whether a user may do something.
    ///
    /// `user` is a `UserInfo`, and `access` holds the attributes of a SubjectAccessReview's spec.
    pub async fn allows(&self, user: &Value, access: Value) -> Result<bool, Error> {
        let mut spec = access;
        spec["user"] = user["username"].clone();
        for key in ["uid", "groups", "extra"] {
            spec[key] = user[key].clone();
        }
        let review = self.create(&ACCESS_REVIEWS.path("", ""), &json!({"spec": spec})).await?;
        Ok(review["status"]["allowed"] == true)
    }

    /// Drops the namespaces that are known not to exist. One that cannot be read is kept.
    ///
    /// `None` means all namespaces, and gives the one empty name that stands for them in [`Resource::path`].
    pub async fn existing<'a>(&self, namespaces: Option<Vec<&'a str>>) -> Vec<&'a str> {
        let Some(namespaces) = namespaces else { return vec![""] };
        let mut existing = Vec::new();
        for name in namespaces {
            let is_missing = !name.is_empty() && matches!(self.get(&NAMESPACES.path("", name)).await, Ok(None));
            if !is_missing {
                existing.push(name);
            }
        }
        existing
    }

    /// The server's `gitVersion`, such as `v1.34.0`.
    pub async fn version(&self) -> Result<String, Error> {
        let version: Value = self.read("/version").await?;
        Ok(version["gitVersion"].as_str().unwrap_or_default().into())
    }
}
