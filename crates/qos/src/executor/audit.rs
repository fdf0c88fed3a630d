//! The records, in `audit.db`. Anyone may read them; only the executor adds to them.

mod rows;

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::time::Duration;

use binnacle_api::node_audit::{Page, Query, Record, Target};
use jiff::Timestamp;
use rusqlite::{Connection, ErrorCode, OpenFlags};

use self::rows::Row;
use super::Error;

const FILE: &str = "audit.db";
const VERSION: u32 = 1;
const SCHEMA: &str = "
    BEGIN;
    CREATE TABLE records (sequence INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, millis INTEGER NOT NULL, json TEXT NOT NULL);
    PRAGMA user_version = 1;
    COMMIT;";
/// A commit then outlives a kill without a sync, which would hold up the tick.
const SETTINGS: &str =
    "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -256; PRAGMA wal_autocheckpoint = 256";
/// Past this, the oldest tenth goes.
const MOST_BYTES: i64 = 32 << 20;
const MOST_WAITING: usize = 256;
const PAGE: usize = 500;

type Log = Box<dyn FnMut(&Record) + Send>;

pub(super) struct Audit {
    database: Option<(PathBuf, Connection)>,
    log: Log,
    /// Logged, and not yet stored.
    backlog: VecDeque<Record>,
    most_bytes: i64,
    /// By pod.
    refusals: HashMap<Option<String>, String>,
}

pub(super) fn stamped(record: Record) -> Record {
    let (now, random) = (Timestamp::now(), std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), 0));
    Record { id: format!("{random:016x}"), time: format!("{now:.3}"), ..record }
}

fn connect(path: &Path, flags: OpenFlags) -> Result<(Connection, u32), Error> {
    let connect = || {
        let database = Connection::open_with_flags(path, flags)?;
        database.busy_timeout(Duration::from_millis(500))?;
        let version = database.query_row("PRAGMA user_version", [], |row| row.get(0))?;
        Ok((database, version))
    };
    match connect().map_err(|error| Error::Database(path.into(), error))? {
        (_, version) if version > VERSION => Err(Error::Newer(path.into(), version)),
        connected => Ok(connected),
    }
}

fn prepare(path: &Path) -> Result<Connection, Error> {
    let (database, version) = connect(path, OpenFlags::default())?;
    let prepared = database
        .execute_batch(SETTINGS)
        .and_then(|()| if version == 0 { database.execute_batch(SCHEMA) } else { Ok(()) });
    let check = prepared.and_then(|()| database.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0)));
    let corrupt =
        |why| rusqlite::Error::SqliteFailure(rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_CORRUPT), Some(why));
    check
        .and_then(|verdict| if verdict == "ok" { Ok(database) } else { Err(corrupt(verdict)) })
        .map_err(|error| Error::Database(path.into(), error))
}

/// Copies what can still be read of a corrupt database. The rows keep their numbers, so a reader keeps its place.
fn salvage(corrupt: &Path, database: &mut Connection) -> Result<usize, Box<dyn std::error::Error>> {
    let (corrupt, _) = connect(corrupt, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let (mut after, mut copied) = (0, 0);
    loop {
        let rows = rows::read(&corrupt, after, i64::MIN, PAGE)?;
        let Some(last) = rows.last() else { break };
        after = last.sequence;
        // Each page is committed, so that a later failure loses none of it.
        let copy = database.transaction()?;
        for Row { sequence, record } in rows {
            if let Some(record) = record {
                copied += usize::from(insert(&copy, Some(sequence), &record)?);
            }
        }
        copy.commit()?;
    }
    Ok(copied)
}

/// Adds a record, under the next number if it has none. False if it was there already.
fn insert(database: &Connection, sequence: Option<i64>, record: &Record) -> Result<bool, Box<dyn std::error::Error>> {
    // A record whose time is damaged must not hold up those that wait behind it.
    let time = record.time.parse().unwrap_or_else(|_| Timestamp::now());
    let row = (sequence, &record.id, time.as_millisecond(), serde_json::to_string(record)?);
    Ok(database.execute("INSERT OR IGNORE INTO records (sequence, id, millis, json) VALUES (?, ?, ?, ?)", row)? > 0)
}

/// A corrupt one is set aside, never deleted.
fn prepare_or_replace(path: &Path) -> Result<Connection, Error> {
    match prepare(path) {
        Err(Error::Database(_, error))
            if matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)) =>
        {
            let aside = super::ledger::set_aside(path).map_err(|error| Error::File(path.into(), error))?;
            for suffix in ["-wal", "-shm"] {
                drop(std::fs::rename(format!("{}{suffix}", path.display()), format!("{}{suffix}", aside.display())));
            }
            tracing::error!(%error, file = %aside.display(), "the audit database is corrupt, and was set aside");
            let mut database = prepare(path)?;
            match salvage(&aside, &mut database) {
                Ok(records) => tracing::info!(records, "its readable records were copied to a new one"),
                Err(error) => tracing::error!(%error, "not all of its records could be copied to a new one"),
            }
            Ok(database)
        }
        prepared => prepared,
    }
}

