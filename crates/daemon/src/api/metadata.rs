//! Reads the metadata of an object that is still text.

use std::fmt;

use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// The `metadata` of an object, or `None` if it has none that is a `T`.
///
/// It reads no further. The API server writes the metadata before the spec and the status, and skipping those would be
/// most of the work.
pub fn metadata_of<'a, T: Deserialize<'a>>(object: &'a str) -> Option<T> {
    let mut metadata = None;
    // The parser objects to being stopped early, so the result does not come back through it.
    drop(serde_json::Deserializer::from_str(object).deserialize_map(UpToMetadata(&mut metadata)));
    metadata
}

/// The namespace of an object, which is empty if it has none.
pub fn namespace_of(object: &str) -> String {
    #[derive(Deserialize)]
    struct Metadata {
        namespace: String,
    }
    metadata_of(object).map(|Metadata { namespace }| namespace).unwrap_or_default()
}

struct UpToMetadata<'m, T>(&'m mut Option<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for UpToMetadata<'_, T> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<Fields: MapAccess<'de>>(self, mut fields: Fields) -> Result<(), Fields::Error> {
        while let Some(key) = fields.next_key::<String>()? {
            if key == "metadata" {
                *self.0 = Some(fields.next_value()?);
                break;
            }
            fields.next_value::<IgnoredAny>()?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_objects_own_metadata_is_read_and_nothing_after_it() {
        for (object, expected) in [
            (r#"{"data": {"metadata": {"namespace": "inner"}}, "metadata": {"namespace": "shop"}}"#, "shop"),
            (r#"{"metadata": {"name": "a", "namespace": "shop"}, "spec": never read"#, "shop"),
            (r#"{"metadata": {"name": "a"}}"#, ""),
            ("[]", ""),
        ] {
            assert_eq!(namespace_of(object), expected, "{object}");
        }
    }
}
