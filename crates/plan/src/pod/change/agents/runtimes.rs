//! How Java, Node.js, Python and .NET are each made to load an agent that was copied into the pod.
//!
//! In every text here, `{mount}` stands for the agent's folder and `{libc}` for the C library's suffix.

use binnacle_api::keys;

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
    /// Refuse if the variable is set, which means that another copy of the agent is installed.
    Forbid(&'static str),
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
    /// The rules to apply before the Instrumentation's common variables.
    pub early: &'static [Rule],
    /// The rules to apply after those.
    pub late: &'static [Rule],
}

/// The JVM, which loads a jar.
pub const JAVA: Runtime = Runtime {
    source: "/javaagent.jar",
    libc: None,
    early: &[],
    late: &[Rule::Option("JAVA_TOOL_OPTIONS", "-javaagent:{mount}/javaagent.jar")],
};

/// Node.js, which requires a script first.
pub const NODEJS: Runtime = Runtime {
    source: "/autoinstrumentation/.",
    libc: None,
    early: &[],
    late: &[
        Rule::Option("NODE_OPTIONS", "--require {mount}/autoinstrumentation.js"),
        Rule::Default("OTEL_METRICS_EXPORTER", "otlp"),
    ],
};

/// Python, which imports a `sitecustomize` module from its path.
pub const PYTHON: Runtime = Runtime {
    source: "/autoinstrumentation{libc}/.",
    libc: Some(LibcAnnotation { key: keys::PYTHON_PLATFORM, glibc: "glibc", musl: "musl" }),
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

/// .NET, which loads a native profiler and a startup hook.
pub const DOTNET: Runtime = Runtime {
    source: "/autoinstrumentation/.",
    libc: Some(LibcAnnotation { key: keys::DOTNET_RUNTIME, glibc: "linux-x64", musl: "linux-musl-x64" }),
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
