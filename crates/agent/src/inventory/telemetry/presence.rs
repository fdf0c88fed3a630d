//! Whether a process of a container has an OpenTelemetry agent loaded.

use std::time::SystemTime;

use binnacle_api::{Language, preload};
use binnacle_linux::family::Family;
use binnacle_linux::maps::Maps;
use binnacle_linux::root::Folder;
use binnacle_linux::{descriptors, socket};

use super::endpoint::{Endpoint, Launch};

/// The most processes of one container that are looked at.
const MAX_PROCESSES: usize = 256;
/// The most of them whose mappings are read. The others are a server's workers, which are like these.
const MAX_SEARCHED: usize = 16;
/// Starts the name of each folder in which binnacle or the OpenTelemetry Operator puts an agent.
const INJECTED_FOLDER: &str = "/otel-auto-instrumentation";
/// Parts of the paths of agents' own code: any injected one, .NET's, the .NET SDK, and the web servers' module.
const AGENT_FILES: [&str; 4] =
    [INJECTED_FOLDER, "/OpenTelemetry.AutoInstrumentation", "/OpenTelemetry.dll", "/opentelemetry-webserver/"];

/// What a search of a container found.
pub enum Presence {
    Found(Agent),
    /// No process has an agent, but one was offered, and so may yet be loaded.
    Offered,
    /// Nothing speaks of an agent, or it is turned off.
    Absent,
    /// There is an agent, but it exports nothing over OTLP.
    NoOtlp,
    /// The processes or their sockets may not be read.
    NotReadable,
}

/// A process that has an agent, or that may have an SDK.
pub struct Agent {
    pub pid: u32,
    /// False if only the process's settings speak for it.
    pub is_certain: bool,
    pub endpoint: Endpoint,
}

/// How much speaks for an agent in one process, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    None,
    /// It was offered an agent, and does not have it.
    Offered,
    /// It has an endpoint, and an SDK may be part of its program.
    Configured,
    Loaded,
}

/// A container's first process and its descendants, parents first.
pub fn processes(first_pid: u32) -> Vec<u32> {
    let family = Family::new();
    let mut found = vec![first_pid];
    let mut visited = 0;
    while let Some(&pid) = found.get(visited).filter(|_| found.len() < MAX_PROCESSES) {
        found.extend(family.children_of(pid));
        visited += 1;
    }
    found.truncate(MAX_PROCESSES);
    found
}

/// Searches the container of this name for an agent.
pub fn search(first_pid: u32, container: &str) -> Presence {
    let (Some(root), Ok(_)) = (Folder::root_of(first_pid), descriptors::numbers(first_pid)) else {
        return Presence::NotReadable;
    };
    let weighed = processes(first_pid).into_iter().take(MAX_SEARCHED).map(|pid| {
        let launch = Launch::of(pid);
        let maps = is_worth_reading_maps(&launch).then(|| Maps::read_executable_files(pid)).flatten();
        let files: Vec<&str> = maps.iter().flat_map(Maps::executable).map(|mapping| mapping.path).collect();
        let evidence = weigh(&launch, &files, |volume, language| was_loaded(&root, volume, container, language));
        (evidence, pid, launch)
    });
    // Of equals, the last wins, as a start script may have given its child another endpoint.
    let best = weighed.max_by_key(|(evidence, _, launch)| (*evidence, has_environment(launch)));
    let (evidence, pid, launch) = match best {
        None | Some((Evidence::None, ..)) => return Presence::Absent,
        Some((Evidence::Offered, ..)) => return Presence::Offered,
        Some(best) => best,
    };
    if launch.setting("OTEL_SDK_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true")) {
        return Presence::Absent;
    }
    if socket::has_traffic_class(&root) {
        return Presence::NotReadable;
    }
    match launch.endpoint(|| root.read_text("/etc/hosts").unwrap_or_default()) {
        Some(endpoint) => Presence::Found(Agent { pid, is_certain: evidence == Evidence::Loaded, endpoint }),
        None => Presence::NoOtlp,
    }
}