impl Audit {
    pub fn log_only(log: Log) -> Self {
        Self { database: None, log, backlog: VecDeque::new(), most_bytes: MOST_BYTES, refusals: HashMap::new() }
    }

    /// A database that cannot be opened, as on a full disk, is tried again later. It must not prevent a restore.
    pub fn open(folder: &Path, log: Log) -> Result<Self, Error> {
        let path = folder.join(FILE);
        let database = match prepare_or_replace(&path) {
            Ok(database) => database,
            Err(newer @ Error::Newer(..)) => return Err(newer),
            Err(error) => {
                tracing::error!(%error, "records go only to the log for now");
                Connection::open_in_memory().map_err(|error| Error::Database(path.clone(), error))?
            }
        };
        Ok(Self { database: Some((path, database)), ..Self::log_only(log) })
    }

    /// False if it was there already.
    fn store(&mut self, record: &Record) -> Result<bool, Box<dyn std::error::Error>> {
        let Some((path, database)) = &mut self.database else { return Ok(true) };
        if database.path().is_none_or(str::is_empty) {
            *database = prepare_or_replace(path)?;
        }
        let used = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
        if database.query_row(used, [], |row| row.get::<_, i64>(0))? > self.most_bytes {
            database.execute("DELETE FROM records WHERE sequence <= (SELECT min(sequence) + (max(sequence) - min(sequence)) / 10 FROM records)", [])?;
        }
        insert(database, None, record)
    }

    /// Adding a record again does nothing.
    pub fn add(&mut self, record: Record) {
        let stored = if self.backlog.is_empty() { self.store(&record) } else { Err("earlier ones still wait".into()) };
        if stored.as_ref().is_ok_and(|is_new| !is_new) {
            return;
        }
        (self.log)(&record);
        if let Err(error) = stored {
            if self.backlog.is_empty() {
                tracing::error!(%error, "records cannot be stored, and wait; the log has them all");
            } else if self.backlog.len() == MOST_WAITING {
                tracing::error!(
                    id = self.backlog.pop_front().map(|record| record.id),
                    "a record stays only in the log"
                );
            }
            self.backlog.push_back(record);
        }
    }

    pub fn has_backlog(&self) -> bool {
        !self.backlog.is_empty()
    }

    /// Gives what still waits.
    pub fn flush(&mut self) -> Vec<Record> {
        while self.backlog.front().cloned().is_some_and(|record| self.store(&record).is_ok()) {
            self.backlog.pop_front();
        }
        self.backlog.iter().cloned().collect()
    }

    pub fn is_new_refusal(&mut self, target: &Target, cause: &str) -> bool {
        if self.refusals.len() >= MOST_WAITING {
            self.refusals.clear();
        }
        self.refusals.insert(target.pod.clone(), cause.into()).is_none_or(|earlier| earlier != cause)
    }
}

/// One page of the records in a state folder, while an agent writes them or not.
pub fn read(folder: &Path, query: &Query) -> Result<Page, Error> {
    let path = folder.join(FILE);
    std::fs::metadata(&path).map_err(|error| Error::File(path.clone(), error))?;
    let (database, version) = connect(&path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let mut page = Page { next: query.after, ..Page::default() };
    if version == 0 {
        return Ok(page);
    }
    let mut rows = rows::read(&database, query.after, query.since_millis, PAGE + 1)
        .map_err(|error| Error::Database(path, error))?;
    page.has_more = rows.len() > PAGE;
    rows.truncate(PAGE);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_records_make_room_and_pages_give_each_of_the_others_once() {
        let folder = tempfile::tempdir().unwrap();
        let mut audit = Audit { most_bytes: 500_000, ..Audit::open(folder.path(), Box::new(|_| {})).unwrap() };
        (0..3000).for_each(|number| audit.add(stamped(Record { after: number.to_string(), ..Record::default() })));
        drop(audit);
        assert!(std::fs::metadata(folder.path().join(FILE)).unwrap().len() < 550_000);
        let (mut page, mut numbers) = (Page { has_more: true, ..Page::default() }, Vec::new());
        while page.has_more {
            page = read(folder.path(), &Query { after: page.next, ..Query::default() }).unwrap();
            numbers.extend(page.records.iter().map(|record| record.after.parse::<usize>().unwrap()));
        }
        assert!(numbers.len() > PAGE && numbers == Vec::from_iter(3000 - numbers.len()..3000));
    }
}
