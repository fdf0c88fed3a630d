//! The file `originals.json`. It holds for one boot, so it needs no sync: the page cache outlives a kill.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use binnacle_api::json::{self, Lenient};
use binnacle_api::node_audit::{Outcome, Record};
use binnacle_linux::host;
use serde::{Deserialize, Serialize};

use super::entry::Entry;
use crate::executor::error::Error;
use crate::executor::state_folder::set_aside;

/// The name of the file with the saved originals, in the state folder.
pub const ORIGINALS_FILE: &str = "originals.json";
/// The format that this release writes, and the latest that it reads.
const VERSION: u32 = 1;

/// The content of the file. The fields are stored, so never rename one.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    version: u32,
    /// The ID of the boot that the entries hold for.
    boot: String,
    /// The changed files, by path.
    pub entries: BTreeMap<PathBuf, Entry>,
    /// Records that the audit may or may not have.
    pub unrecorded: Vec<Record>,
}

impl State {
    /// Reads the file in a state folder, and keeps what still holds.
    pub fn load(folder: &Path) -> Result<Self, Error> {
        let boot = host::boot_id().map_err(Error::file(Path::new(host::BOOT_ID_FILE)))?;
        let mut state = Self::read(&folder.join(ORIGINALS_FILE))?;
        // A reboot restores everything, and leaves no sign of a write that was in doubt.
        if state.boot != boot {
            let intents = std::mem::take(&mut state.entries).into_values().filter_map(|entry| entry.intent);
            state.unrecorded.extend(intents.map(|intent| Record { outcome: Outcome::Unknown, ..intent }));
        }
        let entries = state.entries.into_iter().map(|(path, entry)| (entry.locate(path), entry)).collect();
        Ok(Self { version: VERSION, boot, entries, unrecorded: state.unrecorded })
    }

    /// Reads the file. A corrupt one is set aside, and what is whole in it is kept.
    fn read(path: &Path) -> Result<Self, Error> {
        let bytes = match fs::read(path) {
            Ok(bytes) => bytes,
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Self::default()),
            Err(cause) => return Err(Error::File { path: path.into(), cause }),
        };
        if let Some(version) = version_of(&bytes)
            && version > VERSION
        {
            return Err(Error::Newer { path: path.into(), version });
        }
        match serde_json::from_slice(&bytes) {
            Ok(state) => Ok(state),
            Err(error) => {
                let aside = set_aside(path)?;
                tracing::error!(%error, file = %aside.display(), "some or all of the saved originals cannot be read; unless the node has rebooted since, restore those by hand");
                Ok(Self::salvage(&bytes))
            }
        }
    }

    /// The entries that are whole, of a file that is not.
    fn salvage(bytes: &[u8]) -> Self {
        let state: serde_json::Value = serde_json::from_slice(bytes).unwrap_or_default();
        let entries =
            state["entries"].fields().filter_map(|(path, entry)| Some((path.into(), json::read(entry).ok()?)));
        Self { boot: state["boot"].text().into(), entries: entries.collect(), ..Self::default() }
    }
}

/// The format of a file whose other fields this release may not understand.
fn version_of(bytes: &[u8]) -> Option<u32> {
    let state: serde_json::Value = serde_json::from_slice(bytes).ok()?;
    state["version"].as_u64()?.try_into().ok()
}

/// Whether a state folder may list files that are not restored. Asking changes nothing there.
pub fn has_leftovers(folder: &Path) -> bool {
    let Ok(bytes) = fs::read(folder.join(ORIGINALS_FILE)) else { return false };
    match serde_json::from_slice::<State>(&bytes) {
        Ok(state) => !state.entries.is_empty(),
        Err(_) => true,
    }
}
