//! Whether a process of a container has an OpenTelemetry agent loaded.

use std::time::SystemTime;

use binnacle_api::preload;
use binnacle_linux::maps::Maps;
use binnacle_linux::root::Folder;
use binnacle_linux::runtime::{self, FileCache, INJECTED_FOLDER, Language, Launch};
use binnacle_linux::{descriptors, socket};

use super::endpoint::Endpoint;
use super::processes::Processes;
use super::settings::Settings;
use crate::inventory::finding;

/// The most processes that are searched. The others are a server's workers, which are like these.
const MAX_SEARCHED: usize = 16;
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

/// What the preload library has decided for a process's language since the container started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Verdict {
    Loaded,
    /// It stood down for the application's own agent or SDK, which may well send.
    OtherAgent,
    /// It stood down for another reason, or has decided nothing.
    NotLoaded,
}

/// What one process shows.
struct Candidate {
    pid: u32,
    launch: Launch,
    /// Missing if nothing in its launch gave a reason to read its mappings.
    language: Option<Language>,
    /// The paths of its mapped files.
    files: Vec<String>,
    /// Missing if it does not have the preload library.
    verdict: Option<Verdict>,
}

/// Searches the container of this name for an agent.
pub fn search(processes: Processes, container: &str, cache: &mut FileCache) -> Presence {
    let (Some(root), Ok(_)) = (Folder::root_of(processes.first), descriptors::numbers(processes.first)) else {
        return Presence::NotReadable;
    };
    let pids = processes.list().into_iter().take(MAX_SEARCHED);
    let candidates = pids.map(|pid| Candidate::read(pid, &root, container, cache));
    // Of equals, the main program wins, and else the last. A start script may have given its child another endpoint.
    let best = candidates.max_by_key(|each| (each.weigh(), has_environment(&each.launch), each.pid == processes.main));
    let Some(best) = best else { return Presence::Absent };
    let is_certain = match best.weigh() {
        Evidence::None => return Presence::Absent,
        Evidence::Offered => return Presence::Offered,
        Evidence::Configured => false,
        Evidence::Loaded => true,
    };
    if best.is_turned_off() {
        return Presence::Absent;
    }
    if socket::has_traffic_class(&root) {
        return Presence::NotReadable;
    }
    match Endpoint::of(best.settings(), || root.read_text("/etc/hosts").unwrap_or_default()) {
        Some(endpoint) => Presence::Found(Agent { pid: best.pid, is_certain, endpoint }),
        None => Presence::NoOtlp,
    }
}

impl Candidate {
    fn read(pid: u32, root: &Folder, container: &str, cache: &mut FileCache) -> Self {
        let launch = Launch::of(pid);
        let maps = if is_worth_reading_maps(&launch) { Maps::read_executable_files(pid) } else { None };
        let language = maps.as_ref().and_then(|maps| runtime::language_of(pid, maps, cache));
        let files = Vec::from_iter(maps.iter().flat_map(Maps::executable).map(|mapping| mapping.path.to_owned()));
        let volume = files.iter().find_map(|path| path.strip_suffix("/libbinnacle.so"));
        let verdict = volume.map(|volume| Verdict::read(root, volume, container, language));
        Self { pid, launch, language, files, verdict }
    }

