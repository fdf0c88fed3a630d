//! The variables of a container that has the preload library.
//!
//! An entry of `env` hides the same variable of the image, and of a Secret. So each variable that injection would set
//! is renamed to `BINNACLE_DEFAULT_<NAME>`, and the library gives a process those of which it has no value of its own.

use std::collections::HashSet;

use binnacle_api::preload::{AGENTS, ALLOW_OTHER_AGENT, CONTAINER, DEFAULT_PREFIX, LIBRARY, MEMORY_LIMIT};
use binnacle_api::{NoteCode, keys};
use serde_json::json;

use crate::pod::change::agents::job::Job;
use crate::pod::change::agents::layout::Layout;
use crate::pod::change::agents::runtimes::Runtime;
use crate::pod::change::agents::sdk;
use crate::pod::change::env::{Env, Merge, Separator};
use crate::pod::model::{Container, Draft, Preloaded, Refusal, Source, Variable, references};

/// What the library is told of one container. Its inspector is told the same.
pub struct Instructions {
    container: String,
    /// Each agent as `language=folder`, with commas between.
    agents: String,
    allows_other_agent: bool,
}

impl Instructions {
    /// Sets them as variables, in place of any of the same names.
    pub fn give_to(&self, container: &mut Container<'_>) {
        // The API server would write the default divisor in, and a template would then differ from its manifest.
        let limit = json!({"containerName": self.container, "resource": "limits.memory", "divisor": "1"});
        let variables = [
            Variable::text(CONTAINER, self.container.clone()),
            Variable::text(AGENTS, self.agents.clone()),
            Variable::new(MEMORY_LIMIT, Source::From(json!({"resourceFieldRef": limit}).into())),
            Variable::text(ALLOW_OTHER_AGENT, self.allows_other_agent.to_string()),
        ];
        container.env.retain(|own| variables.iter().all(|ours| ours.name != own.name));
        container.env.extend(variables);
    }
}

/// Sets the variables of the job's container.
///
/// They are worked out under their plain names, by the same rules as without the library, and then renamed.
pub fn set<'a>(
    job: &Job<'_, 'a>,
    draft: &mut Draft<'a>,
    runtime: &Runtime,
    layout: &Layout,
) -> Result<Instructions, Refusal> {
    let target = draft.edit(job.place);
    let mut agents = Vec::new();
    if let Some(by_earlier_language) = target.preloaded.take() {
        target.env = by_earlier_language.plain_env;
        agents = by_earlier_language.agents;
    }
    agents.push(format!("{}={}", job.language.name(), layout.mount));
    let instructions = Instructions {
        container: job.target.name.to_string(),
        agents: agents.join(","),
        allows_other_agent: job.context.switch(keys::ALLOW_OTHER_AGENT)? == Some(true),
    };

    sdk::configure_target(job, draft, |env, stage| runtime.configure(env, stage))?;
    draft.notes.retain(|note| !matches!(note.code, NoteCode::SecretMayShadow | NoteCode::ConfigMapNotSeen));

    let target = draft.edit(job.place);
    let plain_env = std::mem::take(&mut target.env);
    target.env = as_defaults(&plain_env, job.original);
    target.preloaded = Some(Preloaded { plain_env, agents });
    preload_library(job, target)?;
    instructions.give_to(target);
    Ok(instructions)
}

/// Renames the variables that injection added to the `original` container, and our references to them.
fn as_defaults<'a>(plain_env: &[Variable<'a>], original: &Container<'_>) -> Vec<Variable<'a>> {
    let needs_plain_name = names_in_use(original);
    let all_names: HashSet<&str> = plain_env.iter().map(|variable| &*variable.name).collect();
    let mut renamed = HashSet::new();
    let mut env = Vec::with_capacity(plain_env.len());
    for variable in plain_env {
        // The pod's address and name stay, since the kubelet puts them into other values.
        if variable.is_own() || matches!(variable.source, Source::Field(_)) {
            env.push(variable.clone());
            continue;
        }
        let name = &*variable.name;
        let source = variable.source_with_prefixed_references(DEFAULT_PREFIX, |name| renamed.contains(name));
        let is_default_already = name.starts_with(DEFAULT_PREFIX);
        if is_default_already || needs_plain_name.contains(name) {
            env.push(Variable::new(variable.name.clone(), source.clone()));
        }
        let default_name = format!("{DEFAULT_PREFIX}{name}");
        if !is_default_already && !all_names.contains(default_name.as_str()) {
            env.push(Variable::new(default_name, source));
            renamed.insert(name);
        }
    }
    env
}

/// The variables to which a container refers by `$(NAME)`, or for which it has an entry, be it empty.
///
/// The kubelet expands references before the library runs, and an entry hides the image's value in any case.
fn names_in_use<'c>(container: &'c Container<'_>) -> HashSet<&'c str> {
    let in_command = container.command.iter().chain(&container.args).flat_map(|word| references(word));
    let in_env = container.env.iter().flat_map(|variable| variable.references().chain([&*variable.name]));
    in_command.chain(in_env).collect()
}

/// Adds the library to `LD_PRELOAD`. If that hides a value of the image or of a Secret, the inspector finds it.
fn preload_library<'a>(job: &Job<'_, 'a>, target: &mut Container<'a>) -> Result<(), Refusal> {
    let before = target.env.clone();
    let mut env = Env::of(job.context, target)?;
    env.merge("LD_PRELOAD", &Merge { separator: Separator::Colon, before: &[], after: &[LIBRARY.into()], neutral: "" });
    let _notes_on_hidden_values = env.finish(&before)?;
    Ok(())
}
