//! The only code that writes a resource's objects, and so audits each change.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use binnacle_api::audit::{Action, Cause, Target};
use binnacle_api::json::Lenient;
use binnacle_daemon::api::{self, MANAGER, Resource};
use binnacle_plan::reconcile::{drift, ownership, restart};
use binnacle_plan::render::kinds::{ChildKind, STATEFUL_SET};
use http::Method;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::{Key, Term};
use crate::audit::Change;

/// A workload's own controller writes its status often, and each such write voids the version that we read.
const ATTEMPTS: usize = 5;
/// How long the garbage collector may take to release a StatefulSet's pods and claims.
const RELEASE_TIMEOUT: Duration = Duration::from_secs(30);
const RELEASE_POLL: Duration = Duration::from_millis(200);
/// The field manager of what others had set on an object that was created again.
const CARRIER: &str = "binnacle-carried-over";

fn resource(kind: &ChildKind) -> Resource<'static> {
    Resource(kind.api_version, kind.plural)
}

fn is_immutable(error: &api::Error) -> bool {
    let signs =
        ["field is immutable", "updates to statefulset spec", "may not change once set", "cannot change roleRef"];
    error.code == Some(422) && signs.iter().any(|sign| error.cause.contains(sign))
}

/// What is sent to make a live object as rendered.
fn body_for(kind: &ChildKind, desired: &Value, live: &Value) -> Value {
    let mut body = desired.clone();
    if kind.is_workload() {
        restart::mark_allocator_change(&mut body, live);
    }
    body
}

impl Key {
    /// A change to one of this resource's objects.
    fn change<'a>(
        &self,
        action: Action,
        kind: &'a ChildKind,
        path: &'a str,
        object: &'a Value,
        reason: Cause,
    ) -> Change<'a> {
        let owner =
            Target { kind: self.kind.name().into(), namespace: self.namespace.clone(), name: self.name.clone() };
        Change { action, kind: kind.name, path, object, owner: Some(owner), reason }
    }
}

