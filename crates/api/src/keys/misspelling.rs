//! Recognizing annotations that were meant for binnacle, but are misspelt.

use strsim::damerau_levenshtein;

use super::{RESOURCE_PREFIX, is_pod_key, pod_keys};
use crate::Language;

const MAX_KEY_LENGTH: usize = 120;
/// The most edits by which a misspelt key differs from the right one.
const MAX_KEY_EDITS: usize = 4;
/// The same for the prefix of a resource attribute.
const MAX_PREFIX_EDITS: usize = 2;

/// The key that was probably meant, if an annotation of a pod or namespace looks like a misspelling of one of ours.
pub fn intended_key(key: &str) -> Option<String> {
    // Pods carry many annotations of other projects; this spares them the edit distances.
    let is_related = ["telem", "Telem", "instrumentation.", "binnacle.", "otel."].iter().any(|part| key.contains(part));
    if !is_related || key.len() > MAX_KEY_LENGTH || is_pod_key(key) {
        return None;
    }
    let lower_case = key.to_lowercase();
    let (prefix, name) = lower_case.split_once('/').unwrap_or((&lower_case, ""));
    if damerau_levenshtein(prefix, RESOURCE_PREFIX.trim_end_matches('/')) <= MAX_PREFIX_EDITS {
        let (_, attribute) = key.split_once('/')?;
        return Some(format!("{RESOURCE_PREFIX}{attribute}"));
    }
    if Language::ALL.iter().any(|language| language.default_image_key() == key) {
        return None;
    }
    if let Some(known) = key_with_name(name) {
        return Some(known.into());
    }
    let (edits, nearest) = pod_keys().map(|known| (damerau_levenshtein(&lower_case, known), known)).min()?;
    let has_our_prefix = matches!(prefix, "instrumentation.opentelemetry.io" | "sidecar.opentelemetry.io");
    (edits <= MAX_KEY_EDITS || has_our_prefix).then(|| nearest.into())
}

/// Our key that has this name after its prefix.
fn key_with_name(name: &str) -> Option<&'static str> {
    // This is what nginx's key would be called if it were like the others.
    if name == "nginx-container-names" {
        return Some(Language::Nginx.containers_key());
    }
    // A single word, such as `inject` or `status`, could be any project's.
    if !name.contains('-') {
        return None;
    }
    pod_keys().find(|known| known.split('/').nth(1) == Some(name))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::keys::INJECT_SIDECAR;

    #[test]
    fn misspellings_are_matched_and_other_projects_are_left_alone() {
        let java = Language::Java.inject_key();
        for (written, meant) in [
            ("instrumentation.opentelemetry.io/inject-jav", Some(java)),
            ("instrumentation.opentelemtry.io/inject-java", Some(java)),
            ("opentelemetry.io/inject-java", Some(java)),
            ("instrumentation.opentelemetry.io/inject-Java", Some(java)),
            ("instrumentation.opentelemetry.io/nginx-container-names", Some(Language::Nginx.containers_key())),
            ("sidecar.opentelemetry.io/injected", Some(INJECT_SIDECAR)),
            ("resources.opentelemetry.io/Team", Some("resource.opentelemetry.io/Team")),
            (java, None),
            ("resource.opentelemetry.io/service.name", None),
            ("opentelemetry-operator-config/sha256", None),
            ("operator.opentelemetry.io/prometheus-annotations-added", None),
            ("sidecar.istio.io/inject", None),
        ] {
            assert_eq!(intended_key(written).as_deref(), meant, "{written}");
        }
    }
}
