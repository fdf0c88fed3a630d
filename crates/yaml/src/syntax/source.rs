//! A document's text as the parser gets it.

use std::borrow::Cow;
use std::cell::OnceCell;

use super::filler;
use crate::{Dialect, Error};

/// The text that is parsed, and what was done to make it.
pub struct Source<'a> {
    /// It always ends with a line feed, without which the parser may panic.
    pub text: Cow<'a, str>,
    /// Whether that line feed was added to a line of text, and so is no part of a block scalar.
    pub has_added_line_feed: bool,
    /// The filler character, if any was inserted.
    pub filler: Option<char>,
    /// The offset in `text` of each byte that came with a filler.
    inserted: Vec<usize>,
    /// The offset of each line feed whose CR was dropped, before any filler was inserted.
    dropped_returns: Vec<usize>,
    original_length: usize,
    /// Where each line feed is, found only when a line is asked for. The parser's own line numbers are of no use, since
    /// it also counts breaks that editors do not show, such as U+2028.
    line_feeds: OnceCell<Vec<usize>>,
}

impl<'a> Source<'a> {
    /// Prepares a document for the parser. It is copied only if it must be changed.
    pub fn new(original: &'a str, dialect: Dialect) -> Result<Self, Error> {
        let mut text = Cow::Borrowed(original);
        // kubectl cuts a file into lines, which drops one CR, and ends each with a line feed.
        let mut dropped_returns = Vec::new();
        if dialect == Dialect::Kubectl && text.contains('\r') {
            dropped_returns.extend(text.match_indices("\r\n").enumerate().map(|(earlier, (at, _))| at - earlier));
            text = text.replace("\r\n", "\n").into();
        }
        let last_line = text.rsplit(['\n', '\r']).next().unwrap_or_default();
        let has_added_line_feed = dialect == Dialect::Collector && !last_line.trim_start_matches(' ').is_empty();
        if !text.ends_with('\n') {
            text = [&*text, "\n"].concat().into();
        }
        let (mut filler, mut inserted) = (None, Vec::new());
        if let Some(filled) = filler::insert(&text)? {
            text = filled.text.into();
            filler = Some(filled.filler);
            inserted = filled.inserted;
        }
        let (original_length, line_feeds) = (original.len(), OnceCell::new());
        Ok(Self { text, has_added_line_feed, filler, inserted, dropped_returns, original_length, line_feeds })
    }

    /// The offset in the original text of an offset in the prepared one.
    pub fn original_offset(&self, offset: u64) -> usize {
        let offset = offset as usize;
        let unfilled = offset - self.inserted.partition_point(|at| *at < offset);
        (unfilled + self.dropped_returns.partition_point(|at| *at < unfilled)).min(self.original_length)
    }

    /// The line of a byte offset, counted from 1. The end of the text is on the last line.
    pub fn line_at(&self, offset: u64) -> usize {
        let line_feeds = self.line_feeds.get_or_init(|| self.text.match_indices('\n').map(|(at, _)| at).collect());
        let lines_before = line_feeds.partition_point(|at| (*at as u64) < offset);
        (lines_before + 1).min(line_feeds.len())
    }
}
