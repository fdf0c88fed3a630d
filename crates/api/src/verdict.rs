//! What the preload library says of an agent: that it was loaded, or why it stood down.
//!
//! A verdict is one line, in a container's log or in an init container's termination message:
//!
//! ```text
//! binnacle: java in container cart: loaded
//! binnacle: python in container web: stood down (RuntimeTooOld): Python 3.9 is older than 3.10, which the agent needs
//! ```
//!
//! The application can print such a line too, so each part is checked and bounded.

use std::fmt;

use serde::Serialize;

use crate::{Language, is_dns_label};

const MAX_CAUSE_BYTES: usize = 40;
const MAX_MESSAGE_BYTES: usize = 300;

/// What became of one language's agent in one container.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Verdict {
    /// The agent's language.
    pub injection: Language,
    /// The application's container.
    pub container: String,
    /// Whether the agent was loaded.
    #[serde(flatten)]
    pub outcome: Outcome,
}

/// Whether an agent was loaded.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(tag = "outcome", rename_all = "kebab-case")]
pub enum Outcome {
    /// The application runs as it would alone.
    StoodDown(StandDown),
    /// The runtime was told to load the agent.
    Loaded,
}

/// Why an agent was not loaded.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct StandDown {
    /// The stable code. It is text, so that a code from a later release can be read.
    pub cause: String,
    /// What the library found, for a person to read.
    pub message: String,
    /// What the user can do about it, if the code is known.
    pub remedy: Option<&'static str>,
}

impl Verdict {
    /// Reads a line, or gives `None` if it is no verdict.
    pub fn parse(line: &str) -> Option<Self> {
        let (language, rest) = line.strip_prefix("binnacle: ")?.split_once(" in container ")?;
        let injection = Language::ALL.into_iter().find(|each| each.name() == language)?;
        let (container, outcome) = rest.split_once(": ").filter(|(container, _)| is_dns_label(container))?;
        let outcome = match outcome.trim_end() {
            "loaded" => Outcome::Loaded,
            other => Outcome::StoodDown(StandDown::parse(other)?),
        };
        Some(Self { injection, container: container.into(), outcome })
    }

    /// Why the agent was not loaded, unless it was.
    pub fn stand_down(&self) -> Option<&StandDown> {
        match &self.outcome {
            Outcome::StoodDown(stand_down) => Some(stand_down),
            Outcome::Loaded => None,
        }
    }
}

impl StandDown {
    fn parse(text: &str) -> Option<Self> {
        let (cause, message) = text.strip_prefix("stood down (")?.split_once("):")?;
        let is_code = (1..=MAX_CAUSE_BYTES).contains(&cause.len()) && cause.bytes().all(|b| b.is_ascii_alphanumeric());
        if !is_code {
            return None;
        }
        let message = message.trim_start();
        let message = &message[..message.floor_char_boundary(MAX_MESSAGE_BYTES)];
        Some(Self { cause: cause.into(), message: message.into(), remedy: remedy(cause) })
    }
}

fn remedy(cause: &str) -> Option<&'static str> {
    Some(match cause {
        "RuntimeTooOld" => "move to a newer runtime, or give the Instrumentation an older agent's image",
        "OtherAgent" => {
            "remove the other agent, use inject-sdk, or annotate the pod with binnacle.dev/allow-other-agent: \"true\""
        }
        "MemoryTooLow" => "raise the container's memory limit",
        "DependencyConflict" => {
            "change the application's version of that package, or use an agent's image that fits it"
        }
        "UnsupportedRuntime" => "change how the runtime is built or started, or opt out with \"false\"",
        "AgentError" => "check the agent's image in the Instrumentation, and the container's OTEL_ variables",
        _ => return None,
    })
}

/// The line without its prefix.
impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in container {}: ", self.injection.name(), self.container)?;
        match self.stand_down() {
            Some(StandDown { cause, message, .. }) => write!(f, "stood down ({cause}): {message}"),
            None => f.write_str("loaded"),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_whole_verdict_is_read() {
        for (text, is_verdict) in [
            ("java in container cart: loaded", true),
            ("python in container web: stood down (RuntimeTooOld): Python 3.9 (old): too old", true),
            ("nodejs in container web: stood down (FromALaterRelease): why", true),
            ("cobol in container cart: loaded", false),
            ("java in container cart: loaded twice", false),
            ("java in container \u{1b}[2J: loaded", false),
            ("java in container cart: stood down (Runt", false),
            ("java in container cart: stood down (): why", false),
            ("java in container cart: stood down (two words): why", false),
            (&format!("java in container cart: stood down ({}): why", "A".repeat(41)), false),
        ] {
            let read = Verdict::parse(&format!("binnacle: {text}")).map(|verdict| verdict.to_string());
            assert_eq!(read.as_deref(), is_verdict.then_some(text), "{text}");
            assert_eq!(Verdict::parse(&format!("GET /binnacle: {text}")), None);
        }
    }

    #[test]
    fn a_long_message_is_cut_between_characters() {
        let line = format!("binnacle: java in container cart: stood down (AgentError): a{}", "日".repeat(5000));
        assert_eq!(Verdict::parse(&line).unwrap().stand_down().unwrap().message, format!("a{}", "日".repeat(99)));
    }

    #[test]
    fn a_verdict_is_one_flat_object() {
        let read = |text: &str| json!(Verdict::parse(&format!("binnacle: java in container cart: {text}")));
        assert_eq!(read("loaded\r"), json!({"injection": "java", "container": "cart", "outcome": "loaded"}));
        let expected = json!({
            "injection": "java", "container": "cart", "outcome": "stood-down",
            "cause": "MemoryTooLow", "message": "64Mi", "remedy": "raise the container's memory limit",
        });
        assert_eq!(read("stood down (MemoryTooLow): 64Mi"), expected);
    }
}
