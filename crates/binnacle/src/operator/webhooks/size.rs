//! Bounds on the objects that the webhooks parse, since a parsed value takes up to a hundred times its text.

use serde_json::value::RawValue;

/// The bound for an object to admit.
const MAX_VALUES: usize = 100_000;
/// The bound for an object to convert.
///
/// What is stored has gained a status since it was admitted, or was admitted by another operator. One that cannot be
/// converted fails every list of its kind, so this bound is past what etcd's 1.5 MiB can hold.
const MAX_STORED_VALUES: usize = 400_000;

/// The text of an object to admit, unless it is too large to parse.
pub fn check_size(object: &RawValue) -> serde_json::Result<&str> {
    bounded(object.get(), MAX_VALUES)
}

/// The text of an object to convert, unless it is too large to parse.
pub fn check_stored_size(object: &RawValue) -> serde_json::Result<&str> {
    bounded(object.get(), MAX_STORED_VALUES)
}

fn bounded(text: &str, max_values: usize) -> serde_json::Result<&str> {
    // A short text is not even counted. A value in a mapping has about two separators.
    if text.len() > max_values && count_separators(text) > 2 * max_values {
        return Err(serde::de::Error::custom(format_args!("it has more than about {max_values} values")));
    }
    Ok(text)
}

/// Counts within strings too, and their line breaks, since a collector's config may be YAML in one.
fn count_separators(text: &str) -> usize {
    text.matches([',', ':', '[', '{']).count() + text.matches("\\n").count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_count_and_length_does_not() {
        for (text, expected) in [
            (r#""a long string that is only one value""#, true),
            ("[1,2,3,4]", true),
            ("[1,2,3,4,5]", false),
            (r#""- a\n- b\n- c\n- d\n- e\n""#, false),
        ] {
            assert_eq!(bounded(text, 2).is_ok(), expected, "{text}");
        }
    }
}
