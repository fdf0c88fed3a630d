//! The settings that every OpenTelemetry SDK reads, in the order in which the OpenTelemetry Operator writes them.

use binnacle_api::resources::Sampler;

use super::job::Job;
use super::resource_attributes::{self, OwnAttributes};
use super::{protocol, tls};
use crate::pod::change::add::{self, Access};
use crate::pod::change::env::Env;
use crate::pod::model::names::{ADDRESSES, ATTRIBUTES};
use crate::pod::model::{Applied, Container, Draft, Note, Refusal, Variable};

/// The variable that names the sampler.
pub const SAMPLER: &str = "OTEL_TRACES_SAMPLER";
/// The variable that holds the sampler's argument.
pub const SAMPLER_ARGUMENT: &str = "OTEL_TRACES_SAMPLER_ARG";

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

/// Sets the SDK's variables in the job's container, and adds no agent.
pub fn inject<'a>(job: &Job<'_, 'a>, draft: &mut Draft<'a>) -> Result<Applied, Refusal> {
    configure_target(job, draft, |_, _| Ok(()))?;
    Ok(Applied::injected("sets the SDK's variables"))
}

/// Adds the exporter's certificates to the pod, and runs [`configure`] on the job's container.
pub fn configure_target<'a>(
    job: &Job<'_, 'a>,
    draft: &mut Draft<'a>,
    language: impl FnMut(&mut Env<'_, 'a>, Stage) -> Result<(), Refusal>,
) -> Result<(), Refusal> {
    let mounts = tls::add_volumes(job, draft)?;
    let notes = configure(job, draft.edit(job.place), &mounts, language)?;
    draft.notes.extend(notes);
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
        add::mount(container, &mount.volume, &mount.path, Access::ReadOnly)?;
    }
    let spec = job.spec();
    let original = container.env.clone();
    let mut env = Env::of(job.context, container)?;
    for field in ADDRESSES {
        env.set_default_in_front(Variable::field(field));
    }
    env.set_defaults(job.language_env())?;
    language(&mut env, Stage::Early)?;
    env.set_defaults(&spec.env)?;
    language(&mut env, Stage::Late)?;

    let own_attributes = OwnAttributes::read(&mut env)?;
    let fallback_name = resource_attributes::set_service_name(job, &mut env, &own_attributes);
    if !spec.exporter.endpoint.is_empty() {
        env.set_default(Variable::text(protocol::ENDPOINT, spec.exporter.endpoint.clone()));
    }
    protocol::follow_endpoint(job, &mut env)?;
    tls::set_variables(job, &mut env);
    resource_attributes::set(job, &mut env, &own_attributes, fallback_name);
    if !spec.propagators.is_empty() {
        env.set_default(Variable::text("OTEL_PROPAGATORS", spec.propagators.join(",")));
    }
    set_sampler(&mut env, &spec.sampler);
    language(&mut env, Stage::Last)?;

    env.move_last(ATTRIBUTES);
    env.finish(&original)
}

/// Sets the sampler and its argument, unless the user sets either. One's argument may not suit another's sampler.
fn set_sampler(env: &mut Env<'_, '_>, sampler: &Sampler) {
    if env.is_set(SAMPLER) || env.is_set(SAMPLER_ARGUMENT) || sampler.kind.is_empty() {
        return;
    }
    env.set_default(Variable::text(SAMPLER, sampler.kind.clone()));
    if !sampler.argument.is_empty() {
        env.set_default(Variable::text(SAMPLER_ARGUMENT, sampler.argument.clone()));
    }
}
