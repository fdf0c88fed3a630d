//! Java, Node.js, Python and .NET: an init container copies the agent to a volume, and variables load it from there.

use binnacle_api::json::Lenient;
use binnacle_api::{Language, NoteCode, Reason};
use serde_json::json;

use super::job::Job;
use super::runtimes::{LibcAnnotation, Rule, Runtime};
use super::sdk::{self, Stage};
use crate::names::excerpt;
use crate::pod::change::add::{self, Access};
use crate::pod::change::env::{Env, Merge, Separator};
use crate::pod::model::names::AGENT;
use crate::pod::model::{Applied, Container, Draft, Note, Refusal, Variable, refuse};
use crate::release::Release;

/// Options that contain one of these load an agent that the application brings along.
const OWN_AGENTS: [&str; 2] = ["opentelemetry-javaagent", "@opentelemetry/auto-instrumentations-node"];

/// Mounts the agent in the job's container, sets its variables, and adds the container that copies the agent.
pub fn inject<'a>(job: &Job<'_, 'a>, draft: &mut Draft<'a>, runtime: &Runtime) -> Result<Applied, Refusal> {
    let layout = Layout::of(job, runtime)?;
    let name = format!("{AGENT}-{}", job.language.name());

    // The containers of one language share one copy.
    let copier = draft.find(&name).map(|place| draft.get(place).clone());
    let volume = match copier.as_ref().and_then(|copier| copier.volume_mounts.first()) {
        Some(mount) => mount["name"].text().to_owned(),
        None => job.add_agent_volume(draft, &name, Some("200Mi"))?,
    };
    add::mount(draft.edit(job.place), &volume, &layout.mount, Access::ReadWrite)?;

    let mut loader = Loader { job, layout: &layout, unset_lists: Vec::new(), has_own_agent: false };
    sdk::configure_target(job, draft, |env, stage| match stage {
        Stage::Early => runtime.early.iter().try_for_each(|rule| loader.apply(rule, env)),
        Stage::Late => runtime.late.iter().try_for_each(|rule| loader.apply(rule, env)),
        Stage::Last => Ok(()),
    })?;
    loader.add_notes(draft);

    if copier.is_none() {
        add_copiers(job, draft, &name, &volume, &layout.expand(runtime.source), &layout.folder)?;
    }
    Ok(Applied::injected(format!("loads the agent from {}", layout.mount)))
}

/// Where the agent's files are.
struct Layout {
    /// The volume's folder in the containers that fill it.
    folder: String,
    /// The volume's folder in the application's container.
    mount: String,
    /// What ends the names of the folders for the container's C library.
    libc_suffix: &'static str,
}

impl Layout {
    fn of(job: &Job<'_, '_>, runtime: &Runtime) -> Result<Self, Refusal> {
        let libc_suffix = match &runtime.libc {
            Some(annotation) => libc_suffix(job, annotation)?,
            None => "",
        };
        let folder = format!("/otel-auto-instrumentation-{}", job.language.name());
        let mount =
            if job.language == Language::Java { format!("{folder}-{}", job.target.name) } else { folder.clone() };
        Ok(Self { folder, mount, libc_suffix })
    }

    /// Fills in the placeholders of a runtime's text.
    fn expand(&self, text: &str) -> String {
        text.replace("{mount}", &self.mount).replace("{libc}", self.libc_suffix)
    }
}

fn libc_suffix(job: &Job<'_, '_>, annotation: &LibcAnnotation) -> Result<&'static str, Refusal> {
    let LibcAnnotation { key, glibc, musl } = *annotation;
    match job.context.annotation(key).unwrap_or(glibc) {
        value if value == glibc => Ok(""),
        value if value == musl => Ok("-musl"),
        value => refuse(Reason::InvalidAnnotation, format!("{key} is {:?}, not {glibc} or {musl}", excerpt(value))),
    }
}

/// Applies a runtime's rules, and remembers what the user should hear of.
struct Loader<'l, 'a> {
    job: &'l Job<'l, 'a>,
    layout: &'l Layout,
    /// The lists that we add to and the pod does not set. Our value hides any that the image has.
    unset_lists: Vec<&'static str>,
    has_own_agent: bool,
}

impl Loader<'_, '_> {
    fn apply(&mut self, rule: &Rule, env: &mut Env<'_, '_>) -> Result<(), Refusal> {
        let layout = self.layout;
        match *rule {
            Rule::Forbid(name) if env.is_set(name) => {
                return refuse(Reason::AgentConflict, format!("{name} is set, so another copy of the agent is in use"));
            }
            Rule::Forbid(_) => {}
            Rule::Default(name, value) => env.set_default(Variable::text(name, layout.expand(value))),
            Rule::Option(name, option) => {
                let own_options = env.literal(name).unwrap_or_default();
                self.has_own_agent |= OWN_AGENTS.iter().any(|agent| own_options.contains(agent));
                let mut options = vec![layout.expand(option)];
                if self.job.language == Language::Java && !self.job.spec().java.extensions.is_empty() {
                    options.push(format!("-Dotel.javaagent.extensions={}/extensions", layout.mount));
                }
                self.merge(
                    env,
                    name,
                    &Merge { separator: Separator::Space, before: &[], after: &options, neutral: "" },
                );
            }
            Rule::Path { name, first, last } => {
                let first = first.map(|first| layout.expand(first));
                let last = layout.expand(last);
                // .NET would run a repeated hook twice, and skips empty items.
                let neutral = if first.is_none() { "" } else { &last };
                let (before, after) = (first.as_slice(), std::slice::from_ref(&last));
                self.merge(env, name, &Merge { separator: Separator::Colon, before, after, neutral });
            }
            Rule::ProfilerPath => set_profiler_path(self.job, env, &layout.expand("{mount}/linux{libc}"))?,
        }
        Ok(())
    }

