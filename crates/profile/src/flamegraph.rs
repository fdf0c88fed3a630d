//! A flame graph as one SVG document, which opens under a name that ends in .svg or .html.
//!
//! Names only ever stand in text nodes. The script adds zoom and search, and the picture is whole without it.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::frames;
use crate::model::{Kind, Profile};

/// Heights, in pixels.
const ROW_HEIGHT: usize = 18;
const HEADER_HEIGHT: usize = 64;
const FOOTER_HEIGHT: usize = 30;
/// A frame with a smaller share of the samples is left out. Its callers keep their width.
const MIN_SHARE: f64 = 0.0001;

/// The call tree. Its nodes are in one list, so that no depth of stack makes anything recurse.
struct Tree {
    nodes: Vec<Node>,
}

/// A frame, with all the samples that reach it through the same callers.
#[derive(Default)]
struct Node {
    count: u64,
    kind: Option<Kind>,
    /// From each callee's name to its index in the tree.
    children: BTreeMap<String, usize>,
}

/// A node at its place in the picture.
struct Bar<'a> {
    name: &'a str,
    node: &'a Node,
    depth: usize,
    /// The number of samples to its left.
    start: u64,
}

/// The profile as an SVG document.
pub fn write(profile: &Profile, title: &str) -> String {
    let tree = Tree::of(profile);
    let mut bars = String::new();
    let mut rows = 0;
    let mut pending = vec![Bar { name: "all", node: &tree.nodes[Tree::ROOT], depth: 0, start: 0 }];
    while let Some(bar) = pending.pop() {
        draw(&bar, &tree, &mut bars);
        rows = rows.max(bar.depth + 1);
        let mut start = bar.start;
        for (name, index) in &bar.node.children {
            let node = &tree.nodes[*index];
            if tree.share(node.count) >= MIN_SHARE {
                pending.push(Bar { name, node, depth: bar.depth + 1, start });
            }
            start += node.count;
        }
    }
    format!(
        include_str!("flamegraph.svg"),
        height = HEADER_HEIGHT + rows * ROW_HEIGHT + FOOTER_HEIGHT,
        title = escape(title),
        summary = escape(&profile.summary()),
        frames = bars,
        script = include_str!("flamegraph.js"),
    )
}

impl Tree {
    const ROOT: usize = 0;

    fn of(profile: &Profile) -> Self {
        let mut nodes = vec![Node { count: profile.total(), ..Node::default() }];
        for sample in &profile.samples {
            let mut current = Self::ROOT;
            for frame in frames::from_root(profile, sample) {
                let next_free = nodes.len();
                current = *nodes[current].children.entry(frame.name).or_insert(next_free);
                if current == next_free {
                    nodes.push(Node { kind: frame.kind, ..Node::default() });
                }
                nodes[current].count += sample.count;
            }
        }
        Self { nodes }
    }

    /// A number of samples as a share of all, from 0 to 1.
    fn share(&self, count: u64) -> f64 {
        count as f64 / self.nodes[Self::ROOT].count.max(1) as f64
    }
}

/// Appends a bar as an `svg` element of its own, which clips the label. The script reads its `data-` attributes.
fn draw(bar: &Bar<'_>, tree: &Tree, out: &mut String) {
    let Bar { depth, start, .. } = *bar;
    let count = bar.node.count;
    let x = 100.0 * tree.share(start);
    let y = HEADER_HEIGHT + depth * ROW_HEIGHT;
    let width = 100.0 * tree.share(count);
    let fill = colour(bar.node.kind, bar.name);
    let name = escape(bar.name);
    // Writing to a String cannot fail.
    let _ = writeln!(
        out,
        r#"<svg x="{x:.4}%" y="{y}" width="{width:.4}%" height="17" data-start="{start}" data-count="{count}" data-depth="{depth}"><title>{name}: {count} samples, {width:.2}%</title><rect width="100%" height="17" fill="{fill}"/><text x="3" y="13">{name}</text></svg>"#
    );
}

/// Escapes text to ASCII, which reads the same whatever encoding a browser assumes. What XML cannot hold is replaced.
fn escape(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}') {
            out.push_str("&#65533;");
        } else if matches!(character, '&' | '<' | '>') || !character.is_ascii() {
            out.push_str(&format!("&#{};", u32::from(character)));
        } else {
            out.push(character);
        }
    }
    out
}

/// A bar's colour. The hue tells the kind. The shade follows the name, so that neighbours differ and a function keeps it.
fn colour(kind: Option<Kind>, name: &str) -> String {
    let hash = name.bytes().fold(0u32, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into()));
    let shade = hash % 12;
    let (hue, saturation) = match kind {
        None => (215, 15),
        Some(Kind::Native) => (22, 90),
        Some(Kind::Kernel) => (46, 85),
        Some(Kind::Go) => (185, 60),
        Some(Kind::Cpython | Kind::Ruby | Kind::Php | Kind::Perl) => (210, 80),
        Some(Kind::Jvm | Kind::V8js | Kind::Dotnet | Kind::Jit) => (110, 50),
        Some(Kind::Marker) => (350, 85),
    };
    format!("hsl({},{saturation}%,{}%)", hue + shade, 68 + shade)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Attributes, Sample};

    #[test]
    fn names_become_plain_ascii_text() {
        for (text, escaped) in [
            ("Vec<T>::push &", "Vec&#60;T&#62;::push &#38;"),
            ("caf\u{e9}", "caf&#233;"),
            ("a\nb\u{ffff}", "a&#65533;b&#65533;"),
        ] {
            assert_eq!(escape(text), escaped);
        }
    }

    #[test]
    fn bars_stand_in_the_order_of_their_names_and_one_too_narrow_leaves_a_gap() {
        let sample = |(thread, count): (&str, u64)| Sample { thread: thread.into(), count, ..Sample::default() };
        let samples = [("c", 74_999), ("b", 1), ("a", 20_000), ("a", 5_000)].map(sample).into();
        let svg = write(&Profile { processes: vec![Attributes::new()], samples, ..Profile::default() }, "");
        assert!(svg.contains(r#"<svg x="0.0000%" y="82" width="25.0000%" height="17" data-start="0" "#));
        assert!(svg.contains(r#"<svg x="25.0010%" y="82" width="74.9990%" height="17" data-start="25001" "#));
        assert!(!svg.contains("<title>b: "));
    }
}
