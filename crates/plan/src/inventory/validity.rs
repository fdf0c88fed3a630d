//! The form that a finding must have. Its texts end up in pods, in messages and on terminals.

use binnacle_api::inventory::Finding;
use binnacle_yaml::is_unprintable;

use crate::names::clean_path;

/// Whether an agent that keeps to the rules could have written this finding.
pub fn is_valid(finding: &Finding) -> bool {
    is_path(&finding.executable)
        && finding.runtime.version.as_deref().is_none_or(is_version)
        && finding.known_as.as_ref().is_none_or(|known| is_name(&known.name))
        && finding.other_agent.as_deref().is_none_or(is_name)
        && finding.other_languages.len() <= Finding::MAX_OTHER_LANGUAGES
}

/// A Go program's path becomes the value of a variable, in which the kubelet would expand `$(NAME)`.
fn is_path(text: &str) -> bool {
    is_printable(text, Finding::MAX_PATH_LENGTH) && text == clean_path(text) && !text.contains("$(")
}

fn is_version(text: &str) -> bool {
    let is_number = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    text.len() <= Finding::MAX_VERSION_LENGTH && text.split('.').all(is_number)
}

fn is_name(text: &str) -> bool {
    is_printable(text, Finding::MAX_NAME_LENGTH)
}

fn is_printable(text: &str, max_length: usize) -> bool {
    (1..=max_length).contains(&text.chars().count()) && !text.contains(is_unprintable)
}

#[cfg(test)]
mod tests {
    use binnacle_api::json::put;

    use super::*;
    use crate::inventory::fixtures::finding;

    #[test]
    fn each_text_has_its_form() {
        let long = format!("/{}", "a".repeat(Finding::MAX_PATH_LENGTH));
        for (pointer, text, expected) in [
            ("/executable", "/opt/my app/bin/sérver", true),
            ("/executable", "", false),
            ("/executable", "bin/server", false),
            ("/executable", "/app/../etc/shadow", false),
            ("/executable", "/app//server", false),
            ("/executable", "/app/$(PASSWORD)", false),
            ("/executable", "/app/\u{1b}[2J", false),
            ("/executable", &long, false),
            ("/runtime/version", "8", true),
            ("/runtime/version", "21.0.4", true),
            ("/runtime/version", "21.", false),
            ("/runtime/version", "21-ea", false),
            ("/runtime/version", "", false),
            ("/otherAgent", "New Relic", true),
            ("/otherAgent", "a\nb", false),
            ("/otherAgent", "", false),
            ("/knownAs/name", "Redis", true),
            ("/knownAs/name", "\u{202e}sideR", false),
        ] {
            let mut json = serde_json::to_value(finding("launcher")).unwrap();
            put(&mut json, pointer, text.into());
            assert_eq!(is_valid(&serde_json::from_value(json).unwrap()), expected, "{pointer} {text:?}");
        }
    }
}
