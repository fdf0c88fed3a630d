//! Finds a tracing agent that binnacle did not inject. The answer is a fixed name, and never a text of the process's.

mod signs;

use std::path::{Path, PathBuf};

pub use self::signs::INJECTED_FOLDER;
use self::signs::{FILES, JAR_FOLDERS, NAMES, NODEJS_PACKAGES, OPENTELEMETRY, SDK, VARIABLES, in_path, is_ours};
use super::command::file_name;
use super::language::Language;
use super::launch::{Launch, split_options, unquoted};
use super::reader::Reader;
use crate::descriptors;
use crate::maps::Maps;
use crate::root::Folder;

/// The ID of OpenTelemetry's profiler for .NET.
const PROFILER_ID: &str = "{918728DD-259F-4A6A-AC2B-B85E1B658318}";
/// The most files of one kind that are opened for a process.
const MAX_FILES: usize = 8;

/// The name of another agent in a process.
pub fn find(pid: u32, language: Language) -> Option<&'static str> {
    let process = Process {
        launch: Launch::of(pid),
        root: Folder::root_of(pid)?,
        working_folder: std::fs::read_link(format!("/proc/{pid}/cwd")).unwrap_or_default(),
    };
    process.agent(language).or_else(|| in_files(pid))
}

/// Files show an agent that was attached later, or whose variables the process has written its title over.
fn in_files(pid: u32) -> Option<&'static str> {
    let mapped = Maps::read_executable_files(pid)?.executable().find_map(|mapping| in_path(FILES, mapping.path));
    mapped.or_else(|| descriptors::first_targets(pid).find_map(|path| in_path(FILES, &path)))
}

/// What a process was started with, and where the paths in that lead.
struct Process {
    launch: Launch,
    root: Folder,
    working_folder: PathBuf,
}

impl Process {
    fn agent(&self, language: Language) -> Option<&'static str> {
        let of_language = match language {
            Language::Java => self.java_agent(),
            Language::Nodejs => self.nodejs_agent(),
            Language::Python => self.python_agent(),
            Language::Dotnet => self.dotnet_agent(),
            _ => None,
        };
        of_language
            .or_else(|| signs::first(VARIABLES, |name| !matches!(self.launch.variable(name), "" | "false")))
            .or_else(|| {
                self.launch.variable("LD_PRELOAD").split([':', ' ']).find_map(|library| in_path(NAMES, library))
            })
    }

    fn java_agent(&self) -> Option<&'static str> {
        let given = || self.launch.java_options();
        let files = given().filter_map(|option| option.strip_prefix('@').or(option.strip_prefix("-XX:VMOptionsFile=")));
        let texts = Vec::from_iter(files.take(MAX_FILES).filter_map(|path| self.read_text(path)));
        let in_files = texts.iter().flat_map(|text| text.lines()).flat_map(|line| split_options(before(line, '#')));

        let agents = given().chain(in_files).filter_map(|option| {
            let agent = option.strip_prefix("-javaagent:").or(option.strip_prefix("-agentpath:"))?;
            Some(unquoted(before(agent, '='))).filter(|path| !is_ours(path))
        });
        agents.take(MAX_FILES).find_map(|path| {
            in_path(NAMES, path).or_else(|| {
                // A jar lists its files at its end.
                let jar = self.open(path)?;
                let end = jar.length().saturating_sub(4 << 20)..jar.length();
                signs::first(JAR_FOLDERS, |folder| jar.contains(end.clone(), folder))
            })
        })
    }

    fn nodejs_agent(&self) -> Option<&'static str> {
        if let Some(agent) = self.launch.nodejs_modules().find_map(|module| in_path(NAMES, module)) {
            return Some(agent);
        }

        // A launcher such as `next` lies in the application's node_modules.
        let script = self.launch.command.target(Language::Nodejs).unwrap_or_default();
        let script = self.working_folder.join(script.split("node_modules/").next()?);
        let manifest =
            script.ancestors().take(MAX_FILES).find_map(|folder| self.read_text(folder.join("package.json")))?;
        let manifest: serde_json::Value = serde_json::from_str(&manifest).ok()?;
        signs::first(NODEJS_PACKAGES, |package| manifest["dependencies"].get(package).is_some())
    }

    /// An agent's launcher, such as `ddtrace-run`, puts a folder with its start-up file on the application's path.
    fn python_agent(&self) -> Option<&'static str> {
        let folders = self.launch.variable("PYTHONPATH").split(':');
        let mut folders = folders.filter(|folder| matches!(file_name(folder), "bootstrap" | "auto_instrumentation"));
        folders.find_map(|folder| in_path(NAMES, folder))
    }

    fn dotnet_agent(&self) -> Option<&'static str> {
        let home = self.launch.variable("OTEL_DOTNET_AUTO_HOME");
        if !home.is_empty() && !is_ours(home) {
            return Some(OPENTELEMETRY);
        }
        for prefix in ["CORECLR", "DOTNET"] {
            let id = self.launch.variable(&format!("{prefix}_PROFILER"));
            let is_on = self.launch.variable(&format!("{prefix}_ENABLE_PROFILING")) == "1";
            if is_on && !id.is_empty() && !id.eq_ignore_ascii_case(PROFILER_ID) {
                let path = self.launch.variable(&format!("{prefix}_PROFILER_PATH"));
                return in_path(FILES, path).or(Some("a .NET profiler"));
            }
        }
        let hook = self.launch.variable("DOTNET_STARTUP_HOOKS").split(':').find_map(|hook| in_path(NAMES, hook));
        hook.or_else(|| {
            let assembly = self.launch.command.target(Language::Dotnet).and_then(|target| target.strip_suffix(".dll"));
            let dependencies = self.open(format!("{}.deps.json", assembly.unwrap_or(self.launch.command.first())))?;
            dependencies.contains(0..4 << 20, "\"OpenTelemetry/").then_some(SDK)
        })
    }

    fn open(&self, path: impl AsRef<Path>) -> Option<Reader> {
        self.root.open(self.working_folder.join(path).to_str()?).map(Reader::new)
    }

    /// The start of a file.
    fn read_text(&self, path: impl AsRef<Path>) -> Option<String> {
        self.root.read_text(self.working_folder.join(path).to_str()?)
    }
}

