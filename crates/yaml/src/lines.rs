//! The line of each field. Built only when a message needs one.

use std::collections::HashMap;

use granit_parser::Event;

#[derive(Debug, Default)]
pub(crate) struct Lines {
    line: usize,
    children: HashMap<String, Lines>,
}

struct Open {
    lines: Lines,
    is_list: bool,
    key: Option<(String, usize)>,
}

impl Lines {
    pub(crate) fn of(text: &str) -> Self {
        let mut open: Vec<Open> = Vec::new();
        for (event, span) in crate::parser(text, crate::Dialect::Kubectl).map_while(Result::ok) {
            let mut lines = Lines { line: span.start.line(), children: HashMap::new() };
            match event {
                Event::SequenceStart { .. } | Event::MappingStart { .. } => {
                    open.push(Open { lines, is_list: matches!(event, Event::SequenceStart { .. }), key: None });
                    continue;
                }
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                    lines = open.pop().map_or(lines, |closed| closed.lines)
                }
                Event::Scalar { .. } | Event::Alias { .. } => {}
                _ => continue,
            }
            let Some(parent) = open.last_mut() else { return lines };
            let children = &mut parent.lines.children;
            if parent.is_list {
                children.insert(children.len().to_string(), lines);
            } else if let Some((key, line)) = parent.key.take() {
                children.insert(key, Lines { line, ..lines });
            } else {
                parent.key = Some((event.scalar().map_or("", |(text, _)| text).to_owned(), lines.line));
            }
        }
        Lines::default()
    }

    /// The line of the field, or of its nearest ancestor that is written out.
    pub(crate) fn find(&self, path: &[String]) -> usize {
        match path.split_first().and_then(|(step, rest)| Some((self.children.get(step)?, rest))) {
            Some((child, rest)) => child.find(rest),
            None => self.line.max(1),
        }
    }
}