    fn merge(&mut self, env: &mut Env<'_, '_>, name: &'static str, merge: &Merge<'_>) {
        if !env.is_set(name) {
            self.unset_lists.push(name);
        }
        env.merge(name, merge);
    }

    fn add_notes(&self, draft: &mut Draft<'_>) {
        if self.has_own_agent {
            let message = "the container's options load an OpenTelemetry agent of its own too";
            draft.note(Note::new(NoteCode::AgentPresent, message));
        }
        if !self.unset_lists.is_empty() {
            let names = self.unset_lists.join(", ");
            let message = format!("the image's own ENV does not set {names}; a value there would be shadowed");
            draft.note(Note::new(NoteCode::ImageEnvNotSeen, message));
        }
    }
}

/// Names .NET's native profiler.
///
/// Images from 1.16 keep .NET's profiler in `folder`, and link to it from a folder that ends in the architecture.
/// Earlier ones have only the latter, and only for x86-64.
fn set_profiler_path(job: &Job<'_, '_>, env: &mut Env<'_, '_>, folder: &str) -> Result<(), Refusal> {
    const PATH: &str = "CORECLR_PROFILER_PATH";
    let file_in = |suffix: &str| format!("{folder}{suffix}/OpenTelemetry.AutoInstrumentation.Native.so");
    if env.is_set(PATH) {
        return Ok(());
    }
    let release = job.image_release();
    if job.tagged_release() >= Some(Release::new(1, 16)) {
        env.set_default(Variable::text(PATH, file_in("")));
        return Ok(());
    }
    if release.is_some() && job.context.pod.avoids_amd64() {
        return refuse(Reason::UnsupportedPlatform, "before 1.16 the .NET image has a profiler only for x86-64");
    }
    env.set_default(Variable::text(PATH, file_in("-x64")));
    if release.is_none() {
        // The image may be of either kind. On arm64 the runtime reads this variable first.
        env.set_default(Variable::text("CORECLR_PROFILER_PATH_ARM64", file_in("")));
    }
    Ok(())
}

/// Adds the init container that copies `source` to the volume at `folder`, and one for each of Java's extensions.
fn add_copiers<'a>(
    job: &Job<'_, 'a>,
    draft: &mut Draft<'a>,
    name: &str,
    volume: &str,
    source: &str,
    folder: &str,
) -> Result<(), Refusal> {
    let is_java = job.language == Language::Java;
    let mounts = json!([{"name": volume, "mountPath": folder}]);
    let command =
        if is_java { json!(["cp", source, format!("{folder}{source}")]) } else { json!(["cp", "-r", source, folder]) };
    let copier = job.agent_container(draft, name, json!({"command": command, "volumeMounts": mounts}));
    job.add(draft, copier, draft.before(&job.target.name))?;
    if !is_java {
        return Ok(());
    }
    for (index, extension) in job.spec().java.extensions.iter().enumerate() {
        let command = json!(["cp", "-r", format!("{}/.", extension.dir), format!("{folder}/extensions")]);
        let fields = json!({"command": command, "volumeMounts": mounts});
        let copier = Container {
            image: extension.image.clone().into(),
            image_pull_policy: "".into(),
            ..job.agent_container(draft, &format!("{AGENT}-extension-{index}"), fields)
        };
        job.add(draft, copier, draft.before(&job.target.name))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::pod::tests::{TestCluster, app_pod};

    #[test]
    fn dotnet_s_profiler_depends_on_the_image_and_the_c_library() {
        for (image, runtime, folder) in [
            ("autoinstrumentation-dotnet:1.16.0", "linux-x64", Some("linux")),
            ("autoinstrumentation-dotnet:1.16.0", "linux-musl-x64", Some("linux-musl")),
            ("autoinstrumentation-dotnet:1.9.0", "", Some("linux-x64")),
            ("own:latest", "linux-musl-x64", Some("linux-musl-x64")),
            ("own:latest", "windows", None),
        ] {
            let cluster = TestCluster::with_instrumentation(&format!("dotnet: {{image: '{image}'}}"));
            let admitted =
                cluster.admit(app_pod(&format!("inject-dotnet: 'true', otel-dotnet-auto-runtime: '{runtime}'"), ""));
            let path = admitted.variable("CORECLR_PROFILER_PATH");
            assert_eq!(path.and_then(|path| path.split('/').nth(2)), folder, "{image} {runtime}");
        }
    }
}
