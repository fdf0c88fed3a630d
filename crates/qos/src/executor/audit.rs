//! The audit: a record of each change, in `audit.db`. Anyone may read the records; only the executor adds to them.

mod database;
mod rows;

use std::collections::{HashMap, VecDeque};
use std::path::Path;

use binnacle_api::node_audit::Record;
use jiff::Timestamp;

use self::database::{Database, StoreError};
pub use self::database::{FILE, read};
use super::error::Error;

/// How many records may wait for the database.
const MAX_BACKLOG: usize = 256;
/// How many pods' refusals are remembered.
const MAX_REFUSALS: usize = 256;

/// A function that gets each record once, to log and count it.
pub type Log = Box<dyn FnMut(&Record) + Send>;

/// Takes records to the log and the database, and holds those that the database cannot take yet.
pub(super) struct Audit {
    /// `None` in a dry run.
    database: Option<Database>,
    log: Log,
    /// The records that are logged, and not yet stored.
    backlog: VecDeque<Record>,
    /// The error of the last refused eviction, by pod.
    refusals: HashMap<Option<String>, Option<String>>,
}

/// Gives a record a new ID and the present time.
pub(super) fn stamped(record: Record) -> Record {
    let random = fastrand::u64(..);
    Record { id: format!("{random:016x}"), time: format!("{:.3}", Timestamp::now()), ..record }
}

impl Audit {
    /// An audit that stores nothing.
    pub fn log_only(log: Log) -> Self {
        Self { database: None, log, backlog: VecDeque::new(), refusals: HashMap::new() }
    }

    /// An audit that stores its records in a state folder.
    pub fn open(folder: &Path, log: Log) -> Result<Self, Error> {
        Ok(Self { database: Some(Database::open(folder)?), ..Self::log_only(log) })
    }

    /// Logs and stores a record. Adding a record again does nothing.
    pub fn add(&mut self, record: Record) {
        // The records are stored in order, so one that waits holds up the rest.
        if self.has_backlog() {
            (self.log)(&record);
            if self.backlog.len() == MAX_BACKLOG {
                let dropped = self.backlog.pop_front();
                tracing::error!(id = dropped.map(|record| record.id), "a record stays only in the log");
            }
            self.backlog.push_back(record);
            return;
        }
        match store(&mut self.database, &record) {
            Ok(true) => (self.log)(&record),
            Ok(false) => {}
            Err(error) => {
                (self.log)(&record);
                tracing::error!(%error, "records cannot be stored, and wait; the log has them all");
                self.backlog.push_back(record);
            }
        }
    }

    /// Adds the record of a refused eviction, unless the pod's last refusal had the same error.
    pub fn add_refusal(&mut self, record: Record) {
        if self.refusals.len() >= MAX_REFUSALS {
            self.refusals.clear();
        }
        let earlier = self.refusals.insert(record.target.pod.clone(), record.error.clone());
        if earlier.as_ref() != Some(&record.error) {
            self.add(record);
        }
    }

    /// Whether some records wait for the database.
    pub fn has_backlog(&self) -> bool {
        !self.backlog.is_empty()
    }

    /// Stores what it can of the backlog, and gives a copy of the rest.
    pub fn flush(&mut self) -> Vec<Record> {
        while let Some(record) = self.backlog.front() {
            match store(&mut self.database, record) {
                Ok(_) => self.backlog.pop_front(),
                Err(_) => break,
            };
        }
        self.backlog.iter().cloned().collect()
    }
}

/// Stores a record, if there is a database. True if the record is new.
fn store(database: &mut Option<Database>, record: &Record) -> Result<bool, StoreError> {
    match database {
        Some(database) => database.store(record),
        None => Ok(true),
    }
}
