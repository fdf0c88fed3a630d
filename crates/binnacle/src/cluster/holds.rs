//! Reads and writes InstrumentationHolds. Every write is audited.

use binnacle_api::audit::{Action, Cause, Target};
use binnacle_api::json::Lenient;
use binnacle_api::{Injection, crds, hold, policy};
use binnacle_daemon::api::{Api, Deletion, Error, Resource};
use binnacle_plan::Settings;
use binnacle_plan::pod::Owner;
use binnacle_plan::rollback::Hold;
use serde_json::{Value, json};

use super::events::{Event, Severity};
use crate::audit::{Change, Journal};
use crate::manifests::workload::WorkloadKind;
use crate::well_known::{CONFIG_MAPS, SETTINGS_CONFIG_MAP, custom_resource};

/// InstrumentationHolds.
pub const HOLDS: Resource<'_> = Resource::new(policy::API_VERSION, hold::PLURAL);

/// All holds, whatever their blame or namespace. A cluster without the CRD has none.
pub async fn list(api: &Api) -> Result<Vec<Hold>, Error> {
    Ok(api.list(&HOLDS.path("", ""), "").await?.iter().filter_map(Hold::read).collect())
}

/// Stores a hold, with an Event and an audit record. It does nothing if the hold exists.
pub async fn create(api: &Api, settings: &Settings, actor: &str, hold: &Hold) -> Result<(), Error> {
    let (collection, object) = (HOLDS.path("", ""), hold.object());
    let writer = Writer { api, settings, actor };
    match writer.audited(Action::Create, hold, &object, Cause::Withheld, api.create(&collection, &object)).await {
        Ok(_) => {}
        Err(error) if error.is_conflict() => return Ok(()),
        Err(error) => return Err(error),
    }
    announce(api, settings, hold, Severity::Warning, "InstrumentationWithheld", hold.summary()).await;
    Ok(())
}

/// Changes and deletes stored holds.
pub struct Writer<'a> {
    pub api: &'a Api,
    pub settings: &'a Settings,
    /// Who does it, for the audit records.
    pub actor: &'a str,
}

impl Writer<'_> {
    /// Edits a hold as it is stored now, and returns whether it still existed.
    pub async fn update(&self, hold: &Hold, reason: Cause, edit: impl FnOnce(&mut hold::Spec)) -> Result<bool, Error> {
        let Some((object, mut spec)) = self.read(hold).await? else { return Ok(false) };
        edit(&mut spec);
        let patch = json!({"metadata": {"resourceVersion": object["metadata"]["resourceVersion"]}, "spec": spec});
        let path = HOLDS.path("", &hold.name);
        self.audited(Action::Update, hold, &object, reason, self.api.merge(&path, &patch)).await
    }

    /// Deletes a hold, and returns whether it still existed.
    pub async fn delete(&self, hold: &Hold, reason: Cause) -> Result<bool, Error> {
        let Some((object, _)) = self.read(hold).await? else { return Ok(false) };
        let path = HOLDS.path("", &hold.name);
        let deletion = self.api.delete_existing(&path, Deletion::of(&object));
        self.audited(Action::Delete, hold, &object, reason, deletion).await
    }

    /// The stored object and its spec, unless the hold is gone or a later one has taken its name.
    async fn read(&self, hold: &Hold) -> Result<Option<(Value, hold::Spec)>, Error> {
        let object = self.api.get(&HOLDS.path("", &hold.name)).await?.unwrap_or_default();
        let stored = Hold::read(&object).filter(|stored| stored.created == hold.created);
        Ok(stored.map(|stored| (object, stored.spec)))
    }

    /// Makes a write, and returns whether the hold was there to take it.
    async fn audited(
        &self,
        action: Action,
        hold: &Hold,
        object: &Value,
        reason: Cause,
        write: impl Future<Output = Result<Value, Error>>,
    ) -> Result<bool, Error> {
        let path = HOLDS.path("", &hold.name);
        let change = Change { action, kind: hold::KIND, path: &path, object, owner: owner_of(hold), reason };
        match Journal::new(self.api, self.settings, self.actor).audited_alone(change, write).await {
            Ok(_) => Ok(true),
            Err(error) if error.is_not_found() && action != Action::Create => Ok(false),
            Err(error) => Err(error),
        }
    }
}

/// Writes an Event about a hold. The hold is what matters, so a failure is only logged.
pub async fn announce(
    api: &Api,
    settings: &Settings,
    hold: &Hold,
    severity: Severity,
    reason: &'static str,
    message: String,
) {
    let Subject { resource, target } = Subject::of(hold, settings);
    // `kubectl describe` finds an object's Events by its UID.
    let object = match resource {
        Some(resource) => api.get(&resource.path(&target.namespace, &target.name)).await.ok().flatten(),
        None => None,
    };
    let about = Owner {
        api_version: resource.map_or("", |resource| resource.api_version).into(),
        kind: target.kind,
        name: target.name,
        uid: object.unwrap_or_default()["metadata"]["uid"].text().into(),
    };
    if let Err(error) = (Event { namespace: target.namespace, about, reason, message }).write(api, severity).await {
        tracing::warn!(hold = hold.name, %error, "the Event of a hold was not written");
    }
}

/// The workload of a hold, as audit records name it.
pub fn owner_of(hold: &Hold) -> Option<Target> {
    hold.workload().map(|id| Target { kind: id.kind.into(), namespace: id.namespace.into(), name: id.name.into() })
}

/// The object that a hold's Events are about.
struct Subject {
    /// `None` for a workload of another project's kind.
    resource: Option<Resource<'static>>,
    target: Target,
}

impl Subject {
    /// The hold's workload, or else its resource, or else the operator's settings, which stand for its config file.
    fn of(hold: &Hold, settings: &Settings) -> Self {
        if let Some(target) = owner_of(hold) {
            return Self { resource: WorkloadKind::named(&target.kind).map(|kind| kind.resource), target };
        }
        let new = |resource, kind: &str, namespace: &str, name: &str| Self {
            resource: Some(resource),
            target: Target { kind: kind.into(), namespace: namespace.into(), name: name.into() },
        };
        let kind = match hold.spec.injection {
            Injection::Sidecar => crds::Kind::Collector,
            Injection::Auto | Injection::Agent(_) => crds::Kind::Instrumentation,
        };
        match hold.spec.resource.split_once('/') {
            Some((namespace, name)) => new(custom_resource(kind), kind.name(), namespace, name),
            None => new(CONFIG_MAPS, "ConfigMap", settings.scope.operator_namespace(), SETTINGS_CONFIG_MAP),
        }
    }
}
