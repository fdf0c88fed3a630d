//! The names of files in a patch's headers.

use std::path::{Path, PathBuf};

use binnacle_api::text::escape;

use crate::manifests::File;

/// Where a file is, as a patch must name it: with no link and no `..`, and from the working directory.
///
/// It is absolute only if the file is elsewhere. Standard input has no path.
pub fn path_in_patch(file: &File) -> Option<PathBuf> {
    let path = Path::new(&file.name).canonicalize().ok()?;
    let here = Path::new(".").canonicalize().ok()?;
    Some(path.strip_prefix(here).unwrap_or(&path).into())
}

/// The two lines that name a file, as git writes them.
pub fn header(name: &str) -> String {
    let name = name.trim_start_matches('/');
    format!("--- {}\n+++ {}\n", quoted(&format!("a/{name}")), quoted(&format!("b/{name}")))
}

fn quoted(name: &str) -> String {
    if escape(name) != name || name.contains(['"', '\\']) {
        let is_plain = |byte: u8| byte.is_ascii_graphic() && !matches!(byte, b'"' | b'\\');
        let in_octal = |byte: u8| if is_plain(byte) { char::from(byte).into() } else { format!("\\{byte:03o}") };
        format!("\"{}\"", name.bytes().map(in_octal).collect::<String>())
    } else if name.contains(' ') {
        // Without the tab, `patch` takes the name to end at the first space.
        format!("{name}\t")
    } else {
        name.into()
    }
}
