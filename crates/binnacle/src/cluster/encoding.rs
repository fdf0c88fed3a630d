//! Text in the fields that the API holds as base64: a Secret's values and a webhook's CA bundle.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use binnacle_api::json::Lenient;
use serde_json::Value;

/// Why a field does not hold text. It does not quote the field, which may be a key.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum NotText {
    /// The field itself is malformed.
    #[error("it is not base64")]
    Base64,
    /// The field holds other bytes than text.
    #[error("it is not UTF-8")]
    Utf8,
}

/// The text in a field. An absent field is empty.
///
/// A byte-order mark selects no other encoding, because the API server would not read such a CA bundle.
pub fn decode(field: &Value) -> Result<String, NotText> {
    let bytes = STANDARD.decode(field.text()).map_err(|_| NotText::Base64)?;
    String::from_utf8(bytes).map_err(|_| NotText::Utf8)
}

/// The field that holds a text.
pub fn encode(text: &str) -> Value {
    STANDARD.encode(text).into()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn bad_text_is_an_error_and_an_absent_field_is_empty() {
        assert_eq!(encode("é"), "w6k=");
        for (field, expected) in [
            (json!("w6k="), Ok("é")),
            (Value::Null, Ok("")),
            (json!("not base64"), Err(NotText::Base64)),
            (json!("//5hAA=="), Err(NotText::Utf8)),
        ] {
            assert_eq!(decode(&field), expected.map(String::from));
        }
    }
}
