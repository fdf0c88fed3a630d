//! The text of `OTEL_RESOURCE_ATTRIBUTES`, written so that every SDK can read it.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;

/// The longest key or value, in UTF-16 units, that Node.js reads. For a longer one it drops all attributes.
const MAX_NODEJS_UTF16_UNITS: usize = 255;

/// Resource attributes, sorted by key, with values that are not yet encoded.
pub type Attributes<'a> = BTreeMap<&'a str, String>;

/// The key and value of each item of a variable's text, still encoded.
pub fn pairs(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split(',').filter_map(|item| item.split_once('=')).map(|(key, value)| (key.trim(), value.trim()))
}

/// The value of an attribute in a variable's text, still encoded. Of two equal keys, SDKs take the later.
pub fn value_of<'t>(text: &'t str, key: &str) -> Option<&'t str> {
    pairs(text).filter(|(each, _)| *each == key).last().map(|(_, value)| value)
}

/// Whether a list takes whole items from another variable, so that their keys cannot be seen.
pub fn has_hidden_items(text: &str) -> bool {
    text.split(',').any(|item| item.contains("$(") && !item.contains('='))
}

/// One attribute as an item of the list.
pub fn item(key: &str, value: &str) -> String {
    let mut item = String::with_capacity(key.len() + value.len() + 1);
    push_encoded(&mut item, key);
    item.push('=');
    push_encoded(&mut item, value);
    item
}

/// Attributes as the text of the variable.
pub fn text(attributes: &Attributes<'_>) -> String {
    attributes.iter().map(|(key, value)| item(key, value)).collect::<Vec<_>>().join(",")
}

/// Whether Node.js takes an item. For one that it does not take, it drops the whole list.
pub fn is_readable_by_nodejs(item: &str) -> bool {
    let is_readable = |part: &str| {
        let has_only_escapes = part.split('%').skip(1).all(starts_with_hex_pair);
        let decoded = percent_decode_str(part.trim()).decode_utf8();
        has_only_escapes && decoded.is_ok_and(|text| text.encode_utf16().count() <= MAX_NODEJS_UTF16_UNITS)
    };
    match item.split('=').collect::<Vec<_>>()[..] {
        [key, value] => !key.trim().is_empty() && is_readable(key) && is_readable(value),
        _ => false,
    }
}

fn starts_with_hex_pair(text: &str) -> bool {
    text.as_bytes().get(..2).is_some_and(|pair| pair.iter().all(u8::is_ascii_hexdigit))
}

/// Percent-encodes what an SDK would misread. `$(VAR)` stays, and so do escapes that spell valid text.
fn push_encoded(out: &mut String, text: &str) {
    // A text that does not decode, such as `10%batch`, was never meant to have escapes.
    let has_false_escapes = percent_decode_str(text).decode_utf8().is_err();
    for (at, character) in text.char_indices() {
        let encode = match character {
            ',' | '=' => true,
            '%' => has_false_escapes || !starts_with_hex_pair(&text[at + 1..]),
            ' ' => at == 0 || at == text.len() - 1,
            _ => character.is_ascii_control(),
        };
        if encode { out.push_str(&format!("%{:02X}", u32::from(character))) } else { out.push(character) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_an_sdk_would_misread_is_encoded() {
        for (value, encoded) in [
            ("a,b=c", "a%2Cb%3Dc"),
            (" a b ", "%20a b%20"),
            ("a%20b", "a%20b"),
            ("100%", "100%25"),
            ("10%batch", "10%25batch"),
            ("a\nb", "a%0Ab"),
            ("$(VAR)é", "$(VAR)é"),
        ] {
            assert_eq!(item("k", value), format!("k={encoded}"));
        }
    }

    #[test]
    fn nodejs_reads_only_short_and_well_formed_items() {
        let long = |length| format!("k={}", "x".repeat(length));
        for (item, is_readable) in
            [("k=%20", true), (&long(255), true), (&long(256), false), ("=v", false), ("k=a=b", false), ("k=5%", false)]
        {
            assert_eq!(is_readable_by_nodejs(item), is_readable, "{item}");
        }
    }
}
