//! Making Rust's port of libyaml read text as Go's does.
//!
//! The Go port was made from an older libyaml, so the two disagree on a few pairs of characters. A filler character is
//! put between each such pair before parsing, and removed from every scalar afterwards. So nothing here need know
//! whether a place is inside a scalar or a comment, where the two agree.

use crate::{BYTE_ORDER_MARK, Error};

/// The first byte of a byte-order mark in UTF-8. It always starts a character.
const MARK_FIRST_BYTE: u8 = 0xef;

/// Text with fillers in it.
pub struct Filled {
    pub text: String,
    pub filler: char,
    /// The offset in `text` of each byte that was inserted.
    pub inserted: Vec<usize>,
}

/// Where a filler goes, and whether a backslash goes before it.
struct Insertion {
    at: usize,
    escaped: bool,
}

/// Inserts a filler wherever the two ports would disagree. Returns `None` if there is no such place.
pub fn insert(text: &str) -> Result<Option<Filled>, Error> {
    let candidates =
        text.bytes().enumerate().filter(|(_, byte)| matches!(*byte, b'\\' | b':' | b'!' | MARK_FIRST_BYTE));
    let insertions: Vec<Insertion> = candidates.filter_map(|(at, _)| insertion_for(text, at)).collect();
    if insertions.is_empty() {
        return Ok(None);
    }
    let filler = unused_noncharacter(text).ok_or_else(|| Error::at(1, "the text is full of Unicode noncharacters"))?;
    let mut filled = String::with_capacity(text.len() + 4 * insertions.len());
    let mut inserted = Vec::new();
    let mut copied = 0;
    for Insertion { at, escaped } in insertions {
        filled.push_str(&text[copied..at]);
        let start = filled.len();
        if escaped {
            filled.push('\\');
        }
        filled.push(filler);
        inserted.extend(start..filled.len());
        copied = at;
    }
    filled.push_str(&text[copied..]);
    Ok(Some(Filled { text: filled, filler, inserted }))
}

/// Takes the fillers, and the backslashes that came with them, out of a parsed scalar.
pub fn remove(scalar: &mut String, filler: char) {
    if scalar.contains(filler) {
        *scalar = scalar.replace(&format!("\\{filler}"), "").replace(filler, "");
    }
}

/// The filler that the character at a byte offset needs, if the ports disagree on it.
fn insertion_for(text: &str, at: usize) -> Option<Insertion> {
    let (before, rest) = text.split_at_checked(at)?;
    let mut characters = rest.chars();
    let character = characters.next()?;
    let after = characters.as_str();
    match character {
        // In double quotes, only Go takes `\'` for a quote.
        '\\' if after.starts_with('\'') && starts_escape(before) => Some(Insertion { at: at + 1, escaped: true }),
        // Only Go takes the colon of `[host:]` as text.
        ':' if after.starts_with([',', '[', ']', '{', '}']) && ends_with_plain_text(before) => {
            Some(Insertion { at: at + 1, escaped: false })
        }
        // Go takes the comma of `[!tag, a]` for part of the tag, and Rust panics. The filler makes it an error.
        '!' if is_tag_before_comma(after) => Some(Insertion { at: at + 1, escaped: false }),
        // Rust takes a byte-order mark at the start of a line for indentation, and Go for text.
        BYTE_ORDER_MARK if !before.ends_with('\\') => Some(Insertion { at, escaped: false }),
        _ => None,
    }
}

/// Whether a backslash after this text would start an escape, rather than end one.
fn starts_escape(before: &str) -> bool {
    before.bytes().rev().take_while(|byte| *byte == b'\\').count().is_multiple_of(2)
}

/// Whether a colon after this text would continue an unquoted scalar, rather than follow a key such as `"a"` or `*a`.
fn ends_with_plain_text(before: &str) -> bool {
    let before_name = before.trim_end_matches(|each: char| each.is_ascii_alphanumeric() || "_-".contains(each));
    let is_anchor = before_name.len() < before.len() && before_name.ends_with(['*', '&']);
    !is_anchor && !before.ends_with(|last: char| last.is_ascii_whitespace() || "\"'[]{},".contains(last))
}

/// Whether the text after a `!` is the rest of a tag, followed at once by a comma.
fn is_tag_before_comma(after: &str) -> bool {
    let is_in_tag = |each: char| each.is_ascii_alphanumeric() || "_-;/?:@&=+$.%~*'()".contains(each);
    match after.strip_prefix('<') {
        Some(verbatim) => {
            verbatim.trim_start_matches(|each| is_in_tag(each) || "!,[]".contains(each)).starts_with(">,")
        }
        None => after.trim_start_matches(is_in_tag).starts_with(','),
    }
}

/// One of the code points that Unicode reserves for a program's own use, which the text has neither plain nor escaped.
fn unused_noncharacter(text: &str) -> Option<char> {
    let lower_case = text.to_ascii_lowercase();
    ('\u{fdd0}'..='\u{fdef}').find(|candidate| {
        let code = u32::from(*candidate);
        let spellings = [candidate.to_string(), format!("\\u{code:04x}"), format!("\\u{code:08x}")];
        !spellings.iter().any(|spelling| lower_case.contains(spelling))
    })
}
