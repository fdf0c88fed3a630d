//! The webhooks' routes, and the AdmissionReview envelope that they share.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use binnacle_api::crds::Kind;
use binnacle_daemon::api::Api;
use binnacle_daemon::heavy;
use binnacle_daemon::readiness::Readiness;
use binnacle_daemon::server::{Handler, Request, Response, respond, text};
use binnacle_plan::Settings;
use http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::Mutex;
use tokio::time::timeout;

use super::events::Events;
use super::local::Probes;
use super::metrics::Metrics;
use super::{auto_annotation, pod_webhook, resource_webhooks};
use crate::cluster::lookup::Lookup;

pub const POD_PATH: &str = "/mutate-v1-pod";
pub const WORKLOAD_PATH: &str = "/mutate-v1-workload";
pub const NAMESPACE_PATH: &str = "/mutate-v1-namespace";
pub const CONVERT_PATH: &str = "/convert";
pub const PROBE_PATH: &str = "/probe/";
/// The API server cuts longer warnings, and drops what is over 4 KiB in all.
const LONGEST_WARNING: usize = 1000;

/// A parsed value takes up to a hundred times its text. So an object has a bound, and large bodies are handled one at a time.
const MOST_VALUES: usize = 100_000;
/// What is stored has gained a status since it was admitted, or was admitted by another operator. One that cannot be
/// converted fails every list of its kind, so this bound is past what etcd's 1.5 MiB can hold.
const MOST_STORED_VALUES: usize = 400_000;
/// With its lookups, a pod must still be answered in 3 s.
const POD_TURN_PATIENCE: Duration = Duration::from_millis(700);
const TURN_PATIENCE: Duration = Duration::from_secs(4);

/// The text of an object to admit, unless it is too large to parse.
pub fn check_size(object: &RawValue) -> serde_json::Result<&str> {
    bounded(object.get(), MOST_VALUES)
}

/// The text of an object to convert, unless it is too large to parse.
pub fn check_stored_size(object: &RawValue) -> serde_json::Result<&str> {
    bounded(object.get(), MOST_STORED_VALUES)
}

/// It counts generously, and within strings too, since a collector's config may be YAML in one.
fn bounded(text: &str, most: usize) -> serde_json::Result<&str> {
    if text.len() > most && text.matches([',', ':', '[', '{']).count() + text.matches("\\n").count() > 2 * most {
        return Err(serde::de::Error::custom(format_args!("it has more than about {most} values")));
    }
    Ok(text)
}

/// `verb` is `mutate` or `validate`.
pub fn resource_path(verb: &str, kind: Kind) -> String {
    format!("/{verb}-opentelemetry-io-{}-{}", kind.version(), kind.name().to_lowercase())
}

pub struct Webhooks {
    pub api: Api,
    pub settings: Arc<Settings>,
    pub lookup: Lookup,
    pub events: Events,
    pub metrics: Arc<Metrics>,
    pub caches_filled: Readiness,
    pub probes: Probes,
}

#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(borrow)]
    request: Review<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Review<'a> {
    #[serde(borrow)]
    uid: Cow<'a, str>,
    #[serde(borrow, default)]
    pub namespace: Cow<'a, str>,
    #[serde(borrow, default)]
    pub operation: Cow<'a, str>,
    #[serde(default)]
    pub dry_run: Option<bool>,
    #[serde(borrow)]
    pub object: Option<&'a RawValue>,
    #[serde(borrow)]
    pub old_object: Option<&'a RawValue>,
    #[serde(borrow)]
    pub user_info: Option<&'a RawValue>,
}

#[derive(Default)]
pub struct Verdict {
    pub denial: Option<String>,
    pub patch: Option<Vec<u8>>,
    pub warnings: Vec<String>,
}

