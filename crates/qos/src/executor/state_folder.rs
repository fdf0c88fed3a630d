//! The state folder: its lock, and writes that survive a kill or a full disk.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::error::Error;

/// A file that is deleted when the disk is full, so that restoring can still be recorded.
const RESERVE_FILE: &str = "reserve";
const RESERVE_BYTES: usize = 1 << 20;
/// How long to wait for the lock. An agent that was just signalled holds it until it has ended.
const LOCK_TIMEOUT: Duration = Duration::from_secs(2);
const LOCK_POLL: Duration = Duration::from_millis(20);

/// The state folder, locked for as long as this lives.
pub struct StateFolder {
    path: PathBuf,
    _lock: File,
}

impl StateFolder {
    /// Makes the folder if need be, and locks it. The lock is on the folder itself, which takes no room on the disk.
    pub fn lock(path: &Path) -> Result<Self, Error> {
        fs::create_dir_all(path).map_err(Error::file(path))?;
        let folder = File::open(path).map_err(Error::file(path))?;
        let deadline = Instant::now() + LOCK_TIMEOUT;
        loop {
            match folder.try_lock() {
                Ok(()) => return Ok(Self { path: path.into(), _lock: folder }),
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => std::thread::sleep(LOCK_POLL),
                Err(TryLockError::WouldBlock) => return Err(Error::InUse { folder: path.into() }),
                Err(TryLockError::Error(cause)) => return Err(Error::File { path: path.into(), cause }),
            }
        }
    }

    /// Sets some room on the disk aside, if there is any.
    pub fn reserve_room(&self) {
        let reserve = self.path.join(RESERVE_FILE);
        if reserve.exists() {
            return;
        }
        if fs::write(&reserve, vec![0; RESERVE_BYTES]).is_err() {
            drop(fs::remove_file(reserve));
        }
    }

    /// Replaces a file all at once. If that fails, it gives up the reserved room and tries again.
    pub fn replace(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        let draft = self.path.join(format!("{name}.new"));
        let write = || {
            fs::write(&draft, bytes)?;
            fs::rename(&draft, self.path.join(name))
        };
        let Err(error) = write() else { return Ok(()) };
        match fs::remove_file(self.path.join(RESERVE_FILE)) {
            Ok(()) => write(),
            Err(_) => Err(error),
        }
    }
}

/// Renames a corrupt file, and gives its new name.
pub fn set_aside(path: &Path) -> Result<PathBuf, Error> {
    let aside = PathBuf::from(format!("{}.corrupt-{}", path.display(), jiff::Timestamp::now().as_millisecond()));
    fs::rename(path, &aside).map_err(Error::file(path))?;
    Ok(aside)
}
