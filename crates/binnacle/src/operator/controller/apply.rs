//! The only code that writes a resource's objects, and so audits each change.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use binnacle_api::audit::{Action, Cause};
use binnacle_api::json::Lenient;
use binnacle_daemon::api::{self, Api, Deletion, MANAGER};
use binnacle_plan::reconcile::{drift, managed_fields, ownership, restart};
use binnacle_plan::render::kinds::{ChildKind, STATEFUL_SET};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::key::Key;
use super::term::Term;
use crate::audit::Change;
use crate::well_known::child_resource;

/// How often a write is tried. A workload's own controller writes its status often, and each such write voids the
/// version that we read.
const MAX_ATTEMPTS: usize = 5;
/// How long the garbage collector may take to release a StatefulSet's pods and claims.
const RELEASE_TIMEOUT: Duration = Duration::from_secs(30);
const RELEASE_POLL: Duration = Duration::from_millis(200);
/// The field manager of what others had set on an object that was created again.
const CARRY_OVER_MANAGER: &str = "binnacle-carried-over";

/// Whether the API server refused to change a field that is fixed at creation.
fn is_immutable(error: &api::Error) -> bool {
    let signs =
        ["field is immutable", "updates to statefulset spec", "may not change once set", "cannot change roleRef"];
    error.code == Some(422) && signs.iter().any(|sign| error.cause.contains(sign))
}

/// Whether server-side apply refused a list because two items have one key.
fn has_duplicate_entries(error: &api::Error) -> bool {
    error.cause.contains("duplicate entries")
}

/// What is sent to make a live object as rendered.
fn body_for(kind: &ChildKind, desired: &Value, live: &Value) -> Value {
    let mut body = desired.clone();
    if kind.is_workload() {
        restart::mark_allocator_change(&mut body, live);
    }
    body
}

/// A change to one of a resource's objects, for the audit.
fn change<'a>(
    owner: &Key,
    action: Action,
    kind: &'a ChildKind,
    path: &'a str,
    object: &'a Value,
    reason: Cause,
) -> Change<'a> {
    Change { action, kind: kind.name, path, object, owner: Some(owner.audit_target()), reason }
}

