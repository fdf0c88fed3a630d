//! The file that a user asks for: a destination and a format.

use std::io::{Error, ErrorKind, Result};
use std::path::{Path, PathBuf};

use crate::destination::Destination;
use crate::format::{Format, Subject};

/// A place that is ready to take a profile. An earlier file there stays whole until the new one is.
pub struct Output {
    /// The path as the user gave it.
    path: PathBuf,
    format: Format,
    destination: Destination,
}

impl Output {
    /// Checks the name and the right to write, so that a mistake is found before any time is spent on sampling.
    ///
    /// The path `-` is standard output. `format` is one of [`Format::NAMES`]; without it, the file's name decides.
    /// With neither, a table goes to standard output.
    pub fn open(path: Option<&Path>, format: Option<&str>) -> Result<Self> {
        let format = match (format, path) {
            (Some(name), _) => Format::named(name),
            (None, Some(path)) => Format::of_file(path),
            (None, None) => Some(Format::Top),
        };
        let path = path.unwrap_or("-".as_ref());
        let Some(format) = format else {
            let message = format!(
                "{}: no format is written under such a name; end it in .html, .svg, .pprof or .folded, or choose with --format",
                path.display()
            );
            return Err(Error::new(ErrorKind::InvalidInput, message));
        };
        let destination = Destination::open(path).map_err(|error| with_context("opening", path, &error))?;
        Ok(Self { path: path.into(), format, destination })
    }

    /// Whether it writes to standard output.
    pub fn is_standard_output(&self) -> bool {
        self.path == Path::new("-")
    }

    /// Writes a profile or a difference, and gives a line that says where it went and how good it is.
    pub fn write(self, subject: Subject<'_>) -> Result<String> {
        let place = if self.is_standard_output() { "standard output".into() } else { self.path.display().to_string() };
        let bytes = self.format.encode(subject)?;
        self.destination.write(&bytes).map_err(|error| with_context("writing", &self.path, &error))?;
        let base = subject.base.map_or(String::new(), |base| format!(". The base has {}", base.summary()));
        Ok(format!("{place}: {}{base}", subject.profile.summary()))
    }
}

fn with_context(action: &str, path: &Path, error: &Error) -> Error {
    Error::new(error.kind(), format!("{action} {}: {error}", path.display()))
}

#[cfg(test)]
mod tests {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::{MetadataExt, PermissionsExt};

    use super::*;

    #[test]
    fn a_file_is_replaced_whole_through_its_link_and_keeps_its_mode() {
        let folder = tempfile::tempdir().unwrap();
        let [file, link, reader] = ["file", "link.json", "reader"].map(|name| folder.path().join(name));
        fs::write(&file, "earlier").unwrap();
        fs::set_permissions(&file, Permissions::from_mode(0o640)).unwrap();
        fs::hard_link(&file, &reader).unwrap();
        std::os::unix::fs::symlink("file", &link).unwrap();

        let output = Output::open(Some(&link), Some("flamegraph")).unwrap();
        assert_eq!(fs::read_to_string(&file).unwrap(), "earlier");
        output.write(Subject { title: "title", profile: &crate::Profile::default(), base: None }).unwrap();
        assert!(link.is_symlink() && fs::read_to_string(&file).unwrap().starts_with("<svg"));
        assert_eq!(fs::metadata(&file).unwrap().mode() & 0o777, 0o640);
        assert_eq!(fs::read_to_string(&reader).unwrap(), "earlier", "the earlier file was written over");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 3);
    }
}
