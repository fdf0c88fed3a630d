//! Reads a list one namespace after another, so that several lists can be joined with a page of each in memory.

use std::cmp::Ordering;
use std::collections::VecDeque;

use binnacle_daemon::api::{Error, Pages, list_order, namespace_of};
use serde_json::value::RawValue;

/// A place in a list. A kind that is not installed has no objects.
pub struct Cursor<'a> {
    pages: Pages<'a>,
    unread: VecDeque<Listed>,
}

struct Listed {
    namespace: String,
    text: Box<RawValue>,
}

impl<'a> Cursor<'a> {
    /// Starts before the first object.
    pub fn new(pages: Pages<'a>) -> Self {
        Self { pages, unread: VecDeque::new() }
    }

    /// The namespace of the next object, or `None` at the end.
    pub async fn namespace(&mut self) -> Result<Option<&str>, Error> {
        while self.unread.is_empty() {
            match self.pages.next().await {
                Ok(Some(page)) => self.unread.extend(page.into_iter().map(Listed::new)),
                Err(error) if !error.is_not_found() => return Err(error),
                _ => break,
            }
        }
        Ok(self.unread.front().map(|next| next.namespace.as_str()))
    }

    /// Takes the next object of a namespace, and skips those of earlier ones.
    pub async fn next_in(&mut self, namespace: &str) -> Result<Option<Box<RawValue>>, Error> {
        while let Some(next) = self.namespace().await? {
            match list_order(next, namespace) {
                Ordering::Less => drop(self.unread.pop_front()),
                Ordering::Equal => return Ok(self.unread.pop_front().map(|next| next.text)),
                Ordering::Greater => break,
            }
        }
        Ok(None)
    }
}

impl Listed {
    fn new(text: Box<RawValue>) -> Self {
        Self { namespace: namespace_of(text.get()), text }
    }
}
