//! Reads the audit's rows in order, and goes on past those that are damaged.

use binnacle_api::node_audit::Record;
use rusqlite::{Connection, ErrorCode};

/// One row of the table `records`.
pub struct Row {
    pub sequence: i64,
    /// `None` if it cannot be read.
    pub record: Option<Record>,
}

/// More rows than a full database has. It bounds the search for the end of the damage, even if the numbers are damaged too.
const MOST_ROWS: i64 = 1 << 20;

/// Up to `most` rows that follow the number `after` and are not older than `since_millis`.
pub fn read(database: &Connection, after: i64, since_millis: i64, most: usize) -> rusqlite::Result<Vec<Row>> {
    let mut rows: Vec<Row> = Vec::new();
    loop {
        let position = rows.last().map_or(after, |row| row.sequence);
        match read_until_error(database, position, since_millis, most, &mut rows) {
            Ok(()) => return Ok(rows),
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseCorrupt) => {}
            Err(error) => return Err(error),
        }
        // A damaged page ends a scan, but a search for a later row goes around it. So one number is given up at a time.
        let newest: i64 = database.query_row("SELECT seq FROM sqlite_sequence", [], |row| row.get(0))?;
        let position = rows.last().map_or(after, |row| row.sequence).max(newest.saturating_sub(MOST_ROWS));
        if position >= newest || rows.len() == most {
            return Ok(rows);
        }
        rows.push(Row { sequence: position + 1, record: None });
    }
}

fn read_until_error(
    database: &Connection,
    after: i64,
    since_millis: i64,
    most: usize,
    rows: &mut Vec<Row>,
) -> rusqlite::Result<()> {
    // With `>=` the search starts at the next row itself. With `>` it would first visit the damaged one.
    let mut statement =
        database.prepare("SELECT sequence, json FROM records WHERE sequence >= ? AND millis >= ? ORDER BY sequence")?;
    let mut found = statement.query((after.saturating_add(1), since_millis))?;
    let mut position = after;
    while rows.len() < most
        && let Some(row) = found.next()?
    {
        let sequence = row.get(0)?;
        // A damaged number must not send the reader back, or it would never reach the end.
        if sequence > position {
            position = sequence;
            let json = row.get_ref(1)?.as_bytes().unwrap_or_default();
            let record = serde_json::from_slice(json).ok().filter(|record: &Record| !record.id.is_empty());
            rows.push(Row { sequence, record });
        }
    }
    Ok(())
}