fn before(text: &str, end: char) -> &str {
    text.split_once(end).map_or(text, |(start, _)| start)
}

#[cfg(test)]
mod tests {
    use Language::*;

    use super::*;

    #[test]
    fn only_what_loads_another_agent_counts() {
        let top = tempfile::tempdir().unwrap();
        for (path, text) in [
            ("app/agent.jar", "PK..datadog/trace/bootstrap/Agent.class"),
            ("app/jmx.jar", "PK..io/prometheus/jmx/JavaAgent.class"),
            ("app/options", "# -javaagent:dd-java-agent.jar\n-javaagent:/newrelic/a.jar"),
            ("otel-auto-instrumentation-java-app/javaagent.jar", "PK..io/opentelemetry/javaagent/Agent.class"),
            (
                "app/package.json",
                r#"{"dependencies": {"@opentelemetry/api": "1"}, "devDependencies": {"dd-trace": "5"}}"#,
            ),
            ("traced/package.json", r#"{"dependencies": {"@opentelemetry/sdk-node": "1"}}"#),
            ("app/Traced.deps.json", r#"{"OpenTelemetry/1.9.0": {}}"#),
            ("app/Plain.deps.json", r#"{"OpenTelemetry.Api/1.9.0": {}}"#),
        ] {
            let path = top.path().join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        let our_python =
            "PYTHONPATH=/otel-auto-instrumentation-python/opentelemetry/instrumentation/auto_instrumentation";
        let our_dotnet = format!(
            "OTEL_DOTNET_AUTO_HOME=/otel-auto-instrumentation-dotnet;CORECLR_ENABLE_PROFILING=1;CORECLR_PROFILER={PROFILER_ID};\
             DOTNET_STARTUP_HOOKS=/otel-auto-instrumentation-dotnet/net/OpenTelemetry.AutoInstrumentation.StartupHook.dll"
        );
        for (language, environment, line, expected) in [
            (Java, "", "java -javaagent:/opt/opentelemetry-javaagent.jar Main", Some("OpenTelemetry")),
            (Java, "JAVA_TOOL_OPTIONS=-Xmx1g -javaagent:agent.jar=a=b", "java Main", Some("Datadog")),
            (Java, "JAVA_TOOL_OPTIONS=-javaagent:\"agent.jar\"", "java Main", Some("Datadog")),
            (Java, "", "java @options Main", Some("New Relic")),
            (Java, "", "java -javaagent:jmx.jar=newrelic.yaml -cp newrelic-api.jar Main", None),
            (Java, "", "java Main -javaagent:agent.jar", None),
            (Java, "JAVA_TOOL_OPTIONS=-javaagent:/otel-auto-instrumentation-java-app/javaagent.jar", "java Main", None),
            (Nodejs, "NODE_OPTIONS=--require=dd-trace/init", "node app.js", Some("Datadog")),
            (Nodejs, "", "node -r newrelic app.js", Some("New Relic")),
            (Nodejs, "NODE_OPTIONS=--require /binnacle-preload/nodejs/start.cjs", "node newrelic.js", None),
            (Nodejs, "", "node /traced/node_modules/.bin/next", Some("OpenTelemetry SDK")),
            (Python, "PYTHONPATH=/lib/ddtrace/bootstrap:/app", "python app.py", Some("Datadog")),
            (Python, "PYTHONPATH=/srv/instana-demo", "python app.py", None),
            (Python, our_python, "python app.py", None),
            (Dotnet, "CORECLR_ENABLE_PROFILING=1;CORECLR_PROFILER={1}", "dotnet Plain.dll", Some("a .NET profiler")),
            (Dotnet, "CORECLR_ENABLE_PROFILING=0;CORECLR_PROFILER={1}", "dotnet Plain.dll", None),
            (Dotnet, &our_dotnet, "dotnet Plain.dll", None),
            (Dotnet, "", "./Traced", Some("OpenTelemetry SDK")),
            (Ruby, "DD_INJECTION_ENABLED=tracer", "ruby app.rb", Some("Datadog")),
            (Ruby, "DD_INJECTION_ENABLED=false;DD_TRACE_AGENT_URL=http://agent", "ruby app.rb", None),
            (Php, "LD_PRELOAD=/binnacle-preload/libbinnacle.so:/lib/liboneagentproc.so", "php", Some("Dynatrace")),
        ] {
            let process = Process {
                launch: Launch::from_lines(environment, line),
                root: Folder::root_of(std::process::id()).unwrap().subfolder(top.path().to_str().unwrap()).unwrap(),
                working_folder: "/app".into(),
            };
            assert_eq!(process.agent(language), expected, "{environment} {line}");
        }
    }
}
