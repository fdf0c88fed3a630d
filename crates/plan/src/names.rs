//! Rules for names, image references and paths.
//!
//! Derived names equal the OpenTelemetry Operator's wherever its names are valid.

/// The longest label value or DNS label that Kubernetes accepts.
const MAX_LABEL_LENGTH: usize = 63;
const MAX_OBJECT_NAME_LENGTH: usize = 253;
const MAX_PORT_NAME_LENGTH: usize = 15;
const MAX_EXCERPT_LENGTH: usize = 200;

/// Fills each `{}` of the pattern, shortening the parts from the left so that the result is a valid label value.
pub fn shortened(pattern: &str, parts: &[&str]) -> String {
    let literal_length = pattern.len() - "{}".len() * parts.len();
    let parts_length: usize = parts.iter().map(|part| part.len()).sum();
    let mut excess = (literal_length + parts_length).saturating_sub(MAX_LABEL_LENGTH);
    let mut name = String::new();
    for (text, part) in pattern.split("{}").zip(parts.iter().chain([&""])) {
        let cut = excess.min(part.len());
        excess -= cut;
        name.push_str(text);
        name.push_str(&part[..part.floor_char_boundary(part.len() - cut)]);
    }
    name.trim_matches(|character: char| !character.is_ascii_alphanumeric()).into()
}

/// As [`shortened`], but valid as the name of a Service, container or volume.
pub fn dns_label(pattern: &str, parts: &[&str]) -> String {
    let keep = |character: char| if character.is_ascii_alphanumeric() { character.to_ascii_lowercase() } else { '-' };
    shortened(pattern, parts).chars().map(keep).collect()
}

/// Whether Kubernetes takes this as the name of a port.
pub fn is_port_name(name: &str) -> bool {
    name.len() <= MAX_PORT_NAME_LENGTH
        && binnacle_api::is_dns_label(name)
        && !name.contains("--")
        && name.bytes().any(|byte| byte.is_ascii_lowercase())
}

/// Whether this can name a ConfigMap, a Secret or a custom resource.
pub fn is_object_name(name: &str) -> bool {
    let is_part = |part: &str| {
        let is_inner = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
        !part.is_empty() && part.bytes().all(is_inner) && !part.starts_with('-') && !part.ends_with('-')
    };
    name.len() <= MAX_OBJECT_NAME_LENGTH && name.split('.').all(is_part)
}

/// As much of a user's text as belongs in a message.
pub fn excerpt(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_EXCERPT_LENGTH)]
}

/// Splits an image reference into repository, tag and digest.
pub fn split_image(image: &str) -> (&str, Option<&str>, Option<&str>) {
    let (named, digest) = match image.split_once('@') {
        Some((named, digest)) => (named, Some(digest)),
        None => (image, None),
    };
    match named.rsplit_once(':') {
        Some((repository, tag)) if !tag.contains('/') => (repository, Some(tag), digest),
        _ => (named, None, digest),
    }
}

/// Whether a name matches a pattern, which is a name, or a prefix followed by `*`.
pub fn matches(pattern: &str, name: &str) -> bool {
    match pattern.strip_suffix('*') {
        Some(prefix) => name.starts_with(prefix),
        None => pattern == name,
    }
}

/// Makes a path absolute, and removes `.`, `..` and repeated slashes.
pub fn clean_path(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => {
                parts.pop();
            }
            _ => parts.push(part),
        }
    }
    format!("/{}", parts.join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_is_shortened_and_the_suffix_kept() {
        let long = "a".repeat(70);
        assert_eq!(dns_label("{}-collector", &[&long]), format!("{}-collector", &long[..53]));
        assert_eq!(dns_label("configmap-{}", &["My.config"]), "configmap-my-config");
        assert_eq!(shortened("{}.{}", &["shop", &long]), &long[..62]);
    }

    #[test]
    fn a_path_cannot_climb_above_the_root() {
        for (path, cleaned) in [("", "/"), ("a//b/./c/", "/a/b/c"), ("/a/../../b", "/b")] {
            assert_eq!(clean_path(path), cleaned);
        }
    }

    #[test]
    fn names_follow_the_rules_of_kubernetes() {
        for (name, is_port, is_object) in [
            ("otlp-grpc", true, true),
            ("4317", false, true),
            ("a--b", false, true),
            ("a.b", false, true),
            ("sixteen-letters1", false, true),
            ("Upper", false, false),
            ("a..b", false, false),
            ("-a", false, false),
        ] {
            assert_eq!((is_port_name(name), is_object_name(name)), (is_port, is_object), "{name}");
        }
    }

    #[test]
    fn a_registry_port_is_not_a_tag() {
        assert_eq!(split_image("host:5000/app"), ("host:5000/app", None, None));
        assert_eq!(split_image("host:5000/app:1@sha256:ab"), ("host:5000/app", Some("1"), Some("sha256:ab")));
    }
}
