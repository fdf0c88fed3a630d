//! Requests that change objects, made with kube's request builder.

use std::borrow::Cow;

use http::Method;
use kube::api::{DeleteParams, Patch, PatchParams, PostParams, Preconditions, PropagationPolicy};
use kube::core::Request;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::Value;

use super::Api;
use super::error::{Error, none_if_not_found};

/// The field manager of our writes.
pub const MANAGER: &str = "binnacle";

/// What a delete requires of its object, and what becomes of the objects that it owns.
#[derive(Clone, Copy, Default)]
pub struct Deletion<'a> {
    /// Spares a later object of the same name.
    pub uid: Option<&'a str>,
    /// Spares an object that has changed since it was read.
    pub resource_version: Option<&'a str>,
    /// Whether the objects that it owns stay. Otherwise they are deleted afterwards.
    pub keeps_dependents: bool,
}

impl<'a> Deletion<'a> {
    /// Deletes this very object, and not a later one of its name.
    pub fn of(object: &'a Value) -> Self {
        Self { uid: object["metadata"]["uid"].as_str(), ..Self::default() }
    }
}

impl Api {
    /// The same client, but the API server only checks its writes, and stores nothing.
    pub fn dry_run(&self) -> Self {
        Self { is_dry_run: true, ..self.clone() }
    }

    /// Whether its writes are dry runs.
    pub fn is_dry_run(&self) -> bool {
        self.is_dry_run
    }

    /// The same client, but all its writes name a field manager.
    pub fn as_manager(&self, manager: &'static str) -> Self {
        Self { manager: Some(manager), ..self.clone() }
    }

    /// Creates an object in the collection at `path`.
    pub async fn create(&self, path: &str, object: &Value) -> Result<Value, Error> {
        let request = Request::new(path).create(&self.post_parameters(), object.to_string().into());
        self.send(Method::POST, path, request).await
    }

    /// Replaces a whole object.
    pub async fn replace(&self, path: &str, object: &Value) -> Result<Value, Error> {
        let (parent, name) = split(path);
        let request = parent.replace(&name, &self.post_parameters(), object.to_string().into());
        self.send(Method::PUT, path, request).await
    }

    /// Writes an object by server-side apply, taking over any fields that are in conflict.
    pub async fn apply(&self, path: &str, object: &Value) -> Result<Value, Error> {
        self.send_patch(path, self.managed_patch_parameters().force(), Patch::Apply(object)).await
    }

    /// Writes an object by server-side apply, and fails if another manager has set one of its fields differently.
    pub async fn apply_unless_in_conflict(&self, path: &str, object: &Value) -> Result<Value, Error> {
        self.send_patch(path, self.managed_patch_parameters(), Patch::Apply(object)).await
    }

    /// Sends a JSON merge patch.
    pub async fn merge(&self, path: &str, patch: &Value) -> Result<Value, Error> {
        self.send_patch(path, self.patch_parameters(self.manager), Patch::Merge(patch)).await
    }

    /// Sends a list of JSON Patch operations.
    pub async fn patch(&self, path: &str, operations: &Value) -> Result<Value, Error> {
        let operations = Deserialize::deserialize(operations)
            .map_err(|error| Error::from_source(format!("PATCH {path}"), &error))?;
        self.send_patch(path, self.managed_patch_parameters(), Patch::Json(operations)).await
    }

    /// Deletes an object, and returns whether it existed.
    pub async fn delete(&self, path: &str, deletion: Deletion<'_>) -> Result<bool, Error> {
        Ok(none_if_not_found(self.delete_existing(path, deletion).await)?.is_some())
    }

    /// Deletes an object, and returns the server's answer. It is an error if the object does not exist.
    pub async fn delete_existing(&self, path: &str, deletion: Deletion<'_>) -> Result<Value, Error> {
        let propagation =
            if deletion.keeps_dependents { PropagationPolicy::Orphan } else { PropagationPolicy::Background };
        let preconditions = Preconditions {
            uid: deletion.uid.map(Into::into),
            resource_version: deletion.resource_version.map(Into::into),
        };
        let parameters = DeleteParams {
            dry_run: self.is_dry_run,
            grace_period_seconds: None,
            propagation_policy: Some(propagation),
            preconditions: Some(preconditions),
        };
        let (parent, name) = split(path);
        self.send(Method::DELETE, path, parent.delete(&name, &parameters)).await
    }

    async fn send_patch(&self, path: &str, parameters: PatchParams, patch: Patch<&Value>) -> Result<Value, Error> {
        let (parent, name) = split(path);
        self.send(Method::PATCH, path, parent.patch(&name, &parameters, &patch)).await
    }

    fn post_parameters(&self) -> PostParams {
        PostParams { dry_run: self.is_dry_run, field_manager: self.manager.map(Into::into) }
    }

    fn patch_parameters(&self, manager: Option<&str>) -> PatchParams {
        PatchParams { dry_run: self.is_dry_run, field_manager: manager.map(Into::into), ..PatchParams::default() }
    }

    /// The parameters of a patch that always names a field manager, which is [`MANAGER`] by default.
    fn managed_patch_parameters(&self) -> PatchParams {
        self.patch_parameters(Some(self.manager.unwrap_or(MANAGER)))
    }
}

/// Splits off a path's last segment, which is an object's name or a subresource. kube's builder encodes it again.
fn split(path: &str) -> (Request, Cow<'_, str>) {
    let (parent, last) = path.rsplit_once('/').unwrap_or(("", path));
    (Request::new(parent), percent_decode_str(last).decode_utf8_lossy())
}