impl Term<'_> {
    /// Makes one object as rendered, and returns it as it then is.
    pub async fn apply(&self, owner: &Key, kind: &ChildKind, mut desired: Value) -> Result<Value> {
        drift::stamp(&mut desired);
        if let Some(cached) = self.caches.counterpart(kind, &desired)
            && drift::cause(&desired, &cached).is_none()
        {
            return Ok(cached);
        }
        for _ in 1..MAX_ATTEMPTS {
            match self.write(owner, kind, &desired).await {
                Err(error) if error.downcast_ref().is_some_and(api::Error::is_conflict) => {}
                outcome => return outcome,
            }
        }
        self.write(owner, kind, &desired).await
    }

    /// Reads an object from the API server, and creates, updates or recreates it as needed.
    async fn write(&self, owner: &Key, kind: &ChildKind, desired: &Value) -> Result<Value> {
        let path = child_resource(kind).path_of(desired);
        let Some(before) = self.api.get(&path).await? else { return self.create(owner, kind, desired).await };
        if let Some(obstacle) = ownership::obstacle(desired, &before) {
            bail!(obstacle);
        }
        let Some(cause) = drift::cause(desired, &before) else { return Ok(before) };
        let mut body = body_for(kind, desired, &before);
        let update = async {
            let live = self.prepare(&path, desired, &before).await?;
            // The write is tied to the version that was read, so that the audited difference is ours alone.
            body["metadata"]["resourceVersion"] = live["metadata"]["resourceVersion"].clone();
            put(self.api, kind, body, Some(&live)).await
        };
        match self.journal.audited(change(owner, Action::Update, kind, &path, &before, cause), update).await {
            Err(error) if is_immutable(&error) => self.recreate(owner, kind, desired).await,
            outcome => Ok(outcome?),
        }
    }

    /// Whether applying this workload is certain to change the live one's pod template. Only the API server can tell,
    /// since its defaults and its webhooks have a say.
    pub async fn would_restart(&self, kind: &ChildKind, desired: &Value, live: &Value) -> bool {
        let trial = put(&self.api.dry_run(), kind, body_for(kind, desired, live), Some(live)).await;
        let is_current = |after: &Value| after["metadata"]["uid"] == live["metadata"]["uid"];
        trial.is_ok_and(|after| is_current(&after) && after["spec"]["template"] != live["spec"]["template"])
    }

    /// Clears what server-side apply cannot: an earlier operator's claim on fields, and a default that a new
    /// strategy forbids.
    async fn prepare(&self, path: &str, desired: &Value, live: &Value) -> Result<Value, api::Error> {
        let mut patch = json!({});
        if let Some(fields) = managed_fields::inherited(live, MANAGER) {
            patch["metadata"]["managedFields"] = fields;
        }
        let wants_recreate = desired["spec"]["strategy"] == json!({"type": "Recreate"});
        if wants_recreate && !live["spec"]["strategy"]["rollingUpdate"].is_null() {
            patch["spec"]["strategy"] = json!({"type": "Recreate", "rollingUpdate": null});
        }
        if patch.is_blank() {
            return Ok(live.clone());
        }
        patch["metadata"]["resourceVersion"] = live["metadata"]["resourceVersion"].clone();
        self.api.as_manager(MANAGER).merge(path, &patch).await
    }

    async fn create(&self, owner: &Key, kind: &ChildKind, desired: &Value) -> Result<Value> {
        let path = child_resource(kind).path_of(desired);
        let creation = change(owner, Action::Create, kind, &path, desired, Cause::Missing);
        Ok(self.journal.audited(creation, put(self.api, kind, desired.clone(), None)).await?)
    }

    /// Deletes an object and creates it again, because a field of it cannot be changed.
    async fn recreate(&self, owner: &Key, kind: &ChildKind, desired: &Value) -> Result<Value> {
        let path = child_resource(kind).path_of(desired);
        let Some(live) = self.api.get(&path).await? else { return self.create(owner, kind, desired).await };
        if let Some(obstacle) = ownership::obstacle(desired, &live) {
            bail!(obstacle);
        }
        if !kind.is_cluster_scoped() && ownership::controller(&live).is_none() {
            bail!("it exists in a form that cannot be changed, and is not this resource's to delete");
        }
        // What runs is given up only for something that the API server will take.
        let mut trial = desired.clone();
        trial["metadata"]["name"] = "binnacle-dry-run".into();
        put(&self.api.dry_run(), kind, trial, None).await?;
        if kind == STATEFUL_SET {
            return self.replace_stateful_set(owner, desired, &live).await;
        }
        self.delete(owner, kind, &live, Cause::ImmutableField).await?;
        self.create(owner, kind, desired).await
    }

    /// Replaces a StatefulSet alone. Its pods and claims are orphaned, and the new one adopts them.
    async fn replace_stateful_set(&self, owner: &Key, desired: &Value, live: &Value) -> Result<Value> {
        let path = child_resource(STATEFUL_SET).path_of(desired);
        let alone = Deletion { keeps_dependents: true, ..Deletion::of(live) };
        self.delete_with(alone, owner, STATEFUL_SET, live, Cause::ImmutableField).await?;
        let released = async {
            while self.api.get(&path).await?.is_some() {
                sleep(RELEASE_POLL).await;
            }
            anyhow::Ok(())
        };
        timeout(RELEASE_TIMEOUT, released).await.context("it is being replaced, and is not gone yet")??;

        // The pods would restart if the template lost what others set, such as the mark of a `kubectl rollout restart`.
        let ours = body_for(STATEFUL_SET, desired, live);
        let mut whole = ours.clone();
        managed_fields::copy_others_metadata(&mut whole, &ours, live, MANAGER);
        let created = self.create(owner, STATEFUL_SET, &whole).await?;
        if whole == ours {
            return Ok(created);
        }
        // A second manager makes those labels and annotations outlast the next apply.
        let mut others = json!({"apiVersion": STATEFUL_SET.api_version, "kind": STATEFUL_SET.name});
        managed_fields::copy_others_metadata(&mut others, &ours, live, MANAGER);
        Ok(self.api.as_manager(CARRY_OVER_MANAGER).apply_unless_in_conflict(&path, &others).await?)
    }

    /// Deletes an object, and in the background what it owns.
    pub async fn delete(&self, owner: &Key, kind: &ChildKind, object: &Value, cause: Cause) -> Result<()> {
        self.delete_with(Deletion::of(object), owner, kind, object, cause).await
    }

    /// Deletes an object, and audits that. One that is gone already is no error.
    async fn delete_with(
        &self,
        deletion: Deletion<'_>,
        owner: &Key,
        kind: &ChildKind,
        object: &Value,
        cause: Cause,
    ) -> Result<()> {
        let path = child_resource(kind).path_of(object);
        let delete = self.api.delete_existing(&path, deletion);
        match self.journal.audited(change(owner, Action::Delete, kind, &path, object, cause), delete).await {
            Err(error) if !error.is_not_found() => Err(error.into()),
            _ => Ok(()),
        }
    }
}

/// Writes an object by server-side apply, or whole where that cannot work.
///
/// Server-side apply refuses a repeated port or variable, which Kubernetes allows and adopted pods may have. It also
/// merges an edited port or variable with ours into something invalid.
async fn put(api: &Api, kind: &ChildKind, mut body: Value, live: Option<&Value>) -> Result<Value, api::Error> {
    let api = api.as_manager(MANAGER);
    let path = child_resource(kind).path_of(&body);
    let error = match api.apply(&path, &body).await {
        Ok(written) => return Ok(written),
        Err(error) => error,
    };
    let may_be_bad_merge = error.code == Some(422) && !is_immutable(&error);
    match live {
        Some(live) if has_duplicate_entries(&error) || may_be_bad_merge => {
            managed_fields::keep_others_metadata(&mut body, live, MANAGER);
            api.replace(&path, &body).await
        }
        None if has_duplicate_entries(&error) => {
            let collection = child_resource(kind).path(body["metadata"]["namespace"].text(), "");
            api.create(&collection, &body).await
        }
        _ => Err(error),
    }
}
