//! The formats of a profile's file, and which of them a name asks for.

use std::io;
use std::path::Path;

use crate::model::Profile;
use crate::view::View;
use crate::{flamegraph, folded, pprof, top, viewer};

/// What is written.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    /// What the flame graph and the viewer call it.
    pub title: &'a str,
    /// The profile.
    pub profile: &'a Profile,
    /// What it is compared with, for a difference.
    pub base: Option<&'a Profile>,
}

/// A format in which a profile can be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// A table of functions, for a terminal.
    Top,
    /// The viewer: one page with a flame graph, a table and a timeline.
    Html,
    /// An SVG document with zoom and search.
    Flamegraph,
    /// Gzipped protobuf, for `go tool pprof` and others.
    Pprof,
    /// Text with one stack on each line.
    Folded,
}

impl Format {
    /// The values of `--format`.
    pub const NAMES: [&str; 5] = ["top", "html", "flamegraph", "pprof", "folded"];
    /// The help of `--format`.
    pub const HELP: &str = "The format [default: top without -o; else by the file's name: .html; .svg or no ending; \
        .pprof, .prof, .pb or .gz; .folded, .collapsed or .txt]";

    /// The format that one of [`Format::NAMES`], or a file's extension, stands for.
    pub(crate) fn named(word: &str) -> Option<Self> {
        match word {
            "top" => Some(Self::Top),
            "html" | "htm" => Some(Self::Html),
            "flamegraph" | "svg" => Some(Self::Flamegraph),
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
        let promises_another = inner == "json" || Self::named(&inner).is_some_and(|format| format != Self::Pprof);
        if promises_another { None } else { Some(Self::Pprof) }
    }

    /// The bytes of a file in this format.
    pub(crate) fn encode(self, Subject { title, profile, base }: Subject<'_>) -> io::Result<Vec<u8>> {
        let view = || View::new(profile, base);
        match (self, base) {
            (Self::Top, _) => Ok(top::write(&view()).into()),
            (Self::Html, _) => Ok(viewer::write(&view(), title)?.into()),
            (Self::Flamegraph, _) => Ok(flamegraph::write(&view(), title).into()),
            (Self::Folded, None) => Ok(folded::write(profile).into()),
            (Self::Folded, Some(base)) => Ok(folded::write_difference(base, profile).into()),
            (Self::Pprof, None) => pprof::write(profile),
            (Self::Pprof, Some(_)) => Err(io::Error::new(
                io::ErrorKind::InvalidInput,
                "a difference is not written as pprof; write the two profiles, and give one to `go tool pprof -diff_base`",
            )),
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
            (Some(Format::Flamegraph), "x.svg x - /dev/stdout a.b/x"),
            (Some(Format::Html), "x.HTML x.htm"),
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
