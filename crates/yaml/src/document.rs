//! One document of a file, after it has been read.

use std::cell::OnceCell;

use serde_json::Value;

use crate::alias::AliasBudget;
use crate::edit::{self, Edited, Original};
use crate::outline::Node;
use crate::part::{Part, Syntax};
use crate::read::Outlined;
use crate::{Error, json};

/// One document of a file, or one item of a List, with the text that it came from.
#[derive(Debug)]
pub struct Document<'a> {
    pub part: Part<'a>,
    /// Its content, which is null for an empty document.
    pub value: Value,
    /// Where its nodes are. For JSON, they are found only when they are needed.
    root: OnceCell<Option<Node>>,
    /// The value of each definition of an anchor.
    anchored: Vec<Value>,
    /// The offset of each line feed, found only when a line is asked for.
    line_feeds: OnceCell<Vec<usize>>,
}

impl<'a> Part<'a> {
    /// Reads it. All parts of a file should share one budget.
    pub fn read(self, budget: &mut AliasBudget) -> Result<Document<'a>, Error> {
        let read = self.syntax.read(self.text, budget).map_err(|error| self.locate(error))?;
        Ok(Document::new(self, read))
    }
}

impl<'a> Document<'a> {
    fn new(part: Part<'a>, read: Outlined) -> Self {
        let root = if part.syntax == Syntax::Json { OnceCell::new() } else { OnceCell::from(read.root) };
        Self { part, value: read.value, root, anchored: read.anchored, line_feeds: OnceCell::new() }
    }

    /// The file's line for a path of keys and list indexes, or that of its nearest ancestor that is written out.
    pub fn line_of(&self, path: &[String]) -> usize {
        self.line_at(self.root().map_or(0, |root| root.offset_of(path)))
    }

    /// An error for the first key that a mapping has twice. The value has the later one, as it has for kubectl.
    pub fn repeated_key(&self) -> Option<Error> {
        let key = self.root()?.repeated_key()?;
        Some(Error::at(self.line_at(key.node.span.start), format!("the key {:?} is repeated", key.name)))
    }

    /// Its text, changed as little as possible so that it means `wanted`. No comment is lost, and JSON stays JSON.
    pub fn edit(&self, wanted: &Value) -> Result<String, Error> {
        let Part { text, syntax, .. } = self.part;
        let Some(root) = self.root() else {
            // This is JSON that is not YAML too, as with a key of over 1,024 characters. So it has no comments.
            return Ok(format!("{wanted:#}\n"));
        };
        let original = Original {
            text,
            root,
            value: &self.value,
            anchored: &self.anchored,
            is_json: syntax == Syntax::Json,
            is_in_flow: syntax == Syntax::FlowItem,
        };
        // YAML has too many corners to trust an edit that did more than add lines, so that is read back.
        let is_right = |edited: &Edited| {
            let read_back = || syntax.read(&edited.text, &mut AliasBudget::for_input(&edited.text));
            edited.only_adds_lines || read_back().is_ok_and(|read| read.value == *wanted)
        };
        let edited = [edit::in_place, edit::whole].into_iter().map(|way| way(original, wanted)).find(is_right);
        let cause = "this document cannot be edited as it is written; `-o json` prints the result";
        edited.map(|edited| edited.text).ok_or_else(|| Error::at(self.line_of(&[]), cause))
    }

    fn root(&self) -> Option<&Node> {
        self.root.get_or_init(|| json::outline(self.part.text)).as_ref()
    }

    fn line_at(&self, offset: usize) -> usize {
        let line_feeds = self.line_feeds.get_or_init(|| self.part.text.match_indices('\n').map(|(at, _)| at).collect());
        self.part.lines_before + 1 + line_feeds.partition_point(|at| *at < offset)
    }
}
