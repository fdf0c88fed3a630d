//! The AdmissionReview that a webhook is sent, and the one that it answers with.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

/// The API server cuts longer warnings, and drops what is over 4 KiB in all.
const MAX_WARNING_BYTES: usize = 1000;

/// The request of an AdmissionReview. Its objects stay text, for each webhook to parse what it needs.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Review<'a> {
    #[serde(borrow)]
    uid: Cow<'a, str>,
    /// The object's namespace, which the object itself may lack.
    #[serde(borrow, default)]
    pub namespace: Cow<'a, str>,
    /// `CREATE`, `UPDATE`, `DELETE` or `CONNECT`.
    #[serde(borrow, default)]
    pub operation: Cow<'a, str>,
    /// Whether nothing will be stored.
    #[serde(default)]
    pub dry_run: Option<bool>,
    /// The object as it is to be. `None` for a deletion.
    #[serde(borrow)]
    pub object: Option<&'a RawValue>,
    /// The object as it is stored. `None` for a creation.
    #[serde(borrow)]
    pub old_object: Option<&'a RawValue>,
    /// Who made the request.
    #[serde(borrow)]
    pub user_info: Option<&'a RawValue>,
}

/// A webhook's answer. The default admits the object unchanged.
#[derive(Default)]
pub struct Reply {
    /// Why the object is refused, if it is.
    pub denial: Option<String>,
    /// A JSON Patch, as text.
    pub patch: Option<Vec<u8>>,
    /// Messages that the requester's client shows.
    pub warnings: Vec<String>,
}

impl<'a> Review<'a> {
    /// Reads the request out of an AdmissionReview.
    pub(super) fn parse(body: &'a [u8]) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        struct Envelope<'a> {
            #[serde(borrow)]
            request: Review<'a>,
        }
        let envelope: Envelope<'a> = serde_json::from_slice(body)?;
        Ok(envelope.request)
    }

    /// The AdmissionReview that answers this request with a reply.
    pub(super) fn answer(&self, reply: &Reply) -> Vec<u8> {
        #[derive(Serialize)]
        struct Response<'a> {
            uid: &'a str,
            allowed: bool,
            #[serde(skip_serializing_if = "Option::is_none")]
            status: Option<Value>,
            #[serde(skip_serializing_if = "Vec::is_empty")]
            warnings: Vec<String>,
        }
        let forbidden = |message: &String| json!({"code": 403, "reason": "Forbidden", "message": message});
        let response = Response {
            uid: &self.uid,
            allowed: reply.denial.is_none(),
            status: reply.denial.as_ref().map(forbidden),
            warnings: reply.warnings.iter().map(|warning| deliverable(warning)).collect(),
        };
        let mut out = String::from(r#"{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":"#);
        out.push_str(&serde_json::to_string(&response).unwrap_or_default());
        // Base64 needs no escaping, so the largest part is written without a second pass over it.
        if let Some(patch) = &reply.patch {
            // The patch goes before the response's closing brace.
            out.pop();
            out.push_str(r#","patchType":"JSONPatch","patch":""#);
            STANDARD.encode_string(patch, &mut out);
            out.push_str("\"}");
        }
        out.push('}');
        out.into_bytes()
    }
}

/// A warning in a form that the API server passes on. It drops one with a control character whole.
fn deliverable(warning: &str) -> String {
    let start = &warning[..warning.floor_char_boundary(MAX_WARNING_BYTES)];
    format!("binnacle: {start}").replace(char::is_control, " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_has_only_the_parts_that_the_verdict_has() {
        let review = Review::parse(br#"{"request": {"uid": "u"}}"#).unwrap();
        for (reply, expected) in [
            (Reply::default(), json!({"uid": "u", "allowed": true})),
            (
                Reply { denial: Some("no".into()), ..Reply::default() },
                json!({"uid": "u", "allowed": false, "status": {"code": 403, "reason": "Forbidden", "message": "no"}}),
            ),
            (
                Reply { denial: None, patch: Some(b"[]".into()), warnings: vec!["a\nb".into()] },
                json!({"uid": "u", "allowed": true, "warnings": ["binnacle: a b"], "patchType": "JSONPatch", "patch": "W10="}),
            ),
        ] {
            let answer: Value = serde_json::from_slice(&review.answer(&reply)).unwrap();
            assert_eq!(answer["response"], expected);
        }
    }

    #[test]
    fn a_long_warning_is_cut_between_characters() {
        assert_eq!(deliverable(&"€".repeat(400)), format!("binnacle: {}", "€".repeat(333)));
    }
}
