//! The settings that every OpenTelemetry SDK reads, in the order in which the OpenTelemetry Operator writes them.

use binnacle_api::NoteCode;

use super::{Job, protocol, tls};
use crate::names::excerpt;
use crate::pod::attributes::{self, NODE_NAME, POD_NAME, POD_UID};
use crate::pod::container::Container;
use crate::pod::draft::Draft;
use crate::pod::env::{Env, Merge};
use crate::pod::report::{Note, Refusal};
use crate::pod::variable::Variable;
use crate::pod::{attribute_text, guard};

const SERVICE_NAME: &str = "OTEL_SERVICE_NAME";
pub const ADDRESSES: [(&str, &str); 2] = [("OTEL_POD_IP", "status.podIP"), ("OTEL_NODE_IP", "status.hostIP")];

/// A point at which a language gets to read and set variables.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// Before the Instrumentation's common variables.
    Early,
    /// After those.
    Late,
    /// After all that every SDK gets.
    Last,
}

/// SDK-only injection.
pub fn inject<'a>(job: &Job<'_, 'a>, draft: &mut Draft<'a>) -> Result<String, Refusal> {
    configure_target(job, draft, |_, _| Ok(()))?;
    Ok("sets the SDK's variables".into())
}

/// As [`configure`], for the job's target.
pub fn configure_target<'a>(
    job: &Job<'_, 'a>,
    draft: &mut Draft<'a>,
    language: impl FnMut(&mut Env<'_, 'a>, Stage) -> Result<(), Refusal>,
) -> Result<(), Refusal> {
    let mounts = tls::add_volumes(job, draft)?;
    let notes = configure(job, draft.edit(job.place), &mounts, language)?;
    notes.into_iter().for_each(|note| draft.note(note));
    Ok(())
}

/// Sets a container's variables. `language` adds those of the language, once at each stage.
pub fn configure<'a>(
    job: &Job<'_, 'a>,
    container: &mut Container<'a>,
    tls_mounts: &[tls::Mount],
    mut language: impl FnMut(&mut Env<'_, 'a>, Stage) -> Result<(), Refusal>,
) -> Result<Vec<Note>, Refusal> {
    for mount in tls_mounts {
        guard::add_mount(container, &mount.volume, &mount.path, true)?;
    }
    let spec = job.spec();
    let original = container.env.clone();
    let mut env = Env::of(job.context, container)?;
    for (name, path) in ADDRESSES {
        env.default_in_front(Variable::field(name, path));
    }
    env.defaults(job.language_env())?;
    language(&mut env, Stage::Early)?;
    env.defaults(&spec.env)?;
    language(&mut env, Stage::Late)?;

    let own_text = env.literal(attributes::VARIABLE).unwrap_or_default().to_owned();
    let mut own_keys = env.indirect_attributes(attributes::VARIABLE)?;
    own_keys.extend(attribute_text::pairs(&own_text).map(|(key, _)| key.to_owned()));
    let hidden = env.is_opaque(attributes::VARIABLE) || has_hidden_items(&own_text);
    let derived = attributes::service_name(job.context, spec, &job.target);
    let mut fallback_name = None;
    // OTEL_SERVICE_NAME beats the attribute, so a derived one would override the user's.
    match attribute_text::pairs(&own_text).filter(|(key, _)| *key == "service.name").last() {
        Some((_, name)) if !name.contains('%') && !hidden => env.default(Variable::text(SERVICE_NAME, name.to_owned())),
        _ if own_keys.iter().any(|key| key == "service.name") => {}
        _ if hidden => fallback_name = Some(derived),
        _ => env.default(Variable::text(SERVICE_NAME, derived)),
    }
    if !spec.exporter.endpoint.is_empty() {
        env.default(Variable::text("OTEL_EXPORTER_OTLP_ENDPOINT", spec.exporter.endpoint.clone()));
    }
    protocol::follow_endpoint(job, &mut env)?;
    tls::set_variables(job, &mut env);
    set_attributes(job, &mut env, &own_keys, fallback_name);
    if !spec.propagators.is_empty() {
        env.default(Variable::text("OTEL_PROPAGATORS", spec.propagators.join(",")));
    }
    let sampler = [("OTEL_TRACES_SAMPLER", &spec.sampler.kind), ("OTEL_TRACES_SAMPLER_ARG", &spec.sampler.argument)];
    if sampler.iter().all(|(name, _)| !env.is_set(name)) {
        for (name, value) in sampler.into_iter().take_while(|(_, value)| !value.is_empty()) {
            env.default(Variable::text(name, value.clone()));
        }
    }
    language(&mut env, Stage::Last)?;
    env.move_last(attributes::VARIABLE);
    env.finish(&original)
}

