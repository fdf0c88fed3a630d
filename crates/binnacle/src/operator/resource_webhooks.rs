//! Defaulting, validation and conversion of the custom resources.

use binnacle_api::crds::Kind;
use binnacle_api::json::{Lenient, into_map};
use binnacle_api::keys;
use binnacle_api::schema::Findings;
use binnacle_daemon::api::{Api, Resource};
use binnacle_plan::admission::autoscaler;
use binnacle_plan::reconcile::grant;
use binnacle_plan::{Settings, admission};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::webhooks::{Review, Verdict, check_size, check_stored_size};

const LARGEST_CONVERSION: usize = 16 << 20;

/// Reads an object of a review, in the stored version and with its namespace.
fn stored(kind: Kind, review: &Review<'_>, raw: &RawValue) -> serde_json::Result<Value> {
    let mut object = serde_json::from_str(check_size(raw)?)?;
    binnacle_api::convert::convert(&mut object, kind.api_version());
    binnacle_api::json::fill(&mut object, "/metadata/namespace", &*review.namespace);
    Ok(object)
}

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

pub fn mutate(kind: Kind, review: &Review<'_>, settings: &Settings) -> Verdict {
    // What cannot be read is left for validation to refuse.
    let object = review.object.and_then(|raw| serde_json::from_str::<Value>(check_size(raw).ok()?).ok());
    let Some(object) = object.filter(|object| object["apiVersion"] == kind.api_version()) else {
        return Verdict::default();
    };
    let old = review.old_object.and_then(|raw| stored(kind, review, raw).ok());
    let mut defaulted = object.clone();
    admission::apply_defaults_over(kind, &mut defaulted, old.as_ref(), settings);
    let mut patch = Vec::new();
    if defaulted != object {
        patch.push(json!({"op": "add", "path": "/spec", "value": defaulted["spec"]}));
    }
    if kind == Kind::Collector && !old.is_some_and(|old| grant::is_migration(&object, &old)) {
        let mark = grant::mark_for_write(&defaulted, &review.namespace, settings);
        if mark.as_deref() != grant::carried(&object) {
            let mut annotations = into_map(object["metadata"]["annotations"].clone());
            annotations.remove(keys::RIGHTS_CHECKED);
            annotations.extend(mark.map(|mark| (keys::RIGHTS_CHECKED.into(), mark.into())));
            patch.push(json!({"op": "add", "path": "/metadata/annotations", "value": annotations}));
        }
    }
    Verdict { patch: (!patch.is_empty()).then(|| json!(patch).to_string().into_bytes()), ..Verdict::default() }
}

/// Drops the errors about requests that an autoscaler needs, where a LimitRange of the namespace supplies them.
pub async fn excuse_defaulted_requests(api: &Api, namespace: &str, findings: &mut Findings) {
    if !findings.errors.iter().any(|error| autoscaler::unrequested(error).is_some()) {
        return;
    }
    // If they cannot be read the error stands, and its remedy works either way.
    let ranges = api.list(&Resource("v1", "limitranges").path(namespace, ""), "").await.unwrap_or_default();
    autoscaler::excuse_defaulted(findings, &ranges);
}

pub async fn validate(kind: Kind, review: &Review<'_>, api: &Api, settings: &Settings) -> Verdict {
    // A delete has no object. One that has become invalid must still go.
    let object = match review.object.filter(|raw| !is_being_deleted(raw)).map(|raw| stored(kind, review, raw)) {
        None => return Verdict::default(),
        Some(Err(error)) => {
            return Verdict { denial: Some(format!("the object cannot be read: {error}")), ..Verdict::default() };
        }
        Some(Ok(object)) => object,
    };
    let old = review.old_object.and_then(|raw| stored(kind, review, raw).ok());
    let mut findings = admission::validate(kind, &object, old.as_ref(), settings);
    excuse_defaulted_requests(api, &review.namespace, &mut findings).await;
    // Replicas disagree while roles are being turned on or off, and this one would let the mark pass unchecked.
    let new_mark = grant::carried(&object).filter(|mark| old.as_ref().and_then(grant::carried) != Some(mark));
    if kind == Kind::Collector
        && new_mark.is_some()
        && !settings.create_rbac
        && settings.scope.contains(&review.namespace)
    {
        findings.error(
            "metadata.annotations",
            format!("{} cannot be set while roles are off; try again", keys::RIGHTS_CHECKED),
        );
    }
    // What is stored already stays editable, so only a new fault is refused.
    if let Some(old) = old.filter(|_| !findings.errors.is_empty()) {
        let known = admission::validate(kind, &old, Some(&old), settings).errors;
        findings.warnings.extend(findings.errors.extract_if(.., |error| known.contains(error)));
    }
    let requester =
        review.user_info.and_then(|raw| serde_json::from_str(check_size(raw).ok()?).ok()).unwrap_or_default();
    super::rights::check(api, kind, &object, &requester, settings, &mut findings).await;
    let errors: Vec<String> = findings.errors.iter().map(ToString::to_string).collect();
    let name = object["metadata"]["name"].text();
    Verdict {
        denial: (!errors.is_empty()).then(|| format!("{} {name}: {}", kind.name(), errors.join("; "))),
        patch: None,
        warnings: findings.warnings.iter().chain(&findings.advice).map(ToString::to_string).collect(),
    }
}

/// A list's objects come in one review, so only one at a time is parsed.
pub fn convert(body: &[u8]) -> serde_json::Result<Vec<u8>> {
    #[derive(Deserialize)]
    struct Envelope<'a> {
        #[serde(borrow)]
        request: Conversion<'a>,
    }
    #[derive(Deserialize)]
    struct Conversion<'a> {
        uid: String,
        #[serde(rename = "desiredAPIVersion")]
        desired: String,
        #[serde(borrow)]
        objects: Vec<&'a RawValue>,
    }
    let Envelope { request: Conversion { uid, desired, objects } } = serde_json::from_slice(body)?;
    let head = r#"{"apiVersion":"apiextensions.k8s.io/v1","kind":"ConversionReview","response":{"result":{"status":"Success"}"#;
    let mut out = format!(r#"{head},"uid":{},"convertedObjects":["#, json!(uid)).into_bytes();
    for (index, object) in objects.into_iter().enumerate() {
        let mut object: Value = serde_json::from_str(check_stored_size(object)?)?;
        if object["apiVersion"].is_null() || out.len() > LARGEST_CONVERSION {
            return Err(serde::de::Error::custom("an object has no apiVersion, or all together are too large"));
        }
        binnacle_api::convert::convert(&mut object, &desired);
        out.extend((index > 0).then_some(b','));
        serde_json::to_writer(&mut out, &object)?;
    }
    out.extend(b"]}}");
    Ok(out)
}
