//! YAML and JSON text to and from [`serde_json::Value`].
//!
//! The same text means different things to kubectl and to the OpenTelemetry Collector (`on`, `<<`, repeated keys), and
//! no serde front end matches either exactly. So this crate takes parser events from a library and gives them meaning
//! itself, by [`Dialect`].

mod go;
mod lines;
mod read;
mod scalar;
mod stream;
mod syntax;
mod write;

pub use go::sort_naturally;
pub use read::{parse, parse_modest};
pub use stream::{Document, decode, documents};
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
    /// Counted from 1.
    pub line: usize,
    pub cause: String,
}

impl Error {
    fn at(line: usize, cause: impl Into<String>) -> Self {
        Self { line, cause: cause.into() }
    }
}
