//! How Java, Node.js, Python and .NET are each made to load an agent that was copied into the pod.
//!
//! The rules are for a pod without the preload library, which has its own copy of this knowledge.
//!
//! In every text here, `{mount}` stands for the agent's folder and `{libc}` for the C library's suffix.

use binnacle_api::{Reason, keys};

use super::sdk::Stage;
use crate::pod::change::env::Env;
use crate::pod::model::{Refusal, Variable, refuse};

/// One thing to do with a variable of the container.
pub enum Rule {
    /// Set the variable to this value, unless the user sets it.
    Default(&'static str, &'static str),
    /// Add this command-line option to the variable.
    Option(&'static str, &'static str),
    /// Put items around the user's in a colon-separated list.
    Path {
        /// The variable.
        name: &'static str,
        /// The item that goes before the user's.
        first: Option<&'static str>,
        /// The item that goes after them.
        last: &'static str,
    },
    /// Name .NET's native profiler, whose folder depends on the image.
    ProfilerPath,
}

/// The annotation by which a pod says which C library it has.
pub struct LibcAnnotation {
    /// Its key.
    pub key: &'static str,
    /// Its value for glibc, which is the default.
    pub glibc: &'static str,
    /// Its value for musl.
    pub musl: &'static str,
}

/// What a language's runtime needs in order to load its agent.
pub struct Runtime {
    /// What to copy out of the agent's image.
    pub source: &'static str,
    /// How the C library is picked, if the agent depends on it.
    pub libc: Option<LibcAnnotation>,
    /// A variable that the container sets only if it has another copy of the agent.
    pub sign_of_own_copy: Option<&'static str>,
    /// The rules to apply before the Instrumentation's common variables.
    pub early: &'static [Rule],
    /// The rules to apply after those.
    pub late: &'static [Rule],
    /// The names and values of the agent's settings that come next, each unless the user sets it.
    pub settings: &'static [(&'static str, &'static str)],
}

impl Runtime {
    /// The rules of one stage.
    pub fn rules(&self, stage: Stage) -> &'static [Rule] {
        match stage {
            Stage::Early => self.early,
            Stage::Late => self.late,
            Stage::Last => &[],
        }
    }

    /// Does the part of a stage that is the same with and without the preload library.
    pub fn configure(&self, env: &mut Env<'_, '_>, stage: Stage) -> Result<(), Refusal> {
        if stage == Stage::Early
            && let Some(name) = self.sign_of_own_copy.filter(|name| env.is_set(name))
        {
            return refuse(Reason::AgentConflict, format!("{name} is set, so another copy of the agent is in use"));
        }
        if stage == Stage::Late {
            for &(name, value) in self.settings {
                env.set_default(Variable::text(name, value));
            }
        }
        Ok(())
    }
}

/// The JVM, which loads a jar.
pub const JAVA: Runtime = Runtime {
    source: "/javaagent.jar",
    libc: None,
    sign_of_own_copy: None,
    early: &[],
    late: &[Rule::Option("JAVA_TOOL_OPTIONS", "-javaagent:{mount}/javaagent.jar")],
    settings: &[],
};

/// Node.js, which requires a script first.
pub const NODEJS: Runtime = Runtime {
    source: "/autoinstrumentation/.",
    libc: None,
    sign_of_own_copy: None,
    early: &[],
    late: &[Rule::Option("NODE_OPTIONS", "--require {mount}/autoinstrumentation.js")],
    settings: &[("OTEL_METRICS_EXPORTER", "otlp")],
};

/// Python, which imports a `sitecustomize` module from its path.
pub const PYTHON: Runtime = Runtime {
    source: "/autoinstrumentation{libc}/.",
    libc: Some(LibcAnnotation { key: keys::PYTHON_PLATFORM, glibc: "glibc", musl: "musl" }),
    sign_of_own_copy: None,
    early: &[Rule::Path {
        name: "PYTHONPATH",
        first: Some("{mount}/opentelemetry/instrumentation/auto_instrumentation"),
        last: "{mount}",
    }],
    late: &[],
    settings: &[
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "http/protobuf"),
        ("OTEL_TRACES_EXPORTER", "otlp"),
        ("OTEL_METRICS_EXPORTER", "otlp"),
        ("OTEL_LOGS_EXPORTER", "otlp"),
    ],
};

/// .NET, which loads a native profiler and a startup hook.
pub const DOTNET: Runtime = Runtime {
    source: "/autoinstrumentation/.",
    libc: Some(LibcAnnotation { key: keys::DOTNET_RUNTIME, glibc: "linux-x64", musl: "linux-musl-x64" }),
    sign_of_own_copy: Some("OTEL_DOTNET_AUTO_HOME"),
    early: &[],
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
    settings: &[],
};
