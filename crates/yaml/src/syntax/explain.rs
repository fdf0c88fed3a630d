//! The parser's errors, in words that say what to change.

use super::source::Source;
use crate::Error;

/// kubectl silently drops what follows a document's end, which is never what its author meant.
pub const SECOND_DOCUMENT: &str =
    "the document has ended before this; check the indentation, or put a line with only --- above";

/// Rewords an error, and places it on the line that has the mistake.
pub fn explain(error: &libyaml_safer::Error, source: &Source<'_>) -> Error {
    // Only a forbidden character is reported without a place.
    let Some(mark) = error.problem_mark() else { return forbidden_character(source) };
    let line = source.line_at(mark.index);
    let problem = error.problem();
    if problem == "did not find expected <document start>" {
        return Error::at(line, SECOND_DOCUMENT);
    }
    if problem == "found character that cannot start any token" {
        return Error::at(line, bad_first_character(source.text.get(mark.index as usize..).unwrap_or_default()));
    }
    let (Some(context), Some(context_mark)) = (error.context(), error.context_mark()) else {
        return Error::at(line, problem);
    };
    let context_line = source.line_at(context_mark.index);
    let is_noticed_late = matches!(problem, "could not find expected ':'" | "found unexpected end of stream");
    if context_line == line || is_noticed_late {
        Error::at(context_line, format!("{problem} {context}"))
    } else {
        Error::at(line, format!("{problem} {context} that starts {} lines above", line - context_line))
    }
}

fn forbidden_character(source: &Source<'_>) -> Error {
    let (at, character) = source.text.char_indices().find(|(_, each)| is_forbidden(*each)).unwrap_or_default();
    let code = u32::from(character);
    let cause = format!("YAML does not allow the character U+{code:04X}; in double quotes, write \\u{code:04x}");
    Error::at(source.line_at(at as u64), cause)
}

fn is_forbidden(character: char) -> bool {
    match character {
        '\t' | '\n' | '\r' | '\u{85}' => false,
        '\u{fffe}' | '\u{ffff}' => true,
        _ => character.is_control(),
    }
}

/// Says why a token cannot start as `text` does.
fn bad_first_character(text: &str) -> String {
    match text.chars().next().unwrap_or_default() {
        '\t' => "a tab cannot indent; use spaces".into(),
        _ if text.starts_with("```") => "``` is Markdown, not YAML; remove this line".into(),
        other => format!("a value that starts with {other} needs quotes"),
    }
}