/// Whether a process still shows its variables. One that sets its title may overwrite them.
fn has_environment(launch: &Launch) -> bool {
    launch.environment.variable("PATH").is_some()
}

/// Reading a process's mappings is most of a search's cost, and most processes give no reason to.
fn is_worth_reading_maps(launch: &Launch) -> bool {
    let mut words = launch.environment.iter().chain(launch.arguments.iter());
    !has_environment(launch) || words.any(|word| names_opentelemetry(word) || word.starts_with(preload::AGENTS))
}

fn names_opentelemetry(word: &str) -> bool {
    ["OTEL_", "/otel", "-otel", "opentelemetry", "OpenTelemetry"].iter().any(|name| word.contains(name))
}

/// Whether the preload library has loaded an agent since the container started, as its `log.h` describes.
fn was_loaded(root: &Folder, volume: &str, container: &str, language: Language) -> bool {
    let marker = root.locate(&format!("{volume}/{container}.{}.loaded", language.name()));
    let marked_at = marker.and_then(|marker| marker.metadata()?.modified().ok());
    let started_at = root.link_metadata("/dev/fd").and_then(|link| link.modified().ok());
    marked_at.is_some_and(|marked_at| marked_at >= started_at.unwrap_or(SystemTime::UNIX_EPOCH))
}

/// The runtime that a mapped file belongs to, if it is one that takes an agent.
fn runtime_of(path: &str) -> Option<Language> {
    let name = path.rsplit('/').next()?;
    match name.strip_prefix("lib").unwrap_or(name).split('.').next()? {
        "jvm" => Some(Language::Java),
        "node" | "nodejs" => Some(Language::Nodejs),
        "python" | "python3" => Some(Language::Python),
        "coreclr" => Some(Language::Dotnet),
        // Python's own modules show it in a server that has it linked in.
        _ => name.contains(".cpython-").then_some(Language::Python),
    }
}

/// Weighs what a process shows. `files` are its mapped files, and `was_loaded` asks the library's volume for a verdict.
fn weigh(launch: &Launch, files: &[&str], was_loaded: impl Fn(&str, Language) -> bool) -> Evidence {
    let variable = |name| launch.environment.variable(name);
    let runtimes = || files.iter().filter_map(|path| runtime_of(path));
    let runs = |language| runtimes().any(|each| each == language);

    // The library's verdict is the last word, since an agent that failed and stood down leaves its files mapped.
    if let Some(volume) = files.iter().find_map(|path| path.strip_suffix("/libbinnacle.so")) {
        let mut languages: Vec<Language> = runtimes().collect();
        languages.dedup();
        let is_loaded = languages.into_iter().any(|language| was_loaded(volume, language));
        return if is_loaded { Evidence::Loaded } else { Evidence::Offered };
    }

    // Neither runtime starts unless it can load what its options name.
    let is_java_agent = |option: &str| option.starts_with("-javaagent:") && names_opentelemetry(option);
    let has_java_agent = runs(Language::Java) && launch.java_options().any(is_java_agent);
    let is_node_agent = |option: &str| option.contains(INJECTED_FOLDER) || option.contains("@opentelemetry/");
    let has_node_agent =
        runs(Language::Nodejs) && launch.arguments.iter().chain(variable("NODE_OPTIONS")).any(is_node_agent);
    let has_agent_file = files.iter().any(|path| AGENT_FILES.iter().any(|part| path.contains(part)));
    let is_go_agent = variable("OTEL_GO_AUTO_TARGET_EXE").is_some();
    if has_java_agent || has_node_agent || has_agent_file || is_go_agent {
        return Evidence::Loaded;
    }

    // Python goes on if its agent fails, and the agent may have no native code to show.
    let has_python_agent = variable("PYTHONPATH").is_some_and(|path| path.contains("/auto_instrumentation"));
    let is_offered =
        variable(preload::AGENTS).is_some() || launch.environment.iter().any(|word| word.contains(INJECTED_FOLDER));
    let has_endpoint = ["OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"]
        .iter()
        .any(|name| launch.setting(name).is_some());
    if has_python_agent && runs(Language::Python) {
        Evidence::Configured
    } else if is_offered {
        Evidence::Offered
    } else if has_endpoint {
        Evidence::Configured
    } else {
        Evidence::None
    }
}

