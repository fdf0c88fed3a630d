//! Defaulting, validation and conversion of the custom resources.

mod conversion;

use binnacle_api::crds::Kind;
use binnacle_api::json::{Lenient, into_map};
use binnacle_api::keys;
use binnacle_api::schema::Findings;
use binnacle_daemon::api::Api;
use binnacle_plan::reconcile::grant;
use binnacle_plan::{Settings, admission};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

pub use self::conversion::convert;
use super::webhooks::{Reply, Review, check_size};
use crate::cluster::limit_ranges::excuse_defaulted_requests;

/// Answers the mutating webhook: writes a resource's defaults, and marks a collector's rights as checked.
pub fn mutate(kind: Kind, review: &Review<'_>, settings: &Settings) -> Reply {
    // What cannot be read is left for validation to refuse.
    let Some(Ok(object)) = review.object.map(parse) else { return Reply::default() };
    if object["apiVersion"] != kind.api_version() {
        return Reply::default();
    }
    let old = old_object(kind, review);
    let mut defaulted = object.clone();
    admission::apply_defaults_over(kind, &mut defaulted, old.as_ref(), settings);
    let mut patch = Vec::new();
    if defaulted != object {
        patch.push(json!({"op": "add", "path": "/spec", "value": defaulted["spec"]}));
    }
    if kind == Kind::Collector && !old.is_some_and(|old| grant::is_migration(&object, &old)) {
        let mark = grant::mark_for_write(&defaulted, &review.namespace, settings);
        if mark.as_deref() != grant::carried(&object) {
            patch.push(set_rights_mark(&object, mark));
        }
    }
    Reply { patch: (!patch.is_empty()).then(|| json!(patch).to_string().into_bytes()), ..Reply::default() }
}

/// The patch operation that gives a collector this mark of checked rights, or none.
fn set_rights_mark(collector: &Value, mark: Option<String>) -> Value {
    let mut annotations = into_map(collector["metadata"]["annotations"].clone());
    annotations.remove(keys::RIGHTS_CHECKED);
    if let Some(mark) = mark {
        annotations.insert(keys::RIGHTS_CHECKED.into(), mark.into());
    }
    json!({"op": "add", "path": "/metadata/annotations", "value": annotations})
}

/// Answers the validating webhook: refuses a resource with a new mistake, or one that would grant the requester rights.
pub async fn validate(kind: Kind, review: &Review<'_>, api: &Api, settings: &Settings) -> Reply {
    // A delete has no object. One that has become invalid must still go.
    let Some(raw) = review.object.filter(|raw| !is_being_deleted(raw)) else { return Reply::default() };
    let object = match as_stored(kind, review, raw) {
        Ok(object) => object,
        Err(error) => {
            return Reply { denial: Some(format!("the object cannot be read: {error}")), ..Reply::default() };
        }
    };
    let old = old_object(kind, review);
    let mut findings = admission::validate(kind, &object, old.as_ref(), settings);
    drop(excuse_defaulted_requests(api, &review.namespace, &mut findings).await);
    if kind == Kind::Collector && !settings.create_rbac && settings.scope.contains(&review.namespace) {
        refuse_new_rights_mark(&object, old.as_ref(), &mut findings);
    }
    if let Some(old) = old {
        downgrade_stored_errors(kind, &old, settings, &mut findings);
    }
    let requester = review.user_info.and_then(|raw| parse(raw).ok()).unwrap_or_default();
    super::rights::check(api, kind, &object, &requester, settings, &mut findings).await;
    let errors: Vec<String> = findings.errors.iter().map(ToString::to_string).collect();
    let name = object["metadata"]["name"].text();
    Reply {
        denial: (!errors.is_empty()).then(|| format!("{} {name}: {}", kind.name(), errors.join("; "))),
        patch: None,
        warnings: findings.warnings.iter().chain(&findings.advice).map(ToString::to_string).collect(),
    }
}

/// Refuses a mark of checked rights that the stored collector lacks, on a replica that does not manage roles.
///
/// Replicas disagree while roles are being turned on or off, and this one would let the mark pass unchecked.
fn refuse_new_rights_mark(collector: &Value, old: Option<&Value>, findings: &mut Findings) {
    let mark = grant::carried(collector);
    if mark.is_some() && mark != old.and_then(grant::carried) {
        findings.error(
            "metadata.annotations",
            format!("{} cannot be set while roles are off; try again", keys::RIGHTS_CHECKED),
        );
    }
}

/// Turns the errors that the stored object has too into warnings, so that it stays editable.
fn downgrade_stored_errors(kind: Kind, old: &Value, settings: &Settings, findings: &mut Findings) {
    if findings.errors.is_empty() {
        return;
    }
    let stored_errors = admission::validate(kind, old, Some(old), settings).errors;
    findings.warnings.extend(findings.errors.extract_if(.., |error| stored_errors.contains(error)));
}

fn parse(raw: &RawValue) -> serde_json::Result<Value> {
    serde_json::from_str(check_size(raw)?)
}

/// Reads an object of a review, in the stored version and with its namespace.
fn as_stored(kind: Kind, review: &Review<'_>, raw: &RawValue) -> serde_json::Result<Value> {
    let mut object = parse(raw)?;
    binnacle_api::convert::convert(&mut object, kind.api_version());
    binnacle_api::json::fill(&mut object, "/metadata/namespace", &*review.namespace);
    Ok(object)
}

/// The object that a write replaces, if there is one and it can be read.
fn old_object(kind: Kind, review: &Review<'_>) -> Option<Value> {
    as_stored(kind, review, review.old_object?).ok()
}

/// Whether an object waits for its finalizers. It parses only that field, so it works on an object of any size.
fn is_being_deleted(raw: &RawValue) -> bool {
    #[derive(Deserialize)]
    struct Object {
        metadata: Metadata,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Metadata {
        deletion_timestamp: Option<String>,
    }
    serde_json::from_str(raw.get()).is_ok_and(|object: Object| object.metadata.deletion_timestamp.is_some())
}
