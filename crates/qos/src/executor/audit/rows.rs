//! Reads the audit's rows in order, and goes on past those that are damaged.

use binnacle_api::node_audit::Record;
use rusqlite::{Connection, ErrorCode};

/// One row of the table `records`.
pub struct Row {
    /// Its number, which rises with each record.
    pub sequence: i64,
    /// Its record. `None` if that cannot be read.
    pub record: Option<Record>,
}

/// More rows than a full database has. It bounds the search for the end of the damage, even if the numbers are damaged too.
const MAX_ROWS: i64 = 1 << 20;

/// A walk through the table, which can be resumed after an error.
struct Scan {
    rows: Vec<Row>,
    /// The number of the last row that was visited, whether or not it was recent enough to keep.
    position: i64,
    since_millis: i64,
    limit: usize,
}

/// Reads up to `limit` rows that follow the number `after` and are not older than `since_millis`.
pub fn read(database: &Connection, after: i64, since_millis: i64, limit: usize) -> rusqlite::Result<Vec<Row>> {
    let mut scan = Scan { rows: Vec::new(), position: after, since_millis, limit };
    loop {
        match scan.run_until_error(database) {
            Ok(()) => return Ok(scan.rows),
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseCorrupt) => {}
            Err(error) => return Err(error),
        }
        // A damaged page ends a scan, but a search for a later row goes around it. So one number is given up at a time.
        let newest = match database.query_row("SELECT seq FROM sqlite_sequence", [], |row| row.get::<_, i64>(0)) {
            Ok(newest) => newest,
            Err(error) if scan.rows.is_empty() => return Err(error),
            Err(_) => return Ok(scan.rows),
        };
        scan.position = scan.position.max(newest.saturating_sub(MAX_ROWS));
        if scan.position >= newest || scan.rows.len() == limit {
            return Ok(scan.rows);
        }
        scan.position += 1;
        scan.rows.push(Row { sequence: scan.position, record: None });
    }
}

impl Scan {
    /// Visits rows from the position on, until it has enough or SQLite fails.
    fn run_until_error(&mut self, database: &Connection) -> rusqlite::Result<()> {
        // With `>=` the search starts at the next row itself. With `>` it would first visit the damaged one.
        let mut statement =
            database.prepare("SELECT sequence, millis, json FROM records WHERE sequence >= ? ORDER BY sequence")?;
        let mut found = statement.query([self.position.saturating_add(1)])?;
        let mut position_before = self.position;
        while self.rows.len() < self.limit
            && let Some(row) = found.next()?
        {
            let sequence: i64 = row.get(0)?;
            // A number that was damaged downward must not send the reader back, or it would never reach the end.
            if sequence <= position_before || sequence == self.position {
                continue;
            }
            if sequence > self.position {
                position_before = self.position;
            } else if let Some(last) = self.rows.last_mut().filter(|last| last.sequence == self.position) {
                // The last number was damaged upward, and would hide all rows up to it.
                last.sequence = sequence - 1;
            }
            self.position = sequence;
            if row.get::<_, i64>(1).is_ok_and(|millis| millis < self.since_millis) {
                continue;
            }
            let json = row.get_ref(2)?.as_bytes().unwrap_or_default();
            let record = serde_json::from_slice(json).ok().filter(|record: &Record| !record.id.is_empty());
            self.rows.push(Row { sequence, record });
        }
        Ok(())
    }
}
