//! Loading a copied agent by variables in the pod's spec, as the OpenTelemetry Operator does.
//!
//! Admission cannot see the image, so these variables hide its own, and an annotation or the inventory must name its C
//! library.

use binnacle_api::inventory::Libc;
use binnacle_api::{Language, NoteCode, Reason};
use serde_json::{Value, json};

use super::job::Job;
use super::layout::Layout;
use super::runtimes::{LibcAnnotation, Rule, Runtime};
use super::sdk;
use crate::names::excerpt;
use crate::pod::change::env::{Env, Merge, Separator};
use crate::pod::model::{Draft, Note, Refusal, Variable, refuse};
use crate::release::Release;

/// Sets the variables of the job's container, and returns the command that copies the agent for it.
pub fn configure<'a>(
    job: &Job<'_, 'a>,
    draft: &mut Draft<'a>,
    runtime: &Runtime,
    layout: &Layout,
) -> Result<Value, Refusal> {
    let libc_suffix = match &runtime.libc {
        Some(annotation) => libc_suffix(job, annotation)?,
        None => "",
    };
    let mut loader = Loader { job, mount: &layout.mount, libc_suffix, unset_lists: Vec::new() };
    sdk::configure_target(job, draft, |env, stage| {
        runtime.rules(stage).iter().try_for_each(|rule| loader.apply(rule, env))?;
        runtime.configure(env, stage)
    })?;
    if !loader.unset_lists.is_empty() {
        let names = loader.unset_lists.join(", ");
        let message = format!("the image's own ENV does not set {names}; a value there would be shadowed");
        draft.note(Note::new(NoteCode::ImageEnvNotSeen, message));
    }
    let (source, folder) = (loader.expand(runtime.source), &layout.folder);
    Ok(match job.language {
        Language::Java => json!(["cp", source, format!("{folder}{source}")]),
        _ => json!(["cp", "-r", source, folder]),
    })
}

/// The C library whose build of the agent is loaded, if the inventory is what picks it.
pub fn found_libc(job: &Job<'_, '_>, runtime: &Runtime) -> Option<Libc> {
    let annotation = runtime.libc.as_ref()?;
    job.libc.filter(|_| job.preload_image.is_none() && job.context.annotation(annotation.key).is_none())
}

fn libc_suffix(job: &Job<'_, '_>, annotation: &LibcAnnotation) -> Result<&'static str, Refusal> {
    let LibcAnnotation { key, glibc, musl } = *annotation;
    let found = if job.libc == Some(Libc::Musl) { musl } else { glibc };
    match job.context.annotation(key).unwrap_or(found) {
        value if value == glibc => Ok(""),
        value if value == musl => Ok("-musl"),
        value => refuse(Reason::InvalidAnnotation, format!("{key} is {:?}, not {glibc} or {musl}", excerpt(value))),
    }
}

/// Applies a runtime's rules, and remembers what the user should hear of.
struct Loader<'l, 'a> {
    job: &'l Job<'l, 'a>,
    /// The agent's folder in the container.
    mount: &'l str,
    /// What ends the names of the folders for the container's C library.
    libc_suffix: &'static str,
    /// The lists that we add to and the pod does not set. Our value hides any that the image has.
    unset_lists: Vec<&'static str>,
}

impl Loader<'_, '_> {
    /// Fills in the placeholders of a runtime's text.
    fn expand(&self, text: &str) -> String {
        text.replace("{mount}", self.mount).replace("{libc}", self.libc_suffix)
    }

    fn apply(&mut self, rule: &Rule, env: &mut Env<'_, '_>) -> Result<(), Refusal> {
        match *rule {
            Rule::Default(name, value) => env.set_default(Variable::text(name, self.expand(value))),
            Rule::Option(name, option) => {
                let mut options = vec![self.expand(option)];
                if self.job.language == Language::Java && !self.job.spec().java.extensions.is_empty() {
                    options.push(format!("-Dotel.javaagent.extensions={}/extensions", self.mount));
                }
                self.merge(
                    env,
                    name,
                    &Merge { separator: Separator::Space, before: &[], after: &options, neutral: "" },
                );
            }
            Rule::Path { name, first, last } => {
                let first = first.map(|first| self.expand(first));
                let last = self.expand(last);
                // .NET would run a repeated hook twice, and skips empty items.
                let neutral = if first.is_none() { "" } else { &last };
                let (before, after) = (first.as_slice(), std::slice::from_ref(&last));
                self.merge(env, name, &Merge { separator: Separator::Colon, before, after, neutral });
            }
            Rule::ProfilerPath => set_profiler_path(self.job, env, &self.expand("{mount}/linux{libc}"))?,
        }
        Ok(())
    }

    fn merge(&mut self, env: &mut Env<'_, '_>, name: &'static str, merge: &Merge<'_>) {
        if !env.is_set(name) {
            self.unset_lists.push(name);
        }
        env.merge(name, merge);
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
