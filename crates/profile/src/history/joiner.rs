//! Joins histories, of several times or nodes, into one.

use indexmap::IndexSet;

use super::record::{Culprit, History, Span, Waits};
use crate::event::Event;
use crate::merger::Merger;
use crate::model::Attributes;

/// Two spans with less than this between them are one.
const MAX_SEAM_MILLIS: u64 = 1000;

/// The joined history so far. It takes only the pods that waits refer to.
pub struct Joiner {
    merger: Merger,
    pods: IndexSet<Attributes>,
    rest: History,
}

impl Joiner {
    /// A joiner whose stacks go to a merger.
    pub fn new(merger: Merger) -> Self {
        Self { merger, pods: IndexSet::new(), rest: History::default() }
    }

    /// Adds a history.
    pub fn add(&mut self, history: &History) {
        if !history.spans.is_empty() {
            self.merger.add(&history.profile);
        }
        self.rest.damaged = self.rest.damaged.saturating_add(history.damaged);
        history.spans.iter().for_each(|span| self.add_span(*span));

        let mut indexes = vec![None; history.pods.len()];
        let mut index_of =
            |pod: usize| *indexes[pod].get_or_insert_with(|| self.pods.insert_full(history.pods[pod].clone()).0);
        for waits in &history.waits {
            let culprits =
                waits.culprits.iter().map(|culprit| Culprit { pod: index_of(culprit.pod), ..*culprit }).collect();
            self.rest.waits.push(Waits { pod: index_of(waits.pod), culprits, ..*waits });
        }
    }

    fn add_span(&mut self, span: Span) {
        let goes_on = |last: &Span| {
            let has_the_same = (last.has_blocked_time, last.has_waits) == (span.has_blocked_time, span.has_waits);
            has_the_same && last.end_millis.abs_diff(span.start_millis) <= MAX_SEAM_MILLIS
        };
        match self.rest.spans.last_mut() {
            Some(last) if goes_on(last) => last.end_millis = span.end_millis,
            _ => self.rest.spans.push(span),
        }
    }

    /// Notes a part that could not be read.
    pub(super) fn add_damaged(&mut self) {
        self.rest.damaged = self.rest.damaged.saturating_add(1);
    }

    /// The joined history.
    pub fn finish(self) -> History {
        let mut profile = self.merger.finish();
        profile.event = Event::Wall;
        History { profile, pods: self.pods.into_iter().collect(), ..self.rest }
    }
}
