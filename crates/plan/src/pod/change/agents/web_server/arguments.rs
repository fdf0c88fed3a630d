//! The directives that the module has, and their arguments. A server does not start with one that it cannot parse.

use binnacle_api::json::Lenient;
use serde_json::Value;

use crate::pod::model::{Source, Variable};

// What release 1.0 of the module has, without each server's prefix.
const FLAGS: &[&str] = &[
    "Enabled",
    "MaskCookie",
    "MaskSmUser",
    "OtelSslEnabled",
    "ReportAllInstrumentedModules",
    "ResolveBackends",
    "TraceAsError",
];
const NUMBERS: &[&str] =
    &["OtelExportTimeoutMillis", "OtelMaxExportBatchSize", "OtelMaxQueueSize", "OtelScheduledDelayMillis"];
const TEXTS: &[&str] = &[
    "CookieMatchPattern",
    "Delimiter",
    "Matchfilter",
    "Matchpattern",
    "OtelExporterEndpoint",
    "OtelSampler",
    "OtelSpanExporter",
    "OtelSpanProcessor",
    "OtelSslCertificatePath",
    "Segment",
    "SegmentParameter",
    "SegmentType",
    "ServiceInstanceId",
    "ServiceName",
    "ServiceNamespace",
];
const APACHE_TEXTS: &[&str] = &["OtelExporterHeaders"];
const NGINX_TEXTS: &[&str] = &["OtelExporterOtlpHeaders", "RequestHeaders", "ResponseHeaders"];
/// This one takes three words.
const CONTEXT: &str = "WebserverContext";
/// These take several words. Release 1.0 has only the context.
const LISTS: &[&str] = &[CONTEXT, "Attributes", "IgnorePaths"];

/// The names of the directives that release 1.0 of the module has for one server, without the server's prefix.
pub fn known_directives(is_nginx: bool) -> impl Iterator<Item = &'static str> {
    let own_texts = if is_nginx { NGINX_TEXTS } else { APACHE_TEXTS };
    [FLAGS, NUMBERS, TEXTS, own_texts, &[CONTEXT]].into_iter().flatten().copied()
}

/// A directive's argument.
pub enum Argument<'a> {
    /// The text as it stands in the config, quoted if need be.
    Written(String),
    /// A value that is known only in the pod, where the attach script quotes it.
    Deferred(Source<'a>),
}

impl<'a> Argument<'a> {
    /// The argument for a value that is one text.
    pub fn from_source(source: Source<'a>) -> Self {
        match source {
            Source::Text(text) if !text.contains("$(") => Self::Written(quoted(&text)),
            other => Self::Deferred(other),
        }
    }

    /// Reads the value of an entry of `attrs` for the directive `name`, or says what is wrong with it.
    pub fn from_attr(name: &str, attr: &Value) -> Result<Self, &'static str> {
        let text = attr["value"].text().trim();
        if FLAGS.contains(&name) {
            return flag(text).map(Self::Written);
        }
        if NUMBERS.contains(&name) {
            return number(name, text).map(Self::Written);
        }
        if LISTS.contains(&name) {
            return words(name, text).map(Self::Written);
        }
        Ok(match Variable::from_json(attr).source {
            Source::Text(_) => Self::from_source(Source::Text(unquoted(text).to_owned().into())),
            source => Self::Deferred(source),
        })
    }
}

fn flag(text: &str) -> Result<String, &'static str> {
    if ["on", "off"].contains(&text.to_lowercase().as_str()) {
        Ok(text.into())
    } else {
        Err("needs the value ON or OFF")
    }
}

fn number(name: &str, text: &str) -> Result<String, &'static str> {
    let units: &[&str] = if name.ends_with("Millis") { &["", "ms", "s", "m"] } else { &["", "k", "m"] };
    if !units.iter().filter_map(|unit| text.strip_suffix(unit)).any(|digits| digits.parse::<u32>().is_ok()) {
        return Err("needs a whole number as its value");
    }
    Ok(text.trim_start_matches('+').into())
}

fn words(name: &str, text: &str) -> Result<String, &'static str> {
    let words: Vec<String> = text.split_whitespace().map(|word| quoted(unquoted(word))).collect();
    if words.is_empty() || (name == CONTEXT && words.len() != 3) {
        return Err("has the wrong number of words in its value");
    }
    Ok(words.join(" "))
}

/// A value without the quotes that its author put around it.
fn unquoted(text: &str) -> &str {
    let inside = |quote: char| text.strip_prefix(quote)?.strip_suffix(quote).filter(|inside| !inside.contains(quote));
    inside('"').or(inside('\'')).unwrap_or(text)
}

/// Quotes what would otherwise be several arguments or none, or end the directive.
pub fn quoted(text: &str) -> String {
    if text.is_empty() || text.contains(|character: char| character.is_whitespace() || "\"';{}#\\".contains(character))
    {
        format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace(char::is_control, " "))
    } else {
        text.into()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_value_is_checked_and_quoted_for_its_directive() {
        for (name, value, expected) in [
            ("Enabled", "Off", "Off"),
            ("Enabled", "yes", "(invalid)"),
            ("OtelExportTimeoutMillis", "+5s", "5s"),
            ("OtelMaxQueueSize", "5s", "(invalid)"),
            (CONTEXT, "a 'b' c;", "a b \"c;\""),
            (CONTEXT, "a b", "(invalid)"),
            ("ServiceName", "'my shop'", "\"my shop\""),
            ("ServiceName", "a\"\nb", "\"a\\\" b\""),
            ("ServiceName", "", "\"\""),
            ("ServiceName", "$(NAME)", "(deferred)"),
        ] {
            let found = match Argument::from_attr(name, &json!({"value": value})) {
                Ok(Argument::Written(text)) => text,
                Ok(Argument::Deferred(_)) => "(deferred)".into(),
                Err(_) => "(invalid)".into(),
            };
            assert_eq!(found, expected, "{name} {value}");
        }
    }
}
