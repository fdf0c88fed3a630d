//! The conversion webhook, which the API server calls to serve a collector in another version than the stored one.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::operator::webhooks::check_stored_size;

const MAX_RESPONSE_BYTES: usize = 16 << 20;
const RESPONSE_HEAD: &str =
    r#"{"apiVersion":"apiextensions.k8s.io/v1","kind":"ConversionReview","response":{"result":{"status":"Success"}"#;

#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(borrow)]
    request: Conversion<'a>,
}

#[derive(Deserialize)]
struct Conversion<'a> {
    uid: String,
    #[serde(rename = "desiredAPIVersion")]
    desired_version: String,
    #[serde(borrow)]
    objects: Vec<&'a RawValue>,
}

/// Answers a ConversionReview. A list's objects all come in one review, so only one at a time is parsed.
pub fn convert(body: &[u8]) -> serde_json::Result<Vec<u8>> {
    let Envelope { request } = serde_json::from_slice(body)?;
    let mut out = format!(r#"{RESPONSE_HEAD},"uid":{},"convertedObjects":["#, json!(request.uid)).into_bytes();
    for (index, object) in request.objects.into_iter().enumerate() {
        let mut object: Value = serde_json::from_str(check_stored_size(object)?)?;
        if object["apiVersion"].is_null() || out.len() > MAX_RESPONSE_BYTES {
            return Err(serde::de::Error::custom("an object has no apiVersion, or all together are too large"));
        }
        binnacle_api::convert::convert(&mut object, &request.desired_version);
        if index > 0 {
            out.push(b',');
        }
        serde_json::to_writer(&mut out, &object)?;
    }
    out.extend(b"]}}");
    Ok(out)
}
