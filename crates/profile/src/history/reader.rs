//! Answers a query from a history's folder. It takes no lock, so the agent may write meanwhile.

use std::io::{Error, ErrorKind, Result};
use std::path::Path;

use super::folder::Listing;
use super::joiner::Joiner;
use super::query::Query;
use super::record::History;
use crate::merger::Merger;

/// A part can be joined with others between the listing and its reading. The next listing has the joined one.
const ATTEMPTS: usize = 3;
/// The most readings of waits in an answer, which is a day of 17 pods.
const MAX_READINGS: usize = 300_000;

/// What a query selects. Past about `max_bytes`, further stacks lose their frames and keep their time.
pub fn read(folder: &Path, query: &Query, max_bytes: usize) -> Result<History> {
    for _ in 1..ATTEMPTS {
        match read_once(folder, query, max_bytes) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            outcome => return outcome,
        }
    }
    read_once(folder, query, max_bytes)
}

fn read_once(folder: &Path, query: &Query, max_bytes: usize) -> Result<History> {
    let mut parts = Listing::of(folder)?.parts;
    parts.retain(|part| part.start_millis < query.until_millis && query.since_millis < part.end_millis);
    let first_millis = parts.iter().map(|part| part.start_millis).min().unwrap_or(0);
    let last_millis = parts.iter().map(|part| part.end_millis).max().unwrap_or(0);
    let mut joiner = Joiner::new(Merger::summing(query.step_nanos(first_millis, last_millis), max_bytes));
    let mut readings = 0;
    for part in parts {
        match part.read(folder)? {
            Some(mut history) => {
                query.select(&mut history);
                readings += history.waits.len();
                if readings > MAX_READINGS {
                    return Err(Error::other(format!(
                        "that is more than {MAX_READINGS} readings of waits; ask for a shorter time"
                    )));
                }
                joiner.add(&history);
            }
            None => joiner.add_damaged(),
        }
    }
    Ok(joiner.finish())
}