impl Term<'_> {
    /// Makes one object as rendered, and returns it as it then is.
    pub async fn apply(&self, owner: &Key, kind: &ChildKind, mut desired: Value) -> Result<Value> {
        drift::stamp(&mut desired);
        let (namespace, name) = (desired["metadata"]["namespace"].text(), desired["metadata"]["name"].text());
        if let Some(cached) =
            self.caches.child(kind, namespace, name).filter(|cached| drift::cause(&desired, cached).is_none())
        {
            return Ok(cached);
        }
        let mut attempt = 1;
        loop {
            match self.write(owner, kind, &desired).await {
                Err(error) if attempt < ATTEMPTS && error.downcast_ref().is_some_and(api::Error::is_conflict) => {
                    attempt += 1
                }
                outcome => return outcome,
            }
        }
    }

    async fn write(&self, owner: &Key, kind: &ChildKind, desired: &Value) -> Result<Value> {
        let path = resource(kind).path_of(desired);
        let Some(before) = self.api.get(&path).await? else { return self.create(owner, kind, desired).await };
        if let Some(obstacle) = ownership::obstacle(desired, &before) {
            bail!(obstacle);
        }
        let Some(cause) = drift::cause(desired, &before) else { return Ok(before) };
        let mut body = body_for(kind, desired, &before);
        let update = async {
            let live = self.prepare(&path, desired, &before).await?;
            // With the version, the audit's difference is ours alone.
            body["metadata"]["resourceVersion"] = live["metadata"]["resourceVersion"].clone();
            self.put(kind, body, Some(&live), "").await
        };
        match self.journal.audited(owner.change(Action::Update, kind, &path, &before, cause), update).await {
            Err(error) if is_immutable(&error) => self.recreate(owner, kind, desired).await,
            outcome => Ok(outcome?),
        }
    }

    /// Whether applying this workload is certain to change the live one's pod template. Only the API server can tell,
    /// since its defaults and its webhooks have a say.
    pub async fn would_restart(&self, kind: &ChildKind, desired: &Value, live: &Value) -> bool {
        let trial = self.put(kind, body_for(kind, desired, live), Some(live), "&dryRun=All").await;
        let is_current = |after: &Value| after["metadata"]["uid"] == live["metadata"]["uid"];
        trial.is_ok_and(|after| is_current(&after) && after["spec"]["template"] != live["spec"]["template"])
    }

    /// Clears what server-side apply cannot: an earlier operator's claim on fields, and a default that a new
    /// strategy forbids.
    async fn prepare(&self, path: &str, desired: &Value, live: &Value) -> Result<Value, api::Error> {
        let mut patch = json!({});
        if let Some(fields) = ownership::inherited_fields(live, MANAGER) {
            patch["metadata"]["managedFields"] = fields;
        }
        if desired["spec"]["strategy"] == json!({"type": "Recreate"})
            && !live["spec"]["strategy"]["rollingUpdate"].is_null()
        {
            patch["spec"]["strategy"] = json!({"type": "Recreate", "rollingUpdate": null});
        }
        if patch.is_blank() {
            return Ok(live.clone());
        }
        patch["metadata"]["resourceVersion"] = live["metadata"]["resourceVersion"].clone();
        self.api.merge(&format!("{path}?fieldManager={MANAGER}"), &patch).await
    }

    /// Server-side apply. It refuses a repeated port or variable, which Kubernetes allows and adopted pods may have,
    /// and it merges an edited port or variable with ours into something invalid. Such an object is written whole.
    /// `options` is empty or starts with `&`.
    async fn put(
        &self,
        kind: &ChildKind,
        mut body: Value,
        live: Option<&Value>,
        options: &str,
    ) -> Result<Value, api::Error> {
        let path = resource(kind).path_of(&body);
        let query = format!("?fieldManager={MANAGER}{options}");
        match (self.api.apply_with(&path, &body, options).await, live) {
            (Err(error), Some(live))
                if error.cause.contains("duplicate entries") || error.code == Some(422) && !is_immutable(&error) =>
            {
                ownership::keep_others_metadata(&mut body, live, MANAGER);
                self.api.replace(&(path + &query), &body).await
            }
            (Err(error), None) if error.cause.contains("duplicate entries") => {
                self.api.create(&(resource(kind).path(body["metadata"]["namespace"].text(), "") + &query), &body).await
            }
            (outcome, _) => outcome,
        }
    }

    async fn create(&self, owner: &Key, kind: &ChildKind, desired: &Value) -> Result<Value> {
        let path = resource(kind).path_of(desired);
        let change = owner.change(Action::Create, kind, &path, desired, Cause::Missing);
        Ok(self.journal.audited(change, self.put(kind, desired.clone(), None, "")).await?)
    }

    async fn recreate(&self, owner: &Key, kind: &ChildKind, desired: &Value) -> Result<Value> {
        let path = resource(kind).path_of(desired);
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
        self.put(kind, trial, None, "&dryRun=All").await?;
        if kind == STATEFUL_SET {
            return self.replace_stateful_set(owner, desired, &live).await;
        }
        self.delete(owner, kind, &live, Cause::ImmutableField).await?;
        self.create(owner, kind, desired).await
    }

    /// Replaces a StatefulSet alone. Its pods and claims are orphaned, and the new one adopts them.
    async fn replace_stateful_set(&self, owner: &Key, desired: &Value, live: &Value) -> Result<Value> {
        let path = resource(STATEFUL_SET).path_of(desired);
        self.delete_with("Orphan", owner, STATEFUL_SET, live, Cause::ImmutableField).await?;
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
        ownership::copy_others_metadata(&mut whole, &ours, live, MANAGER);
        let created = self.create(owner, STATEFUL_SET, &whole).await?;
        if whole == ours {
            return Ok(created);
        }
        // With a second manager, those outlast the next apply.
        let mut others = json!({"apiVersion": STATEFUL_SET.api_version, "kind": STATEFUL_SET.name});
        ownership::copy_others_metadata(&mut others, &ours, live, MANAGER);
        let body = Some(("application/apply-patch+yaml", &others));
        Ok(self.api.send(Method::PATCH, &format!("{path}?fieldManager={CARRIER}"), body).await?)
    }

    pub async fn delete(&self, owner: &Key, kind: &ChildKind, object: &Value, cause: Cause) -> Result<()> {
        self.delete_with("Background", owner, kind, object, cause).await
    }

    /// `propagation` says what becomes of the objects that it owns.
    async fn delete_with(
        &self,
        propagation: &str,
        owner: &Key,
        kind: &ChildKind,
        object: &Value,
        cause: Cause,
    ) -> Result<()> {
        let path = resource(kind).path_of(object);
        let options = json!({"propagationPolicy": propagation, "preconditions": {"uid": object["metadata"]["uid"]}});
        let delete = self.api.send(Method::DELETE, &path, Some(("application/json", &options)));
        match self.journal.audited(owner.change(Action::Delete, kind, &path, object, cause), delete).await {
            Err(error) if !error.is_not_found() => Err(error.into()),
            _ => Ok(()),
        }
    }
}
