//! The SQLite file with the records: opening, repairing, adding and paging.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use binnacle_api::node_audit::{Page, Query, Record};
use jiff::Timestamp;
use rusqlite::{Connection, ErrorCode, OpenFlags, ffi};

use super::rows::{self, Row};
use crate::executor::error::Error;
use crate::executor::state_folder::set_aside;

/// The name of the audit's database, in the state folder.
pub const FILE: &str = "audit.db";
/// The format that this release writes, and the latest that it reads.
const VERSION: u32 = 1;
/// The format of a database that has no table yet.
const EMPTY: u32 = 0;
const SCHEMA: &str = "
    BEGIN;
    CREATE TABLE records (sequence INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, millis INTEGER NOT NULL, json TEXT NOT NULL);
    PRAGMA user_version = 1;
    COMMIT;";
/// With these, a commit outlives a kill without a sync, which would hold up the tick.
const SETTINGS: &str =
    "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -256; PRAGMA wal_autocheckpoint = 256";
const BYTES_IN_USE: &str =
    "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
const DELETE_OLDEST_TENTH: &str =
    "DELETE FROM records WHERE sequence <= (SELECT min(sequence) + (max(sequence) - min(sequence)) / 10 FROM records)";
/// Past this size, the oldest tenth of the records goes.
const MAX_BYTES: i64 = 32 << 20;
const PAGE_ROWS: usize = 500;
const BUSY_TIMEOUT: Duration = Duration::from_millis(500);

/// Why a record was not stored. It is only ever logged.
pub type StoreError = Box<dyn std::error::Error>;

/// The executor's connection, for adding records.
pub struct Database {
    path: PathBuf,
    /// `None` until the file could be opened.
    connection: Option<Connection>,
    max_bytes: i64,
}

impl Database {
    /// Opens the database in a state folder.
    ///
    /// If that fails, as on a full disk, it is tried again with each record, since it must not prevent a restore.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        let path = folder.join(FILE);
        let connection = match prepare_or_replace(&path) {
            Ok(connection) => Some(connection),
            Err(newer @ Error::Newer { .. }) => return Err(newer),
            Err(error) => {
                tracing::error!(%error, "records go only to the log for now");
                None
            }
        };
        Ok(Self { path, connection, max_bytes: MAX_BYTES })
    }

    /// Adds a record, and makes room for it if need be. False if it was there already.
    pub fn store(&mut self, record: &Record) -> Result<bool, StoreError> {
        let connection = match &mut self.connection {
            Some(connection) => connection,
            unopened => unopened.insert(prepare_or_replace(&self.path)?),
        };
        let bytes_in_use: i64 = connection.query_row(BYTES_IN_USE, [], |row| row.get(0))?;
        if bytes_in_use > self.max_bytes {
            connection.execute(DELETE_OLDEST_TENTH, [])?;
        }
        insert(connection, None, record)
    }
}

/// Reads one page of the records in a state folder, whether or not an agent is adding to them.
pub fn read(folder: &Path, query: &Query) -> Result<Page, Error> {
    let path = folder.join(FILE);
    fs::metadata(&path).map_err(Error::file(&path))?;
    let Opened { connection, version } = connect(&path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let mut page = Page { next: query.after, ..Page::default() };
    if version == EMPTY {
        return Ok(page);
    }
    let mut rows =
        rows::read(&connection, query.after, query.since_millis, PAGE_ROWS + 1).map_err(Error::database(&path))?;
    page.has_more = rows.len() > PAGE_ROWS;
    rows.truncate(PAGE_ROWS);
    for Row { sequence, record } in rows {
        page.next = sequence;
        match record {
            Some(record) if query.selects_pod_of(&record) => page.records.push(record),
            Some(_) => {}
            None => page.damaged += 1,
        }
    }
    Ok(page)
}

struct Opened {
    connection: Connection,
    version: u32,
}

/// Opens a database, unless it is from a later release.
fn connect(path: &Path, flags: OpenFlags) -> Result<Opened, Error> {
    let connection = Connection::open_with_flags(path, flags).map_err(Error::database(path))?;
    connection.busy_timeout(BUSY_TIMEOUT).map_err(Error::database(path))?;
    let version = connection.query_row("PRAGMA user_version", [], |row| row.get(0)).map_err(Error::database(path))?;
    if version > VERSION {
        return Err(Error::Newer { path: path.into(), version });
    }
    Ok(Opened { connection, version })
}

/// Opens a database for writing, with its table, and checks that it is whole.
fn prepare(path: &Path) -> Result<Connection, Error> {
    let Opened { connection, version } = connect(path, OpenFlags::default())?;
    connection.execute_batch(SETTINGS).map_err(Error::database(path))?;
    if version == EMPTY {
        connection.execute_batch(SCHEMA).map_err(Error::database(path))?;
    }
    check_integrity(&connection).map_err(Error::database(path))?;
    Ok(connection)
}

fn check_integrity(connection: &Connection) -> rusqlite::Result<()> {
    let verdict: String = connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
    if verdict != "ok" {
        return Err(rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_CORRUPT), Some(verdict)));
    }
    Ok(())
}