    fn settings(&self) -> Settings<'_> {
        Settings { launch: &self.launch, takes_offers: self.verdict != Some(Verdict::OtherAgent) }
    }

    fn weigh(&self) -> Evidence {
        let has_endpoint = || self.settings().url_of("TRACES").is_some();
        match self.verdict {
            Some(Verdict::Loaded) => Evidence::Loaded,
            // An agent that failed and stood down leaves its files mapped, so they must not be asked.
            Some(Verdict::NotLoaded) => Evidence::Offered,
            _ if self.shows_agent() => Evidence::Loaded,
            _ if self.may_have_python_agent() => Evidence::Configured,
            Some(Verdict::OtherAgent) if has_endpoint() => Evidence::Configured,
            _ if self.is_offered_agent() => Evidence::Offered,
            _ if has_endpoint() => Evidence::Configured,
            _ => Evidence::None,
        }
    }

    /// Whether its options or its files prove an agent.
    fn shows_agent(&self) -> bool {
        // Neither runtime starts unless it can load what its options name.
        let is_java_agent = |option: &str| option.starts_with("-javaagent:") && names_opentelemetry(option);
        let is_nodejs_agent = |module: &str| module.contains(INJECTED_FOLDER) || module.contains("@opentelemetry/");
        let is_in_options = match self.language {
            Some(Language::Java) => self.launch.java_options().any(is_java_agent),
            Some(Language::Nodejs) => self.launch.nodejs_modules().any(is_nodejs_agent),
            _ => false,
        };
        let is_in_files = self.files.iter().any(|path| AGENT_FILES.iter().any(|part| path.contains(part)));
        let is_go_agent = !self.launch.variable("OTEL_GO_AUTO_TARGET_EXE").is_empty();
        is_in_options || is_in_files || is_go_agent
    }

    /// Python goes on if its agent fails, and the agent may have no native code to show.
    fn may_have_python_agent(&self) -> bool {
        self.language == Some(Language::Python) && self.launch.variable("PYTHONPATH").contains("/auto_instrumentation")
    }

    fn is_offered_agent(&self) -> bool {
        self.verdict.is_some()
            || !self.launch.variable(preload::AGENTS).is_empty()
            || self.launch.environment.iter().any(|word| word.contains(INJECTED_FOLDER))
    }

    fn is_turned_off(&self) -> bool {
        let is_java = self.language == Some(Language::Java);
        self.settings().is("OTEL_SDK_DISABLED", "true")
            || (is_java && self.settings().is("OTEL_JAVAAGENT_ENABLED", "false"))
    }
}

impl Verdict {
    /// Reads the marks that the library leaves in its volume, as its `log.h` describes.
    fn read(root: &Folder, volume: &str, container: &str, language: Option<Language>) -> Self {
        let Some(language) = language.map(|language| finding::language(language).name()) else {
            return Self::NotLoaded;
        };
        // The volume outlasts a restart. The container runtime makes this link anew at each start.
        let started_at = root.link_metadata("/dev/fd").and_then(|link| link.modified().ok());
        let is_marked = |code: &str| {
            let mark = root.locate(&format!("{volume}/{container}.{language}.{code}"));
            let marked_at = mark.and_then(|mark| mark.metadata()?.modified().ok());
            marked_at.is_some_and(|marked_at| marked_at >= started_at.unwrap_or(SystemTime::UNIX_EPOCH))
        };
        if is_marked("loaded") {
            Self::Loaded
        } else if is_marked("OtherAgent") {
            Self::OtherAgent
        } else {
            Self::NotLoaded
        }
    }
}

/// Whether a process still shows its variables. One that sets its title may overwrite them.
fn has_environment(launch: &Launch) -> bool {
    !launch.variable("PATH").is_empty()
}

/// Reading a process's mappings is most of a search's cost, and most processes give no reason to.
fn is_worth_reading_maps(launch: &Launch) -> bool {
    let mut words = launch.environment.iter().chain(launch.command.arguments());
    !has_environment(launch) || words.any(|word| names_opentelemetry(word) || word.starts_with(preload::AGENTS))
}

fn names_opentelemetry(word: &str) -> bool {
    ["OTEL_", "/otel", "-otel", "opentelemetry", "OpenTelemetry"].iter().any(|name| word.contains(name))
}

#[cfg(test)]
mod tests {
    use Evidence::{Configured, Loaded, Offered};
    use Language::{Dotnet, Go, Java, Native, Nodejs, Python};
    use binnacle_linux::process::Words;

    use super::*;

    const ENDPOINT: &str = "OTEL_EXPORTER_OTLP_ENDPOINT=http://otel:4317";
    const PYTHON_FILE: &str = "/otel-auto-instrumentation-python/google/_upb/_message.abi3.so";

