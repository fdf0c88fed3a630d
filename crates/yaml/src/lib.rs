//! YAML and JSON text to and from [`serde_json::Value`].
//!
//! The same text means different things to kubectl and to the OpenTelemetry Collector (`on`, `<<`, repeated keys), and
//! no serde front end matches either exactly. So this crate takes parser events from a library and gives them meaning
//! itself, by [`Dialect`].
//!
//! A file is read in steps: [`decode()`] turns its bytes into text, [`parts`] splits that, and each [`Part`] is read to
//! a [`Document`]. That has the value, and an outline by which it can [edit](Document::edit) its own text. [`documents`]
//! does all of it for a small file, and [`parse`] reads YAML that is held in a string field.

mod alias;
mod decode;
mod document;
mod edit;
mod go;
mod json;
mod key_order;
mod list;
mod outline;
mod part;
mod read;
mod scalar;
mod stream;
mod syntax;
mod text;
mod write;

pub use alias::AliasBudget;
pub use decode::decode;
pub use document::Document;
pub use key_order::sort_naturally;
pub use list::List;
pub use part::Part;
pub use read::{parse, parse_untrusted};
pub use stream::{documents, parts};
pub use write::{Style, is_unprintable, write};

/// The largest file that is read.
pub const MAX_BYTES: usize = 128 << 20;
/// The deepest nesting that is read, aliases expanded.
pub const MAX_DEPTH: usize = 120;

const BYTE_ORDER_MARK: char = '\u{feff}';

/// Whose reading of YAML to follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// YAML 1.1 booleans; of two values for one key the later wins, merged or not.
    Kubectl,
    /// Only `true` and `false` are booleans; a mapping's own key wins over a merged one.
    Collector,
}

/// Text that cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct Error {
    /// The line of the mistake, counted from 1.
    pub line: usize,
    /// What is wrong, and often how to fix it.
    pub cause: String,
}

impl Error {
    fn at(line: usize, cause: impl Into<String>) -> Self {
        Self { line, cause: cause.into() }
    }
}

/// The cause of an error for nesting beyond [`MAX_DEPTH`].
fn too_deep() -> String {
    format!("nested more than {MAX_DEPTH} levels deep")
}

fn count_line_feeds(text: &str) -> usize {
    text.bytes().filter(|byte| *byte == b'\n').count()
}
