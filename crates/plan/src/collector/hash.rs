//! The hash of a collector's config, which names its ConfigMap and restarts its pods.
//!
//! It must equal the OpenTelemetry Operator's, which is the SHA-256 of the JSON that Go writes for the config.

use binnacle_api::json::sha256;
use serde_json::{Value, json};

use super::config;

/// The characters that Go escapes in JSON strings, so that they are safe in HTML.
const ESCAPED_BY_GO: [char; 5] = ['<', '>', '&', '\u{2028}', '\u{2029}'];

/// The hash of a config, in hexadecimal.
pub fn of_config(config: &Value) -> String {
    sha256(&go_json(&config::canonical(config)))
}

fn go_json(value: &Value) -> String {
    let mut text = String::new();
    write_value(value, &mut text);
    for character in ESCAPED_BY_GO {
        text = text.replace(character, &format!("\\u{:04x}", u32::from(character)));
    }
    text
}

fn write_value(value: &Value, out: &mut String) {
    match value {
        Value::Object(fields) => {
            out.push('{');
            for (index, (key, field)) in fields.iter().enumerate() {
                if index > 0 {
                    out.push(',');
                }
                out.push_str(&format!("{}:", json!(key)));
                write_value(field, out);
            }
            out.push('}');
        }
        Value::Array(items) => {
            out.push('[');
            for (index, item) in items.iter().enumerate() {
                if index > 0 {
                    out.push(',');
                }
                write_value(item, out);
            }
            out.push(']');
        }
        Value::Number(number) => out.push_str(&go_float(number.as_f64().unwrap_or_default())),
        _ => out.push_str(&value.to_string()),
    }
}

/// Go reads every number of a config as a float, and writes an exponent only for very large and very small ones.
fn go_float(number: f64) -> String {
    if number.abs() >= 1e21 {
        format!("{number:e}").replace('e', "e+")
    } else if number != 0.0 && number.abs() < 1e-6 {
        format!("{number:e}")
    } else {
        number.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_is_written_as_go_writes_it() {
        for (value, expected) in [
            (json!({"a": [1, 2.0, 0.5], "b": null}), r#"{"a":[1,2,0.5],"b":null}"#),
            (json!([1e21, 1e20, 1e-7, 0]), "[1e+21,100000000000000000000,1e-7,0]"),
            (json!("a<b&c"), concat!(r#""a\"#, r#"u003cb\"#, r#"u0026c""#)),
        ] {
            assert_eq!(go_json(&value), expected);
        }
    }
}