    /// A process with one mapped file, `;` between its variables and spaces between its arguments.
    fn candidate(language: Language, environment: &str, command: &str, file: &str) -> Candidate {
        let launch = Launch {
            command: Words::from(command.replace(' ', "\0")).into(),
            environment: Words::from(environment.replace(';', "\0")),
        };
        Candidate { pid: 1, launch, language: Some(language), files: vec![file.into()], verdict: None }
    }

    #[test]
    fn an_agent_is_loaded_only_in_a_runtime_that_took_it() {
        let java_option = "JAVA_TOOL_OPTIONS=-javaagent:/otel-auto-instrumentation-java-web/javaagent.jar";
        let node_option = "NODE_OPTIONS=--require /otel-auto-instrumentation-nodejs/autoinstrumentation.js";
        let python_path =
            "PYTHONPATH=/otel-auto-instrumentation-python/opentelemetry/instrumentation/auto_instrumentation";
        for (language, environment, command, file, expected) in [
            (Native, "", "", "", Evidence::None),
            (Native, "OTEL_SERVICE_NAME=web", "", "", Evidence::None),
            (Native, ENDPOINT, "", "", Configured),
            (Go, "OTEL_GO_AUTO_TARGET_EXE=/app", "", "", Loaded),
            (Go, &format!("BINNACLE_AGENTS=java=/x;{ENDPOINT}"), "", "", Offered),
            (Java, java_option, "", "", Loaded),
            (Native, java_option, "", "", Offered),
            (Java, "", "java -javaagent:/opentelemetry-javaagent.jar", "", Loaded),
            (Java, "", "java -jar app.jar -javaagent:/opentelemetry-javaagent.jar", "", Evidence::None),
            (Java, "", "java -javaagent:/dd-java-agent.jar -jar hotel.jar", "", Evidence::None),
            (Java, "", "java -javaagent:/hotel/jmx.jar", "", Evidence::None),
            (Nodejs, node_option, "", "", Loaded),
            (Go, node_option, "", "", Offered),
            (Nodejs, "", "node -r @opentelemetry/auto-instrumentations-node/register", "", Loaded),
            (Python, python_path, "", PYTHON_FILE, Loaded),
            (Python, python_path, "", "", Configured),
            (Native, python_path, "", "", Offered),
            (Dotnet, "", "", "/x/OpenTelemetry.AutoInstrumentation.Native.so", Loaded),
        ] {
            let weight = candidate(language, environment, command, file).weigh();
            assert_eq!(weight, expected, "{language:?} {environment} {command} {file}");
        }
    }

    #[test]
    fn the_librarys_verdict_decides_unless_it_made_way_for_the_applications_own() {
        let offered_endpoint = &*format!("{}{ENDPOINT}", preload::DEFAULT_PREFIX);
        let own_agent = "java -javaagent:/opentelemetry-javaagent.jar";
        for (verdict, language, environment, command, file, expected) in [
            (Verdict::Loaded, Nodejs, "", "", "", Loaded),
            (Verdict::NotLoaded, Python, ENDPOINT, "", PYTHON_FILE, Offered),
            (Verdict::OtherAgent, Java, "", own_agent, "", Loaded),
            (Verdict::OtherAgent, Python, ENDPOINT, "", "", Configured),
            (Verdict::OtherAgent, Java, offered_endpoint, "java -javaagent:/dd-java-agent.jar", "", Offered),
        ] {
            let candidate = Candidate { verdict: Some(verdict), ..candidate(language, environment, command, file) };
            assert_eq!(candidate.weigh(), expected, "{verdict:?} {language:?} {environment} {command}");
        }
    }

    #[test]
    fn the_java_agents_own_switch_turns_off_no_other() {
        assert!(candidate(Java, "", "java -Dotel.javaagent.enabled=false", "").is_turned_off());
        assert!(candidate(Java, "OTEL_JAVAAGENT_ENABLED=false", "java", "").is_turned_off());
        assert!(!candidate(Python, "OTEL_JAVAAGENT_ENABLED=false", "python", "").is_turned_off());
    }
}
