//! Cuts a List into its items, so that all that `kubectl get` prints of a cluster need not be in memory at once.

use std::collections::HashMap;
use std::ops::Range;

use libyaml_safer::{EventData, SequenceStyle};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::alias::AliasBudget;
use crate::outline::first_dash;
use crate::part::{Part, Syntax};
use crate::text::{end_of_line, from, line_before, line_start, next_token};
use crate::{Dialect, MAX_DEPTH, count_line_feeds, syntax};

/// A smaller document is read whole, which is faster.
const MIN_BYTES: usize = 64 << 10;

/// A document whose `items` have not been read.
pub struct List<'a> {
    /// The whole document.
    pub part: Part<'a>,
    /// Its value, with an empty list for `items`.
    pub fields: Value,
    items: Items,
}

/// Where the items are in a document's text. There is at least one.
struct Items {
    syntax: Syntax,
    spans: Vec<Range<usize>>,
    /// The whole list, with its brackets or as whole lines.
    whole: Range<usize>,
}

impl<'a> List<'a> {
    /// The List that a part holds, if it is large and each of its items can be read alone.
    pub fn of(part: &Part<'a>) -> Option<Self> {
        let text = part.text;
        if text.len() < MIN_BYTES || !text.contains("items") {
            return None;
        }
        let items = if part.syntax == Syntax::Json { json_items(text) } else { yaml_items(text) }?;
        let indentation = text.get(items.whole.clone())?.split(|each| each != ' ').next()?;
        let emptied = format!("{}{indentation} []\n{}", text.get(..items.whole.start)?, text.get(items.whole.end..)?);
        let fields = part.syntax.read(&emptied, &mut AliasBudget::for_input(&emptied)).ok()?.value;
        let is_emptied = fields.get("items")?.as_array()?.is_empty();
        (is_emptied && !items.spans.is_empty()).then(|| Self { part: part.clone(), fields, items })
    }

    /// The items in their order. With their separators and [`List::after_items`], they add up to the document's text.
    pub fn items(&self) -> impl ExactSizeIterator<Item = Part<'a>> {
        let Part { text, offset, is_in_json_file, mut lines_before, .. } = self.part;
        let mut last_end = 0;
        self.items.spans.iter().map(move |span| {
            let separator = text.get(last_end..span.start).unwrap_or_default();
            lines_before += count_line_feeds(separator);
            let item = Part {
                separator,
                text: text.get(span.clone()).unwrap_or_default(),
                offset: offset + span.start,
                is_in_json_file,
                lines_before,
                syntax: self.items.syntax,
                json_error: None,
            };
            lines_before += count_line_feeds(item.text);
            last_end = span.end;
            item
        })
    }

    /// The document's text after its last item.
    pub fn after_items(&self) -> &'a str {
        from(self.part.text, self.items.spans.last().map_or(0, |last| last.end))
    }
}

fn json_items(text: &str) -> Option<Items> {
    let span_of = |value: &RawValue| {
        let start = value.get().as_ptr().addr() - text.as_ptr().addr();
        start..start + value.get().len()
    };
    let fields: HashMap<String, &RawValue> = serde_json::from_str(text).ok()?;
    let list = *fields.get("items")?;
    let items: Vec<&RawValue> = serde_json::from_str(list.get()).ok()?;
    if !items.iter().all(|item| item.get().starts_with('{')) {
        return None;
    }
    Some(Items { syntax: Syntax::Json, spans: items.into_iter().map(span_of).collect(), whole: span_of(list) })
}

fn yaml_items(text: &str) -> Option<Items> {
    let mut finder = ItemFinder { text, ..ItemFinder::default() };
    syntax::for_each_event(text, Dialect::Kubectl, |event, span| {
        finder.add_event(&event, span).ok_or_else(String::new)
    })
    .ok()?;
    finder.items
}

/// Finds the items among the parser's events, and builds no values.
#[derive(Default)]
struct ItemFinder<'a> {
    text: &'a str,
    /// How many lists and mappings are open.
    depth: usize,
    /// How many keys and values of the document's own mapping have begun.
    top_nodes: usize,
    follows_items_key: bool,
    is_in_items: bool,
    /// The end of the last scalar or bracket.
    last_end: usize,
    items: Option<Items>,
}

impl ItemFinder<'_> {
    /// Returns `None` if the document must be read whole, as when an item may refer to another's anchor.
    fn add_event(&mut self, event: &EventData, span: Range<usize>) -> Option<()> {
        match event {
            EventData::Alias { .. } => return None,
            EventData::DocumentStart { tag_directives, .. } if !tag_directives.is_empty() => return None,
            EventData::SequenceEnd | EventData::MappingEnd => self.close(span),
            EventData::Scalar { .. } | EventData::SequenceStart { .. } | EventData::MappingStart { .. } => {
                if self.depth == 1 {
                    self.start_top_node(event, &span);
                } else if self.depth == 2 && self.is_in_items {
                    self.start_item(event, span.start)?;
                }
                if !matches!(event, EventData::Scalar { .. }) {
                    self.depth += 1;
                } else if !span.is_empty() || self.text.get(..span.start)?.ends_with([':', '-']) {
                    // A value that is left out with its colon has the place of whatever comes next.
                    self.last_end = span.end;
                }
            }
            _ => {}
        }
        (self.depth <= MAX_DEPTH).then_some(())
    }

    fn start_top_node(&mut self, event: &EventData, span: &Range<usize>) {
        if self.follows_items_key
            && let EventData::SequenceStart { style, .. } = event
        {
            let (syntax, start) = if *style == SequenceStyle::Flow {
                (Syntax::FlowItem, span.start)
            } else {
                (Syntax::BlockItem, line_start(self.text, first_dash(self.text, span)))
            };
            self.items = Some(Items { syntax, spans: Vec::new(), whole: start..start });
            self.is_in_items = true;
            self.last_end = start;
        }
        let is_key = self.top_nodes.is_multiple_of(2);
        self.follows_items_key = is_key && matches!(event, EventData::Scalar { value, .. } if value == "items");
        self.top_nodes += 1;
    }

    fn start_item(&mut self, event: &EventData, mut start: usize) -> Option<()> {
        let EventData::MappingStart { .. } = event else { return None };
        if self.items.as_ref()?.syntax == Syntax::BlockItem {
            let dash = next_token(self.text, self.last_end);
            let starts_line = line_before(self.text, dash).trim_start_matches(' ').is_empty();
            start = (starts_line && from(self.text, dash).starts_with('-')).then(|| line_start(self.text, dash))?;
        } else if !from(self.text, start).starts_with('{') {
            return None;
        }
        self.items.as_mut()?.spans.push(start..start);
        Some(())
    }

    /// Ends a list or a mapping. `closing` is its closing bracket, and is empty if it has none.
    fn close(&mut self, closing: Range<usize>) {
        self.depth = self.depth.saturating_sub(1);
        if !closing.is_empty() {
            self.last_end = closing.end;
        }
        let Some(items) = self.items.as_mut().filter(|_| self.is_in_items && self.depth <= 2) else { return };
        let end = if items.syntax == Syntax::BlockItem { end_of_line(self.text, self.last_end) } else { self.last_end };
        if self.depth == 1 {
            items.whole.end = end;
            self.is_in_items = false;
        } else if let Some(item) = items.spans.last_mut() {
            item.end = end;
        }
    }
}
