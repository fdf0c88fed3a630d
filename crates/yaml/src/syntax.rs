//! Text to parser events, with their lines.
//!
//! kubectl and the Collector read YAML with Go's port of libyaml, and this module with Rust's. The Go port was made
//! from an older libyaml, so the two disagree on a few characters, which [`neutralize`] lists.

use std::io::BufReader;

use libyaml_safer::{Encoding, EventData, Parser, ScalarStyle};

use crate::{BYTE_ORDER_MARK, Dialect, Error};

/// kubectl drops what follows a document's end without a word, which is never what its author meant.
pub(crate) const SECOND_DOCUMENT: &str =
    "the document has ended before this; check the indentation, or put a line with only --- above";

/// Passes each event of `text` to `take`, with the line on which it starts. Stops at the first error of either.
pub(crate) fn events(
    text: &str,
    dialect: Dialect,
    mut take: impl FnMut(EventData, usize) -> Result<(), String>,
) -> Result<(), Error> {
    let source = Source::new(text, dialect)?;
    let mut parser = Parser::new();
    parser.set_encoding(Encoding::Utf8);
    // The parser expands all that it is offered to four bytes a character, so it is offered a little at a time.
    parser.set_input(BufReader::new(source.text.as_bytes()));
    for event in parser {
        let mut event = event.map_err(|error| source.explain(&error))?;
        if let EventData::Scalar { value, style, .. } = &mut event.data {
            let is_block = matches!(style, ScalarStyle::Literal | ScalarStyle::Folded);
            let is_last = event.end_mark.index == source.text.len() as u64;
            if is_block && is_last && source.last_line_is_open && value.ends_with('\n') {
                value.pop();
            }
            source.remove_filler(value);
        }
        let line = source.line_at(event.start_mark.index);
        take(event.data, line).map_err(|cause| Error::at(line, cause))?;
    }
    Ok(())
}

/// A document as the parser gets it.
struct Source {
    /// It always ends with a line feed, without which the parser may panic.
    text: String,
    /// Whether that line feed was added to a line of text, and is no part of a block scalar.
    last_line_is_open: bool,
    /// The character that [`neutralize`] inserted, if it did.
    filler: Option<char>,
    /// Where each line feed is. The parser also counts lines at breaks that editors do not show, such as U+2028.
    line_feeds: Vec<usize>,
}

impl Source {
    fn new(text: &str, dialect: Dialect) -> Result<Self, Error> {
        // YAML lets each document start with a byte-order mark.
        let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
        let mut text = match dialect {
            // kubectl cuts a file into lines, which drops one CR, and ends each with a line feed.
            Dialect::Kubectl => text.replace("\r\n", "\n"),
            Dialect::Collector => text.to_owned(),
        };
        let last_line = text.rsplit(['\n', '\r']).next().unwrap_or_default();
        let last_line_is_open = dialect == Dialect::Collector && !last_line.trim_start_matches(' ').is_empty();
        if !text.ends_with('\n') {
            text.push('\n');
        }
        let filler = neutralize(&mut text)?;
        let line_feeds = text.match_indices('\n').map(|(at, _)| at).collect();
        Ok(Self { text, last_line_is_open, filler, line_feeds })
    }

    fn remove_filler(&self, scalar: &mut String) {
        if let Some(filler) = self.filler.filter(|filler| scalar.contains(*filler)) {
            *scalar = scalar.replace(&format!("\\{filler}"), "").replace(filler, "");
        }
    }

    /// The line of a byte, counted from 1. The end of the text is on the last line.
    fn line_at(&self, index: u64) -> usize {
        (1 + self.line_feeds.partition_point(|at| (*at as u64) < index)).min(self.line_feeds.len())
    }

    fn explain(&self, error: &libyaml_safer::Error) -> Error {
        let Some(mark) = error.problem_mark() else {
            // Only a forbidden character is reported without a place.
            let is_allowed = |character| matches!(character, '\t' | '\n' | '\r' | '\u{85}');
            let is_forbidden = |each: char| each.is_control() && !is_allowed(each) || "\u{fffe}\u{ffff}".contains(each);
            let (at, character) = self.text.char_indices().find(|(_, each)| is_forbidden(*each)).unwrap_or_default();
            let code = u32::from(character);
            let cause =
                format!("YAML does not allow the character U+{code:04X}; in double quotes, write \\u{code:04x}");
            return Error::at(self.line_at(at as u64), cause);
        };
        let (line, problem) = (self.line_at(mark.index), error.problem());
        if problem == "did not find expected <document start>" {
            return Error::at(line, SECOND_DOCUMENT);
        }
        if problem == "found character that cannot start any token" {
            let rest = self.text.get(mark.index as usize..).unwrap_or_default();
            let cause = match rest.chars().next().unwrap_or_default() {
                '\t' => "a tab cannot indent; use spaces".into(),
                _ if rest.starts_with("```") => "``` is Markdown, not YAML; remove this line".into(),
                other => format!("a value that starts with {other} needs quotes"),
            };
            return Error::at(line, cause);
        }
        let Some((context, start)) = error.context().zip(error.context_mark()) else { return Error::at(line, problem) };
        let start = self.line_at(start.index);
        if start == line {
            Error::at(line, format!("{problem} {context}"))
        } else if matches!(problem, "could not find expected ':'" | "found unexpected end of stream") {
            // These come to light only after the line that has the slip.
            Error::at(start, format!("{problem} {context}"))
        } else {
            Error::at(line, format!("{problem} {context} that starts {} lines above", line - start))
        }
    }
}

/// Inserts a filler character wherever the two ports would disagree, and returns it if there is such a place.
///
/// It need not know whether a place is inside a scalar or a comment, where they agree, since the filler is removed from
/// every scalar again.
fn neutralize(text: &mut String) -> Result<Option<char>, Error> {
    /// Where the filler goes, and whether a backslash goes before it.
    struct Insertion {
        at: usize,
        escaped: bool,
    }
    let mut insertions = Vec::new();
    for (at, found) in text.match_indices(['\\', ':', '!', BYTE_ORDER_MARK]) {
        let (before, after) = (&text[..at], &text[at + found.len()..]);
        match found {
            // In double quotes, only Go takes `\'` for a quote.
            "\\" if after.starts_with('\'') && starts_escape(before) => {
                insertions.push(Insertion { at: at + 1, escaped: true })
            }
            // Only Go takes the colon of `[host:]` as text.
            ":" if after.starts_with([',', '[', ']', '{', '}']) && ends_with_plain_text(before) => {
                insertions.push(Insertion { at: at + 1, escaped: false })
            }
            // Go takes the comma of `[!tag, a]` for part of the tag, and Rust panics. The filler makes it an error.
            "!" if is_tag_before_comma(after) => insertions.push(Insertion { at: at + 1, escaped: false }),
            // Rust takes a byte-order mark at the start of a line for indentation, and Go for text.
            "\u{feff}" if !before.ends_with('\\') => insertions.push(Insertion { at, escaped: false }),
            _ => {}
        }
    }
    if insertions.is_empty() {
        return Ok(None);
    }
    let filler = unused_noncharacter(text).ok_or_else(|| Error::at(1, "the text is full of Unicode noncharacters"))?;
    let mut filled = String::with_capacity(text.len() + 4 * insertions.len());
    let mut copied = 0;
    for Insertion { at, escaped } in insertions {
        filled.push_str(&text[copied..at]);
        if escaped {
            filled.push('\\');
        }
        filled.push(filler);
        copied = at;
    }
    *text = filled + &text[copied..];
    Ok(Some(filler))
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
