//! Writes bytes to the path that a user named, without harm to an earlier file there if the write fails.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{Error, ErrorKind, Result, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// The paths that stand for an inherited descriptor, which may well lead to a regular file.
const DESCRIPTOR_PATHS: [&str; 4] = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"];

/// A place that has been found to be writable.
pub enum Destination {
    StandardOutput,
    /// A pipe, a device or an inherited descriptor, which cannot be replaced.
    Stream(File),
    /// A regular file. It is written under another name in its folder, and then renamed.
    File {
        path: PathBuf,
        /// The file that is there already, whose owner and mode the new one gets.
        earlier: Option<Metadata>,
    },
}

impl Destination {
    /// Checks that a path can be written, and changes nothing there. `-` is standard output.
    pub fn open(path: &Path) -> Result<Self> {
        if path == "-" {
            return Ok(Self::StandardOutput);
        }
        // A rename alone would ignore a file's permissions, and the kernel's rules on following others' links.
        match File::options().append(true).open(path) {
            Ok(file) => Self::existing(path, file),
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
            Err(_) if path.is_symlink() => Err(Error::other("it is a link to a file that does not exist")),
            Err(error) if names_a_folder(path) => Err(error),
            Err(_) => Self::regular_file(std::path::absolute(path)?, None),
        }
    }

    fn existing(path: &Path, file: File) -> Result<Self> {
        let opened = file.metadata()?;
        let is_descriptor = DESCRIPTOR_PATHS.iter().any(|prefix| path.starts_with(prefix));
        if is_descriptor || !opened.is_file() {
            return Ok(Self::Stream(file));
        }
        // A link stays, and the file that it leads to is replaced.
        let target = fs::canonicalize(path)?;
        let found = fs::symlink_metadata(&target)?;
        let is_same_file = found.dev() == opened.dev() && found.ino() == opened.ino();
        if !is_same_file {
            return Err(Error::other("it was replaced while it was being opened"));
        }
        Self::regular_file(target, Some(opened))
    }

    fn regular_file(path: PathBuf, earlier: Option<Metadata>) -> Result<Self> {
        // This file only shows that the folder takes one. Were it kept, a kill would leave it behind.
        drop(temporary_file_beside(&path)?);
        Ok(Self::File { path, earlier })
    }

    /// Writes all of the content.
    pub fn write(self, bytes: &[u8]) -> Result<()> {
        match self {
            Self::StandardOutput => print(bytes),
            Self::Stream(mut file) => file.write_all(bytes),
            Self::File { path, earlier } => replace(&path, earlier.as_ref(), bytes),
        }
    }
}

fn names_a_folder(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().ends_with(b"/")
}

/// A new file in the same folder, which is removed when it is dropped.
fn temporary_file_beside(path: &Path) -> Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(path);
    // The umask applies, as to any new file.
    tempfile::Builder::new().prefix(".binnacle-").permissions(Permissions::from_mode(0o666)).tempfile_in(folder)
}

fn print(bytes: &[u8]) -> Result<()> {
    let mut out = std::io::stdout().lock();
    match out.write_all(bytes).and_then(|()| out.flush()) {
        // A reader that has had enough, such as `head`, is no error.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

fn replace(path: &Path, earlier: Option<&Metadata>, bytes: &[u8]) -> Result<()> {
    let mut temporary = temporary_file_beside(path)?;
    let file = temporary.as_file_mut();
    if let Some(earlier) = earlier {
        // Only root may give a file away, and some filesystems have no owners or modes. Neither is worth the profile.
        drop(fchown(&*file, Some(earlier.uid()), Some(earlier.gid())));
        drop(file.set_permissions(earlier.permissions()));
    }
    file.write_all(bytes)?;
    // Some filesystems report a full disk only here.
    file.sync_all()?;

    let Err(failure) = temporary.persist(path) else { return Ok(()) };
    // A file that is a mount point cannot be replaced, for one. The profile may be impossible to take again.
    let (_, kept) = failure.file.keep()?;
    Err(Error::new(failure.error.kind(), format!("{}; the profile is in {}", failure.error, kept.display())))
}
