//! The report that `check` and `migrate check` share.

use std::fmt::Display;
use std::process::ExitCode;

use binnacle_api::text::Text;
use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    Ok,
    Warning,
    Fault,
}

/// Users' programs parse these: add fields, never rename them.
#[derive(Serialize)]
struct Finding {
    topic: &'static str,
    level: Level,
    message: String,
    remedy: Option<String>,
}

#[derive(Default, Serialize)]
#[serde(transparent)]
pub struct Findings(Vec<Finding>);

/// The findings on one topic.
#[derive(Default)]
pub struct Topic(Vec<(Level, String, String)>);

impl Topic {
    pub fn warn(&mut self, message: impl Display, remedy: impl Display) {
        self.0.push((Level::Warning, message.to_string(), remedy.to_string()));
    }

    pub fn fault(&mut self, message: impl Display, remedy: impl Display) {
        self.0.push((Level::Fault, message.to_string(), remedy.to_string()));
    }
}

impl Findings {
    /// `look` gives what to say if it finds nothing. One that cannot finish is a fault, and the others still run.
    pub async fn on(&mut self, topic: &'static str, look: impl AsyncFnOnce(&mut Topic) -> anyhow::Result<String>) {
        let mut found = Topic::default();
        match look(&mut found).await {
            Ok(message) if found.0.is_empty() => {
                self.0.push(Finding { topic, level: Level::Ok, message, remedy: None })
            }
            Ok(_) => {}
            Err(error) => found.fault(
                format_args!("it could not be checked: {error:#}"),
                "run this as a user who may, such as the one who installs",
            ),
        }
        self.0.extend(found.0.into_iter().map(|(level, message, remedy)| Finding {
            topic,
            level,
            message,
            remedy: Some(remedy),
        }));
    }

    fn count(&self, level: Level) -> usize {
        self.0.iter().filter(|finding| finding.level == level).count()
    }

    pub fn exit_code(&self) -> ExitCode {
        super::exit_code(self.count(Level::Fault) > 0)
    }

    pub fn text(&self) -> Text {
        let mut out = Text::default();
        for Finding { topic, level, message, remedy } in &self.0 {
            let level = match level {
                Level::Ok => "ok",
                Level::Warning => "warning",
                Level::Fault => "FAULT",
            };
            out.push(format_args!("{level:8}{topic}: {message}"));
            if let Some(remedy) = remedy {
                out.push(format_args!("        to mend: {remedy}"));
            }
        }
        out.push("");
        out.push(format_args!("faults: {}, warnings: {}", self.count(Level::Fault), self.count(Level::Warning)));
        out
    }
}
