//! Reads a profile's file, for a difference between two.

use std::fs::File;
use std::io::{Error, ErrorKind, Result};
use std::path::Path;

use crate::model::Profile;
use crate::{folded, gzip, pprof};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// Reads a pprof file or folded stacks. It goes by the content, since pprof is the one that is compressed.
pub fn read_file(path: &Path) -> Result<Profile> {
    read(path).map_err(|error| Error::new(error.kind(), format!("reading {}: {error}", path.display())))
}

fn read(path: &Path) -> Result<Profile> {
    let bytes = gzip::read_bounded(File::open(path)?)?;
    let profile = if bytes.starts_with(&GZIP_MAGIC) {
        pprof::read(&gzip::unzip(&bytes)?).map_err(|cause| format!("it is not a pprof file: {cause}"))
    } else if bytes.starts_with(b"<") {
        Err("a flame graph cannot be read back; write the profile as pprof or as folded stacks".into())
    } else {
        folded::read(&encoding_rs::UTF_8.decode(&bytes).0)
    };
    match profile {
        Ok(profile) if profile.is_sound() => Ok(profile),
        Ok(_) => Err(Error::new(ErrorKind::InvalidData, "its counts are too large")),
        Err(cause) => Err(Error::new(ErrorKind::InvalidData, cause)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::Event;
    use crate::model::Kind;
    use crate::testing::profile;

    fn read_bytes(bytes: &[u8]) -> Result<Profile> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        read(file.path())
    }

    #[test]
    fn a_pprof_file_gives_back_its_stacks_states_and_languages() {
        for event in [Event::Cpu, Event::OffCpu, Event::Wall] {
            let written = Profile { event: Event::Wall, ..profile(&["main@app;run:a.py 30000", "~main@app;@libc 5"]) }
                .as_event(event);
            let read = read_bytes(&pprof::write(&written).unwrap()).unwrap();
            assert_eq!((read.event, folded::write(&read)), (event, folded::write(&written)));
            assert_eq!(read.locations.iter().any(|location| location.kind == Kind::Cpython), event != Event::OffCpu);
        }
    }

    #[test]
    fn a_pprof_file_still_has_its_cut_off_stacks() {
        let mut written = profile(&["lost;run 3"]);
        let root = written.locations.iter_mut().find(|location| location.lines[0].function == "lost").unwrap();
        (root.kind, root.lines[0].function) = (Kind::Marker, crate::marker::CUT_OFF.into());
        let summary = read_bytes(&pprof::write(&written).unwrap()).unwrap().summary();
        assert!(summary.contains("3 with a cut-off stack"), "{summary}");
    }

    #[test]
    fn folded_stacks_may_come_as_powershell_saves_them_and_other_files_are_refused() {
        let utf16 = Vec::from_iter("\u{feff}a;b 3\r\n".encode_utf16().flat_map(u16::to_le_bytes));
        assert_eq!(read_bytes(&utf16).unwrap().total(), 3);
        for (bytes, cause) in
            [(&b"<svg"[..], "a flame graph"), (b"a 18446744073709551615", "too large"), (b"{}", "line 1")]
        {
            assert!(read_bytes(bytes).unwrap_err().to_string().contains(cause), "{cause}");
        }
    }
}
