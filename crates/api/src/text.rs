//! Text for people to read. All that both binaries print or log passes through here.
//!
//! Names, annotations and error messages come from whoever may write to a cluster or run a process. Printed as they
//! are, they could clear the screen, reverse a line, or add a row to a table. So output is built from whole lines, and
//! what a terminal would act on is escaped in each. The escapes are JSON's, so JSON keeps its meaning.

use std::borrow::Cow;
use std::fmt::Display;
use std::io;

use binnacle_yaml::is_unprintable;
use serde::Serialize;

/// Escapes control characters, line breaks among them, and bidirectional overrides, as in `\n` and `\u001b`.
pub fn escape(line: &str) -> Cow<'_, str> {
    if !line.contains(is_unprintable) {
        return line.into();
    }
    let mut escaped = String::with_capacity(line.len());
    for character in line.chars() {
        match character {
            '\n' => escaped.push_str("\\n"),
            '\r' => escaped.push_str("\\r"),
            '\t' => escaped.push_str("\\t"),
            _ if is_unprintable(character) => escaped.push_str(&format!("\\u{:04x}", u32::from(character))),
            _ => escaped.push(character),
        }
    }
    escaped.into()
}

/// Output that is safe to show on a terminal.
#[derive(Debug, Default)]
pub struct Text(String);

impl Text {
    /// Makes one line, escaped and ended.
    pub fn line(line: impl Display) -> Self {
        let mut text = Self::default();
        text.push(line);
        text
    }

    /// Writes a value as indented JSON.
    pub fn json(value: &impl Serialize) -> serde_json::Result<Self> {
        Ok(serde_json::to_string_pretty(value)?.lines().collect())
    }

    /// Text that an escape would corrupt, and that needs none: YAML from `binnacle_yaml::write`, which has its own, a
    /// document of the input that is passed on, or a script that the program made.
    pub fn verbatim(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    /// Adds one line, escaped and ended.
    pub fn push(&mut self, line: impl Display) {
        self.0.push_str(&escape(&line.to_string()));
        self.0.push('\n');
    }

    /// Adds text that is safe already.
    pub fn append(&mut self, more: &Self) {
        self.0.push_str(&more.0);
    }

    /// The bytes to write out.
    pub fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }
}

/// A `'static` string is a literal of ours, so it needs no escaping.
impl From<&'static str> for Text {
    fn from(words: &'static str) -> Self {
        Self::verbatim(words)
    }
}

impl<Line: Display> FromIterator<Line> for Text {
    fn from_iter<Lines: IntoIterator<Item = Line>>(lines: Lines) -> Self {
        let mut text = Self::default();
        lines.into_iter().for_each(|line| text.push(line));
        text
    }
}

/// A log's writer, which keeps each entry to one escaped line. Each write must be a whole entry, as `tracing`'s are.
pub struct LogWriter<W>(pub W);

impl<W: io::Write> io::Write for LogWriter<W> {
    fn write(&mut self, entry: &[u8]) -> io::Result<usize> {
        let line = String::from_utf8_lossy(entry.strip_suffix(b"\n").unwrap_or(entry));
        self.0.write_all(Text::line(line).as_bytes())?;
        Ok(entry.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use serde_json::{Value, json};

    use super::*;

    const FORGED: &str = "é\u{1b}[2J\r\n\t\u{7f}\u{9b}\u{202e}\u{2066}\u{2028}日";
    const ESCAPED: &str = r"é\u001b[2J\r\n\t\u007f\u009b\u202e\u2066\u2028日";

    #[test]
    fn a_line_stays_one_line() {
        assert_eq!(Text::line(FORGED).0, format!("{ESCAPED}\n"));
        let mut log = LogWriter(Vec::new());
        log.write_all(format!("{FORGED}\n").as_bytes()).unwrap();
        assert_eq!(log.0, format!("{ESCAPED}\n").as_bytes());
    }

    #[test]
    fn json_keeps_its_meaning() {
        let value = json!({FORGED: [FORGED, "\\\u{9b}"]});
        let Text(text) = Text::json(&value).unwrap();
        assert!(!text.replace('\n', "").contains(is_unprintable), "{text}");
        assert_eq!(serde_json::from_str::<Value>(&text).unwrap(), value);
    }
}
