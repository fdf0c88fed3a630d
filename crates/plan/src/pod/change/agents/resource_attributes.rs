//! Setting a container's service name and resource attributes around those that the user set.

use binnacle_api::NoteCode;

use super::job::Job;
use crate::names::excerpt;
use crate::pod::change::attributes;
use crate::pod::change::env::{Env, Merge, Separator};
use crate::pod::model::attribute_text::{self, has_hidden_items};
use crate::pod::model::names::{ATTRIBUTES, DEFAULT_ATTRIBUTES, NODE_NAME, POD_NAME, POD_UID, PodField};
use crate::pod::model::{Note, Refusal, Variable};

/// The variable that names the service. It beats the attribute `service.name`.
pub const SERVICE_NAME: &str = "OTEL_SERVICE_NAME";

/// The most characters of a pod's name that the API server generates.
const MAX_GENERATED_NAME_CHARS: usize = 63;

/// What is known of the attributes that a container has already.
pub struct OwnAttributes {
    /// The keys that can be seen, in the pod or in a ConfigMap.
    keys: Vec<String>,
    /// The value of `service.name`, still encoded, if it is written out in the pod.
    service_name: Option<String>,
    /// Whether there may be more, in a place that admission cannot read.
    has_hidden: bool,
}

impl OwnAttributes {
    /// Reads them from the container's variable.
    pub fn read(env: &mut Env<'_, '_>) -> Result<Self, Refusal> {
        let mut keys = env.indirect_attributes(ATTRIBUTES)?;
        let text = env.literal(ATTRIBUTES).unwrap_or_default();
        let of_earlier_language = env.literal(DEFAULT_ATTRIBUTES).unwrap_or_default();
        keys.extend([text, of_earlier_language].into_iter().flat_map(attribute_text::pairs).map(|(key, _)| key.into()));
        Ok(Self {
            keys,
            service_name: attribute_text::value_of(text, "service.name").map(Into::into),
            has_hidden: env.is_opaque(ATTRIBUTES) || has_hidden_items(text),
        })
    }
}

/// Sets the service's name, unless that would override one among the user's attributes.
///
/// If the user's attributes cannot all be seen, the name is returned instead, to be set as an attribute that those
/// beat.
pub fn set_service_name(job: &Job<'_, '_>, env: &mut Env<'_, '_>, own: &OwnAttributes) -> Option<String> {
    // SDKs decode an attribute but not the variable, so only a name without escapes can be repeated there.
    if let Some(name) = &own.service_name
        && !name.contains('%')
        && !own.has_hidden
    {
        env.set_default(Variable::text(SERVICE_NAME, name.clone()));
        return None;
    }
    if own.keys.iter().any(|key| key == "service.name") {
        return None;
    }
    let derived = attributes::service_name(job.context, job.spec(), &job.target);
    if own.has_hidden {
        return Some(derived);
    }
    env.set_default(Variable::text(SERVICE_NAME, derived));
    None
}

/// Adds our attributes to the user's, apart from those whose keys the user has.
pub fn set<'a>(job: &Job<'_, 'a>, env: &mut Env<'_, 'a>, own: &OwnAttributes, service_name: Option<String>) {
    let mut ours = attributes::of_container(job.context, job.spec(), &job.target);
    if let Some(name) = service_name {
        ours.insert("service.name", name);
    }
    env.require(Variable::field(POD_NAME));
    let mut default_to_field = |key, field: PodField| {
        if !ours.contains_key(key) {
            env.require(Variable::field(field));
            ours.insert(key, field.reference());
        }
    };
    if job.spec().resource.add_uids {
        default_to_field("k8s.pod.uid", POD_UID);
    }
    default_to_field("k8s.node.name", NODE_NAME);
    for key in &own.keys {
        ours.remove(key.as_str());
    }

    let mut items: Vec<String> = ours.iter().map(|(key, value)| attribute_text::item(key, value)).collect();
    if job.may_run_nodejs {
        keep_readable_by_nodejs(job, env, &mut items);
    }
    let Some(neutral) = items.first() else { return };
    let text = [items.join(",")];
    // The preload library joins the two lists itself, so the user's stays as it is.
    let is_left_to_library = job.preload_image.is_some() && env.is_set_by_pod(ATTRIBUTES);
    let name = if is_left_to_library { DEFAULT_ATTRIBUTES } else { ATTRIBUTES };
    // Of two equal keys SDKs take the later, so ours go before a value that cannot be seen here.
    let is_seen = env.literal(name).is_some_and(|own| !has_hidden_items(own));
    let (before, after): (&[String], &[String]) = if is_seen { (&[], &text) } else { (&text, &[]) };
    env.merge(name, &Merge { separator: Separator::Comma, before, after, neutral });
}