fn is_corrupt(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}

/// Opens a database for writing. A corrupt one is set aside, never deleted, and a new one gets what can be read of it.
fn prepare_or_replace(path: &Path) -> Result<Connection, Error> {
    let error = match prepare(path) {
        Err(Error::Database { cause, .. }) if is_corrupt(&cause) => cause,
        prepared => return prepared,
    };
    let aside = set_aside(path)?;
    for suffix in ["-wal", "-shm"] {
        drop(fs::rename(format!("{}{suffix}", path.display()), format!("{}{suffix}", aside.display())));
    }
    tracing::error!(%error, file = %aside.display(), "the audit database is corrupt, and was set aside");
    let mut connection = prepare(path)?;
    match salvage(&aside, &mut connection) {
        Ok(records) => tracing::info!(records, "its readable records were copied to a new one"),
        Err(error) => tracing::error!(%error, "not all of its records could be copied to a new one"),
    }
    Ok(connection)
}

/// Copies the readable records of a corrupt database, and counts them.
///
/// They keep their numbers, so a reader keeps its place.
fn salvage(corrupt: &Path, new: &mut Connection) -> Result<usize, StoreError> {
    let corrupt = connect(corrupt, OpenFlags::SQLITE_OPEN_READ_ONLY)?.connection;
    let mut after = 0;
    let mut copied = 0;
    loop {
        let rows = rows::read(&corrupt, after, i64::MIN, PAGE_ROWS)?;
        let Some(last) = rows.last() else { return Ok(copied) };
        after = last.sequence;
        // Each page is committed, so that a later failure loses none of it.
        let transaction = new.transaction()?;
        for Row { sequence, record } in rows {
            if let Some(record) = record {
                copied += usize::from(insert(&transaction, Some(sequence), &record)?);
            }
        }
        transaction.commit()?;
    }
}

/// Adds a record, under the next number if it is given none. False if it was there already.
fn insert(connection: &Connection, sequence: Option<i64>, record: &Record) -> Result<bool, StoreError> {
    // A record whose time is damaged must not hold up those that wait behind it.
    let time = record.time.parse().unwrap_or_else(|_| Timestamp::now());
    let row = (sequence, &record.id, time.as_millisecond(), serde_json::to_string(record)?);
    let added =
        connection.execute("INSERT OR IGNORE INTO records (sequence, id, millis, json) VALUES (?, ?, ?, ?)", row)?;
    Ok(added > 0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::executor::audit::stamped;

    #[test]
    fn the_oldest_records_make_room_and_pages_give_each_of_the_others_once() {
        let folder = tempfile::tempdir().unwrap();
        let mut database = Database { max_bytes: 500_000, ..Database::open(folder.path()).unwrap() };
        for number in 0..3000 {
            database.store(&stamped(Record { after: number.to_string(), ..Record::default() })).unwrap();
        }
        drop(database);
        assert!(fs::metadata(folder.path().join(FILE)).unwrap().len() < 550_000);
        let (mut page, mut numbers) = (Page { has_more: true, ..Page::default() }, Vec::new());
        while page.has_more {
            page = read(folder.path(), &Query { after: page.next, ..Query::default() }).unwrap();
            numbers.extend(page.records.iter().map(|record| record.after.parse::<usize>().unwrap()));
        }
        assert!(numbers.len() > PAGE_ROWS && numbers == Vec::from_iter(3000 - numbers.len()..3000));
    }
}
