//! The report that `check` and `migrate check` share.

use std::fmt::Display;
use std::process::ExitCode;

use binnacle_api::text::Text;
use serde::Serialize;

use super::exit_code;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    Ok,
    Warning,
    Fault,
}

impl Level {
    fn label(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Warning => "warning",
            Self::Fault => "FAULT",
        }
    }
}

/// One entry of the report. Users' programs parse these: add fields, never rename them.
#[derive(Serialize)]
struct Finding {
    topic: &'static str,
    level: Level,
    message: String,
    remedy: Option<String>,
}

/// The whole report, in the order in which the topics were checked.
#[derive(Default, Serialize)]
#[serde(transparent)]
pub struct Findings(Vec<Finding>);

/// Collects the problems that the check of one topic finds.
pub struct Topic {
    name: &'static str,
    problems: Vec<Finding>,
}

impl Topic {
    /// Adds a problem that does not fail the command, and what to do about it.
    pub fn warn(&mut self, message: impl Display, remedy: impl Display) {
        self.add(Level::Warning, message, remedy);
    }

    /// Adds a problem that fails the command, and what to do about it.
    pub fn fault(&mut self, message: impl Display, remedy: impl Display) {
        self.add(Level::Fault, message, remedy);
    }

    fn add(&mut self, level: Level, message: impl Display, remedy: impl Display) {
        let remedy = Some(remedy.to_string());
        self.problems.push(Finding { topic: self.name, level, message: message.to_string(), remedy });
    }
}

impl Findings {
    /// Runs the check of one topic, which returns what to say if it finds no problem.
    ///
    /// A check that cannot finish is a fault, so that the others still run.
    pub async fn on(&mut self, name: &'static str, check: impl AsyncFnOnce(&mut Topic) -> anyhow::Result<String>) {
        let mut topic = Topic { name, problems: Vec::new() };
        match check(&mut topic).await {
            Ok(message) if topic.problems.is_empty() => {
                self.0.push(Finding { topic: name, level: Level::Ok, message, remedy: None });
            }
            Ok(_) => {}
            Err(error) => topic.fault(
                format_args!("it could not be checked: {error:#}"),
                "run this as a user who may, such as the one who installs",
            ),
        }
        self.0.extend(topic.problems);
    }

    fn count(&self, level: Level) -> usize {
        self.0.iter().filter(|finding| finding.level == level).count()
    }

    /// The command's exit status, which is 1 if there is a fault.
    pub fn exit_code(&self) -> ExitCode {
        exit_code(self.count(Level::Fault) > 0)
    }

    /// The report for people.
    pub fn text(&self) -> Text {
        let mut out = Text::default();
        for Finding { topic, level, message, remedy } in &self.0 {
            out.push(format_args!("{:8}{topic}: {message}", level.label()));
            if let Some(remedy) = remedy {
                out.push(format_args!("        to mend: {remedy}"));
            }
        }
        out.push("");
        out.push(format_args!("faults: {}, warnings: {}", self.count(Level::Fault), self.count(Level::Warning)));
        out
    }
}
