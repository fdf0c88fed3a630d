//! Where a profile is written, and in which format.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{Error, ErrorKind, Result, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::Profile;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Flamegraph,
    Pprof,
    Folded,
}

/// What follows the last dot of a file's name, in lower case.
fn ending(path: &Path) -> Option<String> {
    Some(path.extension()?.to_string_lossy().to_lowercase())
}

impl Format {
    pub const NAMES: [&str; 3] = ["flamegraph", "pprof", "folded"];
    /// The help of `--format`.
    pub const HELP: &str = "The file's format [default: by its name: .svg, .html or no ending; \
        .pprof, .prof, .pb or .gz; .folded, .collapsed or .txt]";

    /// The format that a name or a file's ending stands for.
    fn of(word: &str) -> Option<Self> {
        match word {
            "flamegraph" | "svg" | "html" | "htm" => Some(Self::Flamegraph),
            "pprof" | "prof" | "pb" => Some(Self::Pprof),
            "folded" | "collapsed" | "txt" => Some(Self::Folded),
            _ => None,
        }
    }

    /// The format that a file's name promises. `None` if it promises one that is not written.
    fn of_file(path: &Path) -> Option<Self> {
        match ending(path).as_deref() {
            None => Some(Self::Flamegraph),
            // Only pprof is compressed, so `x.svg.gz` would not hold what it says.
            Some("gz") => {
                let inner = ending(&path.with_extension("")).unwrap_or_default();
                let is_other = inner == "json" || Self::of(&inner).is_some_and(|format| format != Self::Pprof);
                (!is_other).then_some(Self::Pprof)
            }
            Some(ending) => Self::of(ending),
        }
    }
}

/// A place that is ready to take a profile. An earlier file there stays whole until the new one is.
pub struct Output {
    /// As the user gave it.
    pub path: PathBuf,
    format: Format,
    destination: Destination,
}

enum Destination {
    StandardOutput,
    /// A pipe, a device or an inherited descriptor, which cannot be replaced.
    Stream(File),
    /// It is written under another name in its folder, and then renamed.
    File {
        path: PathBuf,
        earlier: Option<Metadata>,
    },
}

impl Output {
    /// Checks the name and the right to write, so that a slip is found before any time is spent. `-` is standard output.
    pub fn open(path: &Path, format: Option<&str>) -> Result<Self> {
        let Some(format) = format.map_or_else(|| Format::of_file(path), Format::of) else {
            let message = format!(
                "{}: no format is written under such a name; end it in .svg, .pprof or .folded, or choose with --format",
                path.display()
            );
            return Err(Error::new(ErrorKind::InvalidInput, message));
        };
        let destination = Destination::open(path).map_err(|error| failed("opening", path, &error))?;
        Ok(Self { path: path.into(), format, destination })
    }

    pub fn write(self, profile: &Profile, title: &str) -> Result<()> {
        let bytes = profile.write(self.format, title)?;
        self.destination.write(&bytes).map_err(|error| failed("writing", &self.path, &error))
    }
}

fn failed(action: &str, path: &Path, error: &Error) -> Error {
    Error::new(error.kind(), format!("{action} {}: {error}", path.display()))
}

/// A new file in the same folder, which is removed when it is dropped.
fn file_beside(path: &Path) -> Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(path);
    // The umask applies, as to any new file.
    tempfile::Builder::new().prefix(".binnacle-").permissions(Permissions::from_mode(0o666)).tempfile_in(folder)
}

impl Destination {
    fn open(path: &Path) -> Result<Self> {
        if path == "-" {
            return Ok(Self::StandardOutput);
        }
        // A rename would ignore a file's permissions, and the kernel's rules on following others' links.
        let file = match File::options().append(true).open(path) {
            Ok(file) => file,
            Err(error) if error.kind() == ErrorKind::NotFound && path.is_symlink() => {
                return Err(Error::other("it is a link to a file that does not exist"));
            }
            Err(error)
                if error.kind() == ErrorKind::NotFound && !path.as_os_str().as_encoded_bytes().ends_with(b"/") =>
            {
                return Self::file(std::path::absolute(path)?, None);
            }
            Err(error) => return Err(error),
        };
        let opened = file.metadata()?;
        let is_descriptor =
            ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"].iter().any(|name| path.starts_with(name));
        if is_descriptor || !opened.is_file() {
            return Ok(Self::Stream(file));
        }
        // A link stays, and the file that it leads to is replaced.
        let target = fs::canonicalize(path)?;
        let found = fs::symlink_metadata(&target)?;
        if (found.dev(), found.ino()) != (opened.dev(), opened.ino()) {
            return Err(Error::other("it was replaced while it was being opened"));
        }
        Self::file(target, Some(opened))
    }

    fn file(path: PathBuf, earlier: Option<Metadata>) -> Result<Self> {
        // This one only shows that the folder takes a file. Were it kept, a kill would leave it behind.
        file_beside(&path)?;
        Ok(Self::File { path, earlier })
    }

    fn write(self, bytes: &[u8]) -> Result<()> {
        match self {
            Self::StandardOutput => {
                let mut out = std::io::stdout().lock();
                match out.write_all(bytes).and_then(|()| out.flush()) {
                    // A reader that has had enough, such as `head`, is no error.
                    Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
                    written => written,
                }
            }
            Self::Stream(mut file) => file.write_all(bytes),
            Self::File { path, earlier } => replace(&path, earlier.as_ref(), bytes),
        }
    }
}

fn replace(path: &Path, earlier: Option<&Metadata>, bytes: &[u8]) -> Result<()> {
    let mut new = file_beside(path)?;
    let file = new.as_file_mut();
    if let Some(earlier) = earlier {
        // Only root may give a file away, and some filesystems have no owners or modes. Neither is worth the profile.
        drop(fchown(&*file, Some(earlier.uid()), Some(earlier.gid())));
        drop(file.set_permissions(earlier.permissions()));
    }
    file.write_all(bytes)?;
    // Some filesystems report a full disk only here.
    file.sync_all()?;
    if let Err(refused) = new.persist(path) {
        // A file that is a mount point cannot be replaced, for one. The profile may be impossible to take again.
        let (_, kept) = refused.file.keep()?;
        return Err(Error::new(
            refused.error.kind(),
            format!("{}; the profile is in {}", refused.error, kept.display()),
        ));
    }
    Ok(())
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

    #[test]
    fn a_file_is_replaced_whole_through_its_link_and_keeps_its_mode() {
        let folder = tempfile::tempdir().unwrap();
        let [file, link, reader] = ["file", "link.json", "reader"].map(|name| folder.path().join(name));
        fs::write(&file, "earlier").unwrap();
        fs::set_permissions(&file, Permissions::from_mode(0o640)).unwrap();
        fs::hard_link(&file, &reader).unwrap();
        std::os::unix::fs::symlink("file", &link).unwrap();

        let output = Output::open(&link, Some("flamegraph")).unwrap();
        assert_eq!(fs::read_to_string(&file).unwrap(), "earlier");
        output.write(&Profile::default(), "title").unwrap();
        assert!(link.is_symlink() && fs::read_to_string(&file).unwrap().starts_with("<svg"));
        assert_eq!(fs::metadata(&file).unwrap().mode() & 0o777, 0o640);
        assert_eq!(fs::read_to_string(&reader).unwrap(), "earlier", "the earlier file was written over");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 3);
    }
}
