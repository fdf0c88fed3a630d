//! The only code that writes a resource's objects, and so audits each change.

use anyhow::{Result, bail};
use binnacle_api::audit::{Cause, Target};
use binnacle_plan::json::Lenient;
use binnacle_plan::reconcile::{drift, ownership, restart};
use binnacle_plan::render::kinds::ChildKind;
use binnacle_runtime::api::{self, MANAGER, Resource};
use serde_json::{Value, json};

use super::{Key, Term};

/// A workload's own controller writes its status often, and each such write voids the version that we read.
const ATTEMPTS: usize = 5;

fn resource(kind: &ChildKind) -> Resource<'static> {
    Resource(kind.api_version, kind.plural)
}

fn is_immutable(error: &api::Error) -> bool {
    let signs =
        ["field is immutable", "updates to statefulset spec", "may not change once set", "cannot change roleRef"];
    error.code == Some(422) && signs.iter().any(|sign| error.cause.contains(sign))
}

impl Term<'_> {
    /// Makes one object as rendered, and returns it as it then is.
    pub async fn apply(&self, owner: &Key, kind: &ChildKind, mut desired: Value, keep_dropped: bool) -> Result<Value> {
        let keep_dropped = keep_dropped && kind.is_workload();
        drift::stamp(&mut desired, if keep_dropped { "keep" } else { "" });
        let (namespace, name) = (desired["metadata"]["namespace"].text(), desired["metadata"]["name"].text());
        if let Some(cached) =
            self.caches.child(kind, namespace, name).filter(|cached| drift::cause(&desired, cached).is_none())
        {
            return Ok(cached);
        }
        let mut attempt = 1;
        loop {
            match self.write(owner, kind, &desired, keep_dropped).await {
                Err(error) if attempt < ATTEMPTS && error.downcast_ref().is_some_and(api::Error::is_conflict) => {
                    attempt += 1
                }
                outcome => return outcome,
            }
        }
    }

    async fn write(&self, owner: &Key, kind: &ChildKind, desired: &Value, keep_dropped: bool) -> Result<Value> {
        let path = resource(kind).path_of(desired);
        let Some(before) = self.api.get(&path).await? else { return self.create(owner, kind, desired).await };
        if let Some(obstacle) = ownership::obstacle(desired, &before) {
            bail!(obstacle);
        }
        let Some(cause) = drift::cause(desired, &before) else { return Ok(before) };
        let live = self.prepare(&path, desired, &before).await?;
        let mut body = desired.clone();
        if kind.is_workload() {
            restart::mark_allocator_change(&mut body, &live);
        }
        if keep_dropped {
            ownership::keep_dropped_metadata(&mut body, &live, MANAGER);
        }
        // With the version, the audit's difference is ours alone.
        body["metadata"]["resourceVersion"] = live["metadata"]["resourceVersion"].clone();
        let after = match self.put(kind, body, Some(&live), "").await {
            Err(error) if is_immutable(&error) => return self.recreate(owner, kind, desired, &live).await,
            outcome => outcome?,
        };
        self.audit(owner, kind.name, Some(&before), Some(&after), cause);
        Ok(after)
    }

    /// Clears what server-side apply cannot: an earlier operator's claim on fields, and a default that a new
    /// strategy forbids.
    async fn prepare(&self, path: &str, desired: &Value, live: &Value) -> Result<Value> {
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
        Ok(self.api.merge(&format!("{path}?fieldManager={MANAGER}"), &patch).await?)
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
        let created = self.put(kind, desired.clone(), None, "").await?;
        self.audit(owner, kind.name, None, Some(&created), Cause::Missing);
        Ok(created)
    }

    async fn recreate(&self, owner: &Key, kind: &ChildKind, desired: &Value, live: &Value) -> Result<Value> {
        if !kind.is_cluster_scoped() && ownership::controller(live).is_none() {
            bail!("it exists in a form that cannot be changed, and is not this resource's to delete");
        }
        // What runs is given up only for something that the API server will take.
        let mut trial = desired.clone();
        trial["metadata"]["name"] = "binnacle-dry-run".into();
        self.put(kind, trial, None, "&dryRun=All").await?;
        self.delete(owner, kind, live, Cause::ImmutableField).await?;
        self.create(owner, kind, desired).await
    }

    pub async fn delete(&self, owner: &Key, kind: &ChildKind, object: &Value, cause: Cause) -> Result<()> {
        if self.api.delete(&resource(kind).path_of(object), json!({"uid": object["metadata"]["uid"]})).await? {
            self.audit(owner, kind.name, Some(object), None, cause);
        }
        Ok(())
    }

    pub fn audit(&self, owner: &Key, kind: &str, before: Option<&Value>, after: Option<&Value>, reason: Cause) {
        let owner =
            Target { kind: owner.kind.name().into(), namespace: owner.namespace.clone(), name: owner.name.clone() };
        crate::audit::record(self.identity, Some(owner), kind, before, after, reason);
    }
}
