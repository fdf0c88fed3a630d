//! The text of `OTEL_RESOURCE_ATTRIBUTES`, written so that every SDK can read it.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;

/// Node.js drops all attributes if one key or value is longer than this, in UTF-16 units.
const LONGEST_FOR_NODEJS: usize = 255;

/// Sorted by key, with values not yet encoded.
pub type Attributes<'a> = BTreeMap<&'a str, String>;

/// The items of a variable's text, still encoded.
pub fn pairs(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split(',').filter_map(|item| item.split_once('=')).map(|(key, value)| (key.trim(), value.trim()))
}

/// One attribute as an item of the list.
pub fn item(key: &str, value: &str) -> String {
    let mut item = String::with_capacity(key.len() + value.len() + 1);
    push_encoded(&mut item, key);
    item.push('=');
    push_encoded(&mut item, value);
    item
}

/// The whole list.
pub fn text(attributes: &Attributes<'_>) -> String {
    attributes.iter().map(|(key, value)| item(key, value)).collect::<Vec<_>>().join(",")
}

/// Whether Node.js takes an item. For one that it does not take, it drops the whole list.
pub fn is_readable_by_nodejs(item: &str) -> bool {
    let is_readable = |part: &str| {
        let has_only_escapes = part.split('%').skip(1).all(starts_with_hex_pair);
        let decoded = percent_decode_str(part.trim()).decode_utf8();
        has_only_escapes && decoded.is_ok_and(|text| text.encode_utf16().count() <= LONGEST_FOR_NODEJS)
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
    // Such a text, as `10%batch` is, was never meant to have escapes.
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