impl Verdict {
    fn to_json(&self, uid: &str) -> Vec<u8> {
        #[derive(Serialize)]
        struct Answer<'a> {
            uid: &'a str,
            allowed: bool,
            #[serde(skip_serializing_if = "Option::is_none")]
            status: Option<Value>,
            #[serde(skip_serializing_if = "Vec::is_empty")]
            warnings: Vec<String>,
        }
        // A warning with a control character is dropped whole by the API server.
        let clean = |warning: &String| {
            format!("binnacle: {}", &warning[..warning.floor_char_boundary(LONGEST_WARNING)])
                .replace(char::is_control, " ")
        };
        let answer = Answer {
            uid,
            allowed: self.denial.is_none(),
            status: self.denial.as_ref().map(|message| json!({"code": 403, "reason": "Forbidden", "message": message})),
            warnings: self.warnings.iter().map(clean).collect(),
        };
        let mut out = String::from(r#"{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":"#);
        out.push_str(&serde_json::to_string(&answer).unwrap_or_default());
        // Base64 needs no escaping, so the largest part is written without a second pass over it.
        if let Some(patch) = &self.patch {
            out.pop();
            out.push_str(r#","patchType":"JSONPatch","patch":""#);
            base64::engine::general_purpose::STANDARD.encode_string(patch, &mut out);
            out.push_str("\"}");
        }
        out.push('}');
        out.into_bytes()
    }
}

enum Route<'a> {
    Pod,
    Annotate,
    Mutate(Kind),
    Validate(Kind),
    Probe(&'a str),
}

fn route(path: &str) -> Option<Route<'_>> {
    if path == POD_PATH {
        return Some(Route::Pod);
    }
    if [WORKLOAD_PATH, NAMESPACE_PATH].contains(&path) {
        return Some(Route::Annotate);
    }
    // The OpenTelemetry Operator's manifests name a version of TargetAllocator that does not exist.
    let as_served = path.replace("v1beta1-targetallocator", "v1alpha1-targetallocator");
    let kind = |verb| Kind::ALL.into_iter().find(|kind| resource_path(verb, *kind) == as_served);
    (kind("mutate").map(Route::Mutate))
        .or_else(|| kind("validate").map(Route::Validate))
        .or(path.strip_prefix(PROBE_PATH).map(Route::Probe))
}

/// Hands requests to the webhooks: small ones at once, and large ones in turn.
pub struct Router {
    webhooks: Arc<Webhooks>,
    large_pod: Mutex<()>,
    large_resource: Arc<Mutex<()>>,
}

impl Router {
    pub fn new(webhooks: Arc<Webhooks>) -> Self {
        Self { webhooks, large_pod: Mutex::default(), large_resource: Arc::default() }
    }
}

impl Handler for Router {
    async fn handle(&self, request: Request) -> Response {
        let busy = || text(StatusCode::SERVICE_UNAVAILABLE, "too many large requests at once");
        if request.body().len() <= heavy::LARGE_BYTES {
            return self.webhooks.answer(&request).await;
        }
        // Only a part of a pod is parsed, and its lookups may need the thread for heavy work themselves.
        if request.uri().path() == POD_PATH {
            let Ok(_turn) = timeout(POD_TURN_PATIENCE, self.large_pod.lock()).await else { return busy() };
            return self.webhooks.answer(&request).await;
        }
        let Ok(turn) = timeout(TURN_PATIENCE, self.large_resource.clone().lock_owned()).await else { return busy() };
        let webhooks = self.webhooks.clone();
        heavy::drive(async move {
            let _turn = turn;
            webhooks.answer(&request).await
        })
        .await
    }
}

impl Webhooks {
    async fn answer(&self, request: &Request) -> Response {
        let path = request.uri().path();
        let answer = match route(path) {
            None if path != CONVERT_PATH => return text(StatusCode::NOT_FOUND, "no webhook has this path"),
            _ if request.method() != http::Method::POST => {
                return text(StatusCode::METHOD_NOT_ALLOWED, "a webhook takes POST");
            }
            None => resource_webhooks::convert(request.body()),
            Some(route) => self.admit(route, request.body()).await,
        };
        match answer {
            Ok(body) => respond(StatusCode::OK, "application/json", body),
            Err(error) => text(StatusCode::BAD_REQUEST, format!("the body is not a review that can be read: {error}")),
        }
    }

    async fn admit(&self, route: Route<'_>, body: &[u8]) -> serde_json::Result<Vec<u8>> {
        let Envelope { request: review } = serde_json::from_slice(body)?;
        let verdict = match route {
            Route::Pod => pod_webhook::admit(self, &review).await,
            Route::Annotate => {
                review
                    .object
                    .into_iter()
                    .chain(review.old_object)
                    .try_for_each(|object| check_size(object).map(drop))?;
                auto_annotation::admit(&self.api, &self.settings, &review).await
            }
            Route::Mutate(kind) => resource_webhooks::mutate(kind, &review, &self.settings),
            Route::Validate(kind) => resource_webhooks::validate(kind, &review, &self.api, &self.settings).await,
            Route::Probe(name) => {
                self.probes.arrived(name);
                Verdict::default()
            }
        };
        Ok(verdict.to_json(&review.uid))
    }
}
