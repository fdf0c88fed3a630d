//! Text to parser events.
//!
//! kubectl and the Collector read YAML with Go's port of libyaml, and this module with Rust's.

mod explain;
mod filler;
mod source;

use std::io::BufReader;
use std::ops::Range;

use libyaml_safer::{Encoding, EventData, Parser, ScalarStyle};

pub(crate) use self::explain::SECOND_DOCUMENT;
use self::explain::explain;
use self::source::Source;
use crate::{Dialect, Error};

/// Passes each event of `text` to `visit`, with its bytes in `text`. Stops at the first error of the parser or of `visit`.
pub(crate) fn for_each_event(
    text: &str,
    dialect: Dialect,
    mut visit: impl FnMut(EventData, Range<usize>) -> Result<(), String>,
) -> Result<(), Error> {
    let source = Source::new(text, dialect)?;
    let mut parser = Parser::new();
    parser.set_encoding(Encoding::Utf8);
    // The parser expands all that it is offered to four bytes a character, so it is offered a little at a time.
    parser.set_input(BufReader::new(source.text.as_bytes()));
    for event in parser {
        let mut event = event.map_err(|error| explain(&error, &source))?;
        // A scalar must not show what was added to the text for the parser's sake.
        if let EventData::Scalar { value, style, .. } = &mut event.data {
            let is_block = matches!(style, ScalarStyle::Literal | ScalarStyle::Folded);
            let is_last = event.end_mark.index == source.text.len() as u64;
            if is_block && is_last && source.has_added_line_feed && value.ends_with('\n') {
                value.pop();
            }
            if let Some(filler) = source.filler {
                filler::remove(value, filler);
            }
        }
        let (start, end) = (event.start_mark.index, event.end_mark.index);
        let span = source.original_offset(start)..source.original_offset(end);
        visit(event.data, span).map_err(|cause| Error::at(source.line_at(start), cause))?;
    }
    Ok(())
}
