//! Derived names. They equal the OpenTelemetry Operator's wherever its names are valid.

const LONGEST: usize = 63;

/// Fills each `{}` of the pattern, shortening the parts from the left so that the result is a valid label value.
pub fn shortened(pattern: &str, parts: &[&str]) -> String {
    let fixed = pattern.len() - 2 * parts.len();
    let mut excess = (fixed + parts.iter().map(|part| part.len()).sum::<usize>()).saturating_sub(LONGEST);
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
    name.len() <= 15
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
    name.len() <= 253 && name.split('.').all(is_part)
}

/// As much of a user's text as belongs in a message.
pub fn excerpt(text: &str) -> &str {
    &text[..text.floor_char_boundary(200)]
}

/// Splits an image reference into repository, tag and digest.
pub fn split_image(image: &str) -> (&str, Option<&str>, Option<&str>) {
    let (named, digest) = image.split_once('@').map_or((image, None), |(named, digest)| (named, Some(digest)));
    match named.rsplit_once(':') {
        Some((repository, tag)) if !tag.contains('/') => (repository, Some(tag), digest),
        _ => (named, None, digest),
    }
}

/// `pattern` is a name, or a prefix followed by `*`.
pub fn matches(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |prefix| name.starts_with(prefix))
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
    fn a_registry_port_is_not_a_tag() {
        assert_eq!(split_image("host:5000/app"), ("host:5000/app", None, None));
        assert_eq!(split_image("host:5000/app:1@sha256:ab"), ("host:5000/app", Some("1"), Some("sha256:ab")));
    }
}
