//! Java, Node.js, Python and .NET: an init container copies the agent to a volume, and variables make the runtime load it.

use binnacle_api::json::Lenient;
use binnacle_api::{Language, NoteCode, Reason, keys};
use serde_json::json;

use super::{Job, PREFIX, sdk};
use crate::pod::container::Container;
use crate::pod::draft::Draft;
use crate::pod::env::{Env, Merge};
use crate::pod::report::{Note, Refusal, refuse};
use crate::pod::variable::Variable;
use crate::pod::{guard, select};

const OWN_AGENTS: [&str; 2] = ["opentelemetry-javaagent", "@opentelemetry/auto-instrumentations-node"];

/// In a rule's text, `{mount}` is the agent's folder and `{libc}` the C library's suffix.
enum Rule {
    /// Set it unless the user does.
    Default(&'static str, &'static str),
    /// Add a command-line option.
    Option(&'static str, &'static str),
    /// Put items before and after the user's in a colon-separated list.
    Path { name: &'static str, first: Option<&'static str>, last: &'static str },
    /// Name .NET's native profiler, whose folder depends on the image.
    ProfilerPath,
    /// The variable means that another copy of the agent is installed.
    Forbid(&'static str),
}

pub struct Runtime {
    source: &'static str,
    /// The annotation that picks the C library, with its values for glibc and musl.
    libc: Option<[&'static str; 3]>,
    /// Applied before the Instrumentation's common variables.
    early: &'static [Rule],
    late: &'static [Rule],
}

pub const JAVA: Runtime = Runtime {
    source: "/javaagent.jar",
    libc: None,
    early: &[],
    late: &[Rule::Option("JAVA_TOOL_OPTIONS", "-javaagent:{mount}/javaagent.jar")],
};

pub const NODEJS: Runtime = Runtime {
    source: "/autoinstrumentation/.",
    libc: None,
    early: &[],
    late: &[
        Rule::Option("NODE_OPTIONS", "--require {mount}/autoinstrumentation.js"),
        Rule::Default("OTEL_METRICS_EXPORTER", "otlp"),
    ],
};

pub const PYTHON: Runtime = Runtime {
    source: "/autoinstrumentation{libc}/.",
    libc: Some([keys::PYTHON_PLATFORM, "glibc", "musl"]),
    early: &[Rule::Path {
        name: "PYTHONPATH",
        first: Some("{mount}/opentelemetry/instrumentation/auto_instrumentation"),
        last: "{mount}",
    }],
    late: &[
        Rule::Default("OTEL_EXPORTER_OTLP_PROTOCOL", "http/protobuf"),
        Rule::Default("OTEL_TRACES_EXPORTER", "otlp"),
        Rule::Default("OTEL_METRICS_EXPORTER", "otlp"),
        Rule::Default("OTEL_LOGS_EXPORTER", "otlp"),
    ],
};

pub const DOTNET: Runtime = Runtime {
    source: "/autoinstrumentation/.",
    libc: Some([keys::DOTNET_RUNTIME, "linux-x64", "linux-musl-x64"]),
    early: &[Rule::Forbid("OTEL_DOTNET_AUTO_HOME")],
    late: &[
        Rule::Default("CORECLR_ENABLE_PROFILING", "1"),
        Rule::Default("CORECLR_PROFILER", "{918728DD-259F-4A6A-AC2B-B85E1B658318}"),
        Rule::ProfilerPath,
        Rule::Path {
            name: "DOTNET_STARTUP_HOOKS",
            first: None,
            last: "{mount}/net/OpenTelemetry.AutoInstrumentation.StartupHook.dll",
        },
        Rule::Path { name: "DOTNET_ADDITIONAL_DEPS", first: None, last: "{mount}/AdditionalDeps" },
        Rule::Default("OTEL_DOTNET_AUTO_HOME", "{mount}"),
        Rule::Path { name: "DOTNET_SHARED_STORE", first: None, last: "{mount}/store" },
    ],
};

pub fn inject<'a>(job: &Job<'_, 'a>, draft: &mut Draft<'a>, runtime: &Runtime) -> Result<String, Refusal> {
    let is_java = job.language == Language::Java;
    let libc = libc_suffix(job, runtime)?;
    let name = format!("{PREFIX}-{}", job.language.name());
    let folder = format!("/otel-auto-instrumentation-{}", job.language.name());
    let mount = if is_java { format!("{folder}-{}", job.target.name) } else { folder.clone() };
    let extensions = if is_java { &job.spec().java.extensions[..] } else { &[] };

    // The containers of one language share one copy.
    let copier = draft.find(&name).map(|place| draft.get(place).clone());
    let volume = match copier.as_ref().and_then(|copier| copier.volume_mounts.first()) {
        Some(mount) => mount["name"].text().to_owned(),
        None => job.add_agent_volume(draft, &name, Some("200Mi"))?,
    };
    guard::add_mount(draft.edit(job.place), &volume, &mount, false)?;

    let expand = |text: &str| text.replace("{mount}", &mount).replace("{libc}", libc);
    let (mut unseen, mut has_own_agent) = (Vec::new(), false);
    let mut apply = |env: &mut Env<'_, 'a>, rules: &[Rule]| {
        for rule in rules {
            match *rule {
                Rule::Forbid(name) if env.is_set(name) => {
                    return refuse(
                        Reason::AgentConflict,
                        format!("{name} is set, so another copy of the agent is in use"),
                    );
                }
                Rule::Forbid(_) => {}
                Rule::Default(name, value) => env.default(Variable::text(name, expand(value))),
                Rule::Option(name, option) => {
                    unseen.extend((!env.is_set(name)).then_some(name));
                    has_own_agent |=
                        env.literal(name).is_some_and(|own| OWN_AGENTS.iter().any(|agent| own.contains(agent)));
                    let mut options = vec![expand(option)];
                    if !extensions.is_empty() {
                        options.push(format!("-Dotel.javaagent.extensions={mount}/extensions"));
                    }
                    env.merge(name, &Merge { separator: ' ', before: &[], after: &options, neutral: "" });
                }
                Rule::Path { name, first, last } => {
                    unseen.extend((!env.is_set(name)).then_some(name));
                    let (first, last) = (first.map(expand), [expand(last)]);
                    // .NET would run a repeated hook twice, and skips empty items.
                    let neutral = if first.is_none() { "" } else { &last[0] };
                    env.merge(name, &Merge { separator: ':', before: first.as_slice(), after: &last, neutral });
                }
                Rule::ProfilerPath => set_profiler_path(job, env, &expand("{mount}/linux{libc}"))?,
            }
        }
        Ok(())
    };
    sdk::configure_target(job, draft, |env, stage| match stage {
        sdk::Stage::Early => apply(env, runtime.early),
        sdk::Stage::Late => apply(env, runtime.late),
        sdk::Stage::Last => Ok(()),
    })?;
    if has_own_agent {
        draft.note(Note::new(
            NoteCode::AgentPresent,
            "the container's options load an OpenTelemetry agent of its own too",
        ));
    }
    if !unseen.is_empty() {
        let message =
            format!("the image's own ENV does not set {}; a value there would be shadowed", unseen.join(", "));
        draft.note(Note::new(NoteCode::ImageEnvNotSeen, message));
    }

    if copier.is_none() {
        let source = expand(runtime.source);
        let copy = if is_java {
            json!(["cp", source, format!("{folder}{source}")])
        } else {
            json!(["cp", "-r", source, folder])
        };
        let mounts = json!([{"name": volume, "mountPath": folder}]);
        let copier = job.agent_container(draft, &name, json!({"command": copy, "volumeMounts": mounts}));
        job.add(draft, copier, draft.before(&job.target.name))?;
        for (index, extension) in extensions.iter().enumerate() {
            let copy = json!(["cp", "-r", format!("{}/.", extension.dir), format!("{folder}/extensions")]);
            let fields = json!({"command": copy, "volumeMounts": mounts});
            let copier = job.agent_container(draft, &format!("{PREFIX}-extension-{index}"), fields);
            let copier = Container { image: extension.image.clone().into(), image_pull_policy: "".into(), ..copier };
            job.add(draft, copier, draft.before(&job.target.name))?;
        }
    }
    Ok(format!("loads the agent from {mount}"))
}

/// Images from 1.16 keep .NET's profiler in `folder`, and link to it from a folder that ends in the architecture.
/// Earlier ones have only the latter, and only for x86-64.
fn set_profiler_path(job: &Job<'_, '_>, env: &mut Env<'_, '_>, folder: &str) -> Result<(), Refusal> {
    const PATH: &str = "CORECLR_PROFILER_PATH";
    let file_in = |suffix: &str| format!("{folder}{suffix}/OpenTelemetry.AutoInstrumentation.Native.so");
    if env.is_set(PATH) {
        return Ok(());
    }
    let release = job.image_release();
    if job.tagged_release() >= Some([1, 16]) {
        env.default(Variable::text(PATH, file_in("")));
        return Ok(());
    }
    if release.is_some() && job.context.pod.avoids_amd64() {
        return refuse(Reason::UnsupportedPlatform, "before 1.16 the .NET image has a profiler only for x86-64");
    }
    env.default(Variable::text(PATH, file_in("-x64")));
    if release.is_none() {
        // The image may be of either kind. On arm64 the runtime reads this variable first.
        env.default(Variable::text("CORECLR_PROFILER_PATH_ARM64", file_in("")));
    }
    Ok(())
}

fn libc_suffix(job: &Job<'_, '_>, runtime: &Runtime) -> Result<&'static str, Refusal> {
    let Some([key, glibc, musl]) = runtime.libc else { return Ok("") };
    match select::annotation(key, job.context.pod.metadata, job.context.namespace).map(|found| found.value) {
        Some(value) if value == musl => Ok("-musl"),
        Some(value) if value != glibc => refuse(
            Reason::InvalidAnnotation,
            format!("{key} is {:?}, not {glibc} or {musl}", crate::names::excerpt(&value)),
        ),
        _ => Ok(""),
    }
}