#[cfg(test)]
mod tests {
    use binnacle_linux::process::Words;

    use super::*;

    #[test]
    fn an_agent_is_loaded_only_in_a_runtime_that_took_it() {
        use Evidence::{Configured, Loaded, None, Offered};
        let java_option = "JAVA_TOOL_OPTIONS=-javaagent:/otel-auto-instrumentation-java-web/javaagent.jar";
        let node_option = "NODE_OPTIONS=--require /otel-auto-instrumentation-nodejs/autoinstrumentation.js";
        let python_path =
            "PYTHONPATH=/otel-auto-instrumentation-python/opentelemetry/instrumentation/auto_instrumentation";
        let python_file = "/otel-auto-instrumentation-python/google/_upb/_message.abi3.so";
        let library = "/binnacle-preload/libbinnacle.so";
        let cases: &[(&str, &str, &[&str], Evidence)] = &[
            ("", "", &["/usr/bin/redis-server"], None),
            ("OTEL_SERVICE_NAME=web", "", &["/app"], None),
            ("OTEL_EXPORTER_OTLP_ENDPOINT=http://otel:4317", "", &["/app"], Configured),
            ("OTEL_GO_AUTO_TARGET_EXE=/app", "", &["/otel-go-instrumentation"], Loaded),
            // The library has loaded only Node.js's agent in this container.
            ("", "", &["/usr/bin/node", library], Loaded),
            ("", "", &["/usr/lib/libnode.so.115", library], Loaded),
            ("", "", &["/usr/bin/python3.11", python_file, library], Offered),
            ("", "", &["/bin/dash", library], Offered),
            ("BINNACLE_AGENTS=java=/x\0OTEL_EXPORTER_OTLP_ENDPOINT=http://otel:4317", "", &["/static"], Offered),
            (java_option, "", &["/jdk/libjvm.so"], Loaded),
            (java_option, "", &["/bin/dash"], Offered),
            ("", "java\0-javaagent:/opentelemetry-javaagent.jar", &["/jdk/libjvm.so"], Loaded),
            ("", "java\0-javaagent:/dd-java-agent.jar\0-jar\0hotel.jar", &["/jdk/libjvm.so"], None),
            ("", "java\0-javaagent:/hotel/jmx.jar", &["/jdk/libjvm.so"], None),
            (node_option, "", &["/usr/bin/node"], Loaded),
            (node_option, "", &["/usr/bin/node_exporter"], Offered),
            ("", "node\0-r\0@opentelemetry/auto-instrumentations-node/register", &["/usr/bin/node"], Loaded),
            (python_path, "", &["/usr/bin/python3.11", python_file], Loaded),
            (python_path, "", &["/usr/lib/libpython3.13.so.1.0"], Configured),
            (python_path, "", &["/usr/sbin/nginx"], Offered),
            ("", "", &["/dotnet/libcoreclr.so", "/x/OpenTelemetry.AutoInstrumentation.Native.so"], Loaded),
        ];
        for &(environment, arguments, files, expected) in cases {
            let launch = Launch {
                arguments: Words::from(arguments.to_owned()),
                environment: Words::from(environment.to_owned()),
            };
            let was_loaded = |volume: &str, language| volume == preload::FOLDER && language == Language::Nodejs;
            assert_eq!(weigh(&launch, files, was_loaded), expected, "{environment} {arguments} {files:?}");
        }
    }
}
