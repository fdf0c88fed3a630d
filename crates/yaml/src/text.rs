//! Lines, blank space and comments in the text of a document. An offset past the text's end counts as its end.

/// The characters that end a line in YAML.
pub(crate) const LINE_BREAKS: [char; 5] = ['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}'];

/// The text from an offset on.
pub(crate) fn from(text: &str, offset: usize) -> &str {
    text.get(offset..).unwrap_or_default()
}

/// What stands before an offset on its line.
pub(crate) fn line_before(text: &str, offset: usize) -> &str {
    text.get(..offset).unwrap_or(text).rsplit(LINE_BREAKS).next().unwrap_or_default()
}

/// Where the line of an offset starts.
pub(crate) fn line_start(text: &str, offset: usize) -> usize {
    offset - line_before(text, offset).len()
}

/// What stands from an offset to the end of its line, without the line break.
pub(crate) fn line_after(text: &str, offset: usize) -> &str {
    from(text, offset).split(LINE_BREAKS).next().unwrap_or_default()
}

/// Where the line after that of an offset starts.
pub(crate) fn next_line(text: &str, offset: usize) -> usize {
    let line_end = offset + line_after(text, offset).len();
    let rest = from(text, line_end);
    line_end + if rest.starts_with("\r\n") { 2 } else { rest.chars().next().map_or(0, char::len_utf8) }
}

/// The start of the next line, unless the offset is at the start of a line, as the end of a block scalar is.
pub(crate) fn end_of_line(text: &str, offset: usize) -> usize {
    if line_before(text, offset).is_empty() { offset } else { next_line(text, offset) }
}

/// How many spaces a line starts with.
pub(crate) fn indentation(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

/// The first offset from this one on that is neither blank nor in a comment. It must not start inside a scalar.
pub(crate) fn next_token(text: &str, mut offset: usize) -> usize {
    loop {
        let rest = from(text, offset);
        let token = rest.trim_start_matches(|each| each == ' ' || each == '\t' || LINE_BREAKS.contains(&each));
        offset += rest.len() - token.len();
        if !token.starts_with('#') {
            return offset;
        }
        offset = next_line(text, offset);
    }
}

/// The offset after the colon that follows a key. The key of `{a}` has none.
pub(crate) fn after_colon(text: &str, key_end: usize) -> Option<usize> {
    let token = next_token(text, key_end);
    from(text, token).starts_with(':').then_some(token + 1)
}

/// The comments in a text that holds no scalar, each from its `#` to the end of its line.
pub(crate) fn comments(gap: &str) -> impl Iterator<Item = &str> {
    gap.split(LINE_BREAKS).filter_map(|line| Some(&line[line.find('#')?..]))
}