/// Leaves out each of our items for which Node.js would drop them all, and warns of such an item of the user's.
fn keep_readable_by_nodejs(job: &Job<'_, '_>, env: &mut Env<'_, '_>, items: &mut Vec<String>) {
    let name = &job.context.pod.metadata.name;
    // Node.js sees the items with the pod's name in place of the reference to it.
    let pod_name = "x".repeat(if name.is_empty() { MAX_GENERATED_NAME_CHARS } else { name.len() });
    let reference = POD_NAME.reference();
    let is_readable = |item: &str| attribute_text::is_readable_by_nodejs(&item.replace(&reference, &pod_name));
    let key = |item: &str| format!("{:?}", excerpt(item.split('=').next().unwrap_or_default()));

    let left_out: Vec<String> = items.extract_if(.., |item| !is_readable(item)).map(|item| key(&item)).collect();
    if !left_out.is_empty() {
        let message = format!(
            "attribute {} is left out: Node.js drops them all if one has no key or over 255 characters",
            excerpt(&left_out.join(", "))
        );
        env.note(Note::new(NoteCode::AttributeLeftOut, message));
    }
    let mut own = env.literal(ATTRIBUTES).unwrap_or_default().split(',');
    if let Some(item) = own.find(|item| !item.trim().is_empty() && !has_hidden_items(item) && !is_readable(item)) {
        let message = format!(
            "Node.js will drop all attributes, as it cannot read {} in the container's own {}",
            key(item),
            ATTRIBUTES
        );
        env.note(Note::new(NoteCode::AttributeLeftOut, message));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pod::tests::{TestCluster, app_pod};

    #[test]
    fn a_derived_service_name_never_overrides_the_user_s() {
        for (own, name, has_fallback) in [
            ("value: team=a", Some("web"), false),
            ("value: 'service.name=a,service.name=b'", Some("b"), false),
            ("value: service.name=a%20b", None, false),
            ("value: $(MORE)", None, true),
            ("valueFrom: {secretKeyRef: {name: s, key: k}}", None, true),
        ] {
            let pod = app_pod("inject-sdk: 'true'", &format!("env: [{{name: {ATTRIBUTES}, {own}}}]"));
            let admitted = TestCluster::with_instrumentation("").admit(pod);
            assert_eq!(admitted.variable(SERVICE_NAME), name, "{own}");
            assert_eq!(admitted.variable(ATTRIBUTES).unwrap().contains("service.name=web"), has_fallback, "{own}");
        }
    }

    #[test]
    fn a_long_attribute_is_left_out_only_where_nodejs_may_read_it() {
        for (languages, is_left_out) in [
            ("inject-java: 'true'", false),
            ("inject-sdk: 'true'", true),
            ("inject-java: 'true', inject-nodejs: 'true', container-names: app", true),
        ] {
            let annotations = format!("{languages}, resource.opentelemetry.io/long: {}", "x".repeat(256));
            let admitted = TestCluster::with_instrumentation("").admit(app_pod(&annotations, ""));
            assert_eq!(!admitted.variable(ATTRIBUTES).unwrap().contains("long="), is_left_out, "{languages}");
        }
    }
}
