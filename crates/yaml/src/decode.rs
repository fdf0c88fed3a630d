//! A file's bytes to text.

use crate::{Error, MAX_BYTES, count_line_feeds};

/// Decodes UTF-8, or the encoding that a byte-order mark names, since PowerShell writes UTF-16. The mark is dropped.
///
/// It fails on malformed text, and on a NUL, which is what UTF-16 without a mark looks like.
pub fn decode(bytes: Vec<u8>) -> Result<String, Error> {
    if bytes.len() > MAX_BYTES {
        return Err(Error::at(1, format!("the file is larger than {} MiB", MAX_BYTES >> 20)));
    }
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed {
        let cause = format!("this is not {}; save the file as UTF-8", encoding.name());
        return Err(Error::at(first_line_with(&text, char::REPLACEMENT_CHARACTER), cause));
    }
    if text.contains('\0') {
        let cause = "a NUL character; if this is a text file, save it as UTF-8";
        return Err(Error::at(first_line_with(&text, '\0'), cause));
    }
    Ok(text.into_owned())
}

fn first_line_with(text: &str, character: char) -> usize {
    let before = text.split(character).next().unwrap_or_default();
    1 + count_line_feeds(before)
}
