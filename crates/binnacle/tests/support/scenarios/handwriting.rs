//! Writes objects as people do: with comments everywhere, mixed styles and quotes, anchors and merges.

use binnacle_yaml::Style;
use serde_json::{Map, Value};

/// The objects as one YAML file. Each comment is `# note N.`, with a number of its own.
pub fn write(objects: &[Value], seed: u64) -> String {
    let mut writer = Writer { random: fastrand::Rng::with_seed(seed), comments: 0, anchors: Vec::new(), indent: 2 };
    objects.iter().map(|object| writer.document(object)).collect()
}

/// The comments of such a file, sorted.
pub fn comments(text: &str) -> Vec<&str> {
    let mut found = Vec::from_iter(text.split("# note ").skip(1).map(|rest| rest.split('.').next().unwrap()));
    found.sort();
    found
}

struct Writer {
    random: fastrand::Rng,
    comments: usize,
    /// The value of each anchor so far, which is `None` until its node has ended.
    anchors: Vec<Option<Value>>,
    indent: usize,
}

impl Writer {
    fn document(&mut self, object: &Value) -> String {
        self.anchors.clear();
        self.indent = self.random.usize(2..=4);
        let text = format!("---\n{}", self.block_entries(object, 0));
        if self.one_in(5) { text.replace('\n', "\r\n") } else { text }
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.random.usize(..count) == 0
    }

    /// Ends a line, with a comment now and then.
    fn line_end(&mut self) -> String {
        self.comments += 1;
        if self.one_in(4) { format!(" # note {}.\n", self.comments) } else { "\n".into() }
    }

    /// The entries of a list or a mapping, each with its key. A mapping merges an anchor if it has all of its keys.
    fn entries<'v>(&mut self, value: &'v Value) -> (Option<String>, Vec<(Option<&'v String>, &'v Value)>) {
        let Value::Object(fields) = value else {
            return (None, value.as_array().unwrap().iter().map(|item| (None, item)).collect());
        };
        let fits = |base: &&Map<_, _>| !base.is_empty() && base.keys().all(|key| fields.contains_key(key));
        let base =
            |(name, anchor): (usize, &Option<Value>)| Some((name, anchor.as_ref()?.as_object().filter(fits)?.clone()));
        let merged = self.anchors.iter().enumerate().find_map(base).filter(|_| self.random.bool());
        let own =
            fields.iter().filter(|(key, field)| merged.as_ref().is_none_or(|(_, base)| base.get(*key) != Some(field)));
        let own = own.map(|(key, field)| (Some(key), field)).collect();
        (merged.map(|(name, _)| format!("<<: *a{name}")), own)
    }

    fn block_entries(&mut self, value: &Value, column: usize) -> String {
        let (merge, entries) = self.entries(value);
        let mut out = merge.map(|merge| format!("{:column$}{merge}{}", "", self.line_end())).unwrap_or_default();
        for (key, entry) in entries {
            if self.one_in(8) {
                out += &(" ".repeat(self.random.usize(..=column + 2)) + &self.line_end());
            }
            let start = key.map_or("-".into(), |key| self.scalar(&key.as_str().into()) + ":");
            out += &format!("{:column$}{start}{}", "", self.block_value(entry, column, key.is_some()));
        }
        out
    }

    /// A value after its key or dash, to the end of its last line.
    fn block_value(&mut self, value: &Value, column: usize, has_key: bool) -> String {
        if !has_entries(value) || self.alias(value).is_some() || self.one_in(8) {
            return format!(" {}{}", self.flow(value, column + 2), self.line_end());
        }
        let stays_under_key = has_key && value.is_array() && self.random.bool();
        let inner = if stays_under_key { column } else { column + self.indent };
        self.anchored(value, |writer, anchor| {
            let entries = writer.block_entries(value, inner);
            let starts_with_entry =
                entries.len() - entries.trim_start().len() == inner && !entries.trim_start().starts_with('#');
            if !has_key && anchor.is_empty() && starts_with_entry && !entries[..inner].contains('\n') {
                entries[column + 1..].into()
            } else {
                format!(" {anchor}{}{entries}", writer.line_end())
            }
        })
    }

    fn flow(&mut self, value: &Value, column: usize) -> String {
        if let Some(alias) = self.alias(value) {
            return alias;
        }
        self.anchored(value, |writer, anchor| {
            if !has_entries(value) {
                return format!("{anchor}{}", writer.scalar(value));
            }
            let has_lines = writer.random.bool();
            let gap = |writer: &mut Self| if has_lines { writer.line_end() + &" ".repeat(column) } else { " ".into() };
            let (merge, entries) = writer.entries(value);
            let mut parts = Vec::from_iter(merge);
            for (key, entry) in entries {
                let key = key.map(|key| writer.scalar(&key.as_str().into()) + ": ").unwrap_or_default();
                parts.push(gap(writer) + &key + &writer.flow(entry, column + 2));
            }
            let end = if writer.random.bool() { "," } else { "" }.to_owned() + &gap(writer);
            let (opening, closing) = if value.is_array() { ('[', ']') } else { ('{', '}') };
            format!("{anchor}{opening}{}{end}{closing}", parts.join(","))
        })
    }

    fn alias(&self, value: &Value) -> Option<String> {
        self.anchors.iter().position(|anchor| anchor.as_ref() == Some(value)).map(|name| format!("*a{name}"))
    }

    /// Writes a node, and gives it an anchor now and then.
    fn anchored(&mut self, value: &Value, write: impl FnOnce(&mut Self, &str) -> String) -> String {
        if !self.one_in(5) {
            return write(self, "");
        }
        let name = self.anchors.len();
        self.anchors.push(None);
        let text = write(self, &format!("&a{name} "));
        self.anchors[name] = Some(value.clone());
        text
    }

    fn scalar(&mut self, value: &Value) -> String {
        let Value::String(text) = value else { return value.to_string() };
        let is_word = text.chars().all(|each| each.is_ascii_alphanumeric() || "./-_".contains(each));
        match self.random.usize(..4) {
            0 if !text.contains('\n') => format!("'{}'", text.replace('\'', "''")),
            1 | 2 if is_word => binnacle_yaml::write(value, Style::MANIFEST).trim_end().into(),
            _ => value.to_string(),
        }
    }
}

fn has_entries(value: &Value) -> bool {
    value.as_array().is_some_and(|items| !items.is_empty())
        || value.as_object().is_some_and(|fields| !fields.is_empty())
}