/// Adds our attributes to the user's, apart from those with the keys `own_keys`.
fn set_attributes<'a>(job: &Job<'_, 'a>, env: &mut Env<'_, 'a>, own_keys: &[String], service_name: Option<String>) {
    let mut ours = attributes::of_container(job.context, job.spec(), &job.target);
    ours.extend(service_name.map(|name| ("service.name", name)));
    env.require(Variable::field(POD_NAME, "metadata.name"));
    let downward = [("k8s.pod.uid", POD_UID, "metadata.uid"), ("k8s.node.name", NODE_NAME, "spec.nodeName")];
    for (key, name, path) in downward.into_iter().skip(usize::from(!job.spec().resource.add_uids)) {
        ours.entry(key).or_insert_with(|| {
            env.require(Variable::field(name, path));
            format!("$({name})")
        });
    }
    for key in own_keys {
        ours.remove(key.as_str());
    }
    let mut items: Vec<String> = ours.iter().map(|(key, value)| attribute_text::item(key, value)).collect();
    if job.may_run_nodejs {
        keep_readable_by_nodejs(job, env, &mut items);
    }
    let Some(neutral) = items.first() else { return };
    let text = [items.join(",")];
    // Of two equal keys SDKs take the later, so ours go before a value that cannot be seen here.
    let is_seen = env.literal(attributes::VARIABLE).is_some_and(|own| !has_hidden_items(own));
    let (before, after): (&[String], &[String]) = if is_seen { (&[], &text) } else { (&text, &[]) };
    env.merge(attributes::VARIABLE, &Merge { separator: ',', before, after, neutral });
}

/// Whether a list of attributes takes whole items from another variable.
fn has_hidden_items(list: &str) -> bool {
    list.split(',').any(|item| item.contains("$(") && !item.contains('='))
}

/// Leaves out each of our items for which Node.js would drop them all, and warns of such an item of the user's.
fn keep_readable_by_nodejs(job: &Job<'_, '_>, env: &mut Env<'_, '_>, items: &mut Vec<String>) {
    // A generated name has at most 63 characters.
    let name = &job.context.pod.metadata.name;
    let pod_name = "x".repeat(if name.is_empty() { 63 } else { name.len() });
    let is_readable =
        |item: &str| attribute_text::is_readable_by_nodejs(&item.replace(&format!("$({POD_NAME})"), &pod_name));
    let key = |item: &str| format!("{:?}", excerpt(item.split('=').next().unwrap_or_default()));

    let left_out: Vec<String> = items.extract_if(.., |item| !is_readable(item)).map(|item| key(&item)).collect();
    if !left_out.is_empty() {
        let message = format!(
            "attribute {} is left out: Node.js drops them all if one has no key or over 255 characters",
            excerpt(&left_out.join(", "))
        );
        env.note(Note::new(NoteCode::AttributeLeftOut, message));
    }
    let mut own = env.literal(attributes::VARIABLE).unwrap_or_default().split(',');
    if let Some(item) = own.find(|item| !item.trim().is_empty() && !has_hidden_items(item) && !is_readable(item)) {
        let message = format!(
            "Node.js will drop all attributes, as it cannot read {} in the container's own {}",
            key(item),
            attributes::VARIABLE
        );
        env.note(Note::new(NoteCode::AttributeLeftOut, message));
    }
}
