//! The formats of a profile's file, and which of them a name asks for.

use std::io;
use std::path::Path;

use crate::model::Profile;
use crate::{flamegraph, folded, pprof};

/// A format in which a profile can be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// An SVG document with zoom and search.
    Flamegraph,
    /// Gzipped protobuf, for `go tool pprof` and others.
    Pprof,
    /// Text with one stack on each line.
    Folded,
}

impl Format {
    /// The values of `--format`.
    pub const NAMES: [&str; 3] = ["flamegraph", "pprof", "folded"];
    /// The help of `--format`.
    pub const HELP: &str = "The file's format [default: by its name: .svg, .html or no ending; \
        .pprof, .prof, .pb or .gz; .folded, .collapsed or .txt]";

    /// The format that one of [`Format::NAMES`], or a file's extension, stands for.
    pub(crate) fn named(word: &str) -> Option<Self> {
        match word {
            "flamegraph" | "svg" | "html" | "htm" => Some(Self::Flamegraph),
            "pprof" | "prof" | "pb" => Some(Self::Pprof),
            "folded" | "collapsed" | "txt" => Some(Self::Folded),
            _ => None,
        }
    }

    /// The format that a file's name promises. `None` if it promises one that is not written.
    pub(crate) fn of_file(path: &Path) -> Option<Self> {
        match extension(path).as_deref() {
            None => Some(Self::Flamegraph),
            Some("gz") => Self::of_gzipped_file(&path.with_extension("")),
            Some(extension) => Self::named(extension),
        }
    }

    /// The format of a `.gz` file, given the rest of its name. Only pprof is compressed, so `x.svg.gz` has none.
    fn of_gzipped_file(stem: &Path) -> Option<Self> {
        let inner = extension(stem).unwrap_or_default();
        let promises_another = inner == "json" || matches!(Self::named(&inner), Some(Self::Flamegraph | Self::Folded));
        if promises_another { None } else { Some(Self::Pprof) }
    }

    /// The bytes of a file in this format. Only a flame graph shows the title.
    pub(crate) fn encode(self, profile: &Profile, title: &str) -> io::Result<Vec<u8>> {
        match self {
            Self::Flamegraph => Ok(flamegraph::write(profile, title).into()),
            Self::Folded => Ok(folded::write(profile).into()),
            Self::Pprof => pprof::write(profile),
        }
    }
}

/// What follows the last dot of a file's name, in lower case.
fn extension(path: &Path) -> Option<String> {
    Some(path.extension()?.to_string_lossy().to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_gives_the_format_that_it_promises_or_none() {
        for (format, names) in [
            (Some(Format::Flamegraph), "x.svg x.HTML x - /dev/stdout a.b/x"),
            (Some(Format::Pprof), "x.pprof x.prof x.pb x.pb.gz x.gz web.1.gz"),
            (Some(Format::Folded), "x.folded x.collapsed x.txt"),
            (None, "x.json x.png x.jfr x.data x.svg.gz x.folded.gz x.json.gz"),
        ] {
            for name in names.split(' ') {
                assert_eq!(Format::of_file(name.as_ref()), format, "{name}");
            }
        }
    }
}
