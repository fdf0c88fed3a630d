//! The forms of names, paths and numbers that many fields share.

use std::ops::RangeInclusive;

use binnacle_api::is_dns_label;

use crate::names::{is_object_name, is_port_name};

/// The numbers that a port can have.
pub const PORT_NUMBER: RangeInclusive<i64> = 1..=65535;
/// The permissions that a file in a volume can have.
pub const FILE_MODE: RangeInclusive<i64> = 0..=0o777;
/// The values of a 32-bit field that cannot be negative.
pub const NON_NEGATIVE: RangeInclusive<i64> = 0..=i32::MAX as i64;

/// A kind of text.
pub struct Format {
    /// Whether a text is of this kind.
    pub accepts: fn(&str) -> bool,
    /// The words that complete "the value is not".
    pub description: &'static str,
}

/// The name of a container, volume or namespace.
pub const DNS_LABEL: Format =
    Format { accepts: is_dns_label, description: "a name of up to 63 lower-case letters, digits and inner hyphens" };

/// The name of a ConfigMap, a Secret or most other objects.
pub const OBJECT_NAME: Format =
    Format { accepts: is_object_name, description: "a name of lower-case letters, digits, and inner hyphens and dots" };

/// The name of a container's port.
pub const PORT_NAME: Format = Format {
    accepts: is_port_name,
    description: "a port name: up to 15 lower-case letters, digits and single hyphens, with at least one letter",
};

/// A label's key.
pub const LABEL_KEY: Format =
    Format { accepts: is_qualified_name, description: "a label key such as app or example.com/app" };

/// A label's value.
pub const LABEL_VALUE: Format = Format {
    accepts: |text| text.is_empty() || is_label_word(text),
    description: "a label value: up to 63 letters, digits and inner characters from -_.",
};

/// A key of a ConfigMap or Secret.
pub const DATA_KEY: Format = Format {
    accepts: |key| key.len() <= 253 && key.bytes().all(is_word_byte) && key != "." && !key.starts_with(".."),
    description: "a key of letters, digits and -_.",
};

/// The name of an image. The API server checks no more of it than this.
pub const IMAGE: Format =
    Format { accepts: |image| image.trim() == image, description: "an image name without surrounding white space" };

/// A path that never goes up a folder.
pub const DIRECT_PATH: Format = Format { accepts: is_direct_path, description: "a path without \"..\"" };

/// A path that stays within the folder that it starts from.
pub const RELATIVE_PATH: Format = Format { accepts: is_relative_path, description: "a relative path without \"..\"" };

/// The path of a file that the kubelet writes into a volume. It keeps names that start with `..` for itself.
pub const PROJECTED_PATH: Format = Format {
    accepts: |path| is_relative_path(path) && !path.starts_with(".."),
    description: "a relative path that neither has a \"..\" part nor starts with \"..\"",
};

/// Whether this is a name with an optional domain, as in `example.com/name`.
pub fn is_qualified_name(text: &str) -> bool {
    match text.split_once('/') {
        Some((domain, name)) => is_object_name(domain) && is_label_word(name),
        None => is_label_word(text),
    }
}

/// Whether this can be an annotation's key, which unlike a label's may have capitals in its domain.
pub fn is_annotation_key(key: &str) -> bool {
    is_qualified_name(&key.to_lowercase())
}

/// Whether this is a letter, a digit, or one of `-_.`.
pub fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-_.".contains(&byte)
}

fn is_label_word(text: &str) -> bool {
    let is_edge = |character: char| character.is_ascii_alphanumeric();
    text.len() <= 63 && text.bytes().all(is_word_byte) && text.starts_with(is_edge) && text.ends_with(is_edge)
}

fn is_direct_path(path: &str) -> bool {
    path.split('/').all(|part| part != "..")
}

fn is_relative_path(path: &str) -> bool {
    !path.starts_with('/') && is_direct_path(path)
}
