//! A flame graph as one SVG document. In a difference, the colours show the change.
//!
//! Names only ever stand in text nodes. The script adds zoom and search, and the picture is whole without it.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::event::Event;
use crate::model::{Kind, Profile};
use crate::view::{Stack, View};

/// Heights, in pixels.
const ROW_HEIGHT: usize = 18;
const HEADER_HEIGHT: usize = 64;
const FOOTER_HEIGHT: usize = 30;
/// A frame with a smaller share of the samples is left out. Its callers keep their width.
const MIN_SHARE: f64 = 0.0001;

/// The call tree. Its nodes are in one list, so that no depth of stack makes anything recurse.
struct Tree<'a> {
    nodes: Vec<Node<'a>>,
    profile: &'a Profile,
    is_difference: bool,
}

/// A frame, with all the samples that reach it through the same callers.
#[derive(Default)]
struct Node<'a> {
    count: u64,
    base_count: u64,
    kind: Option<Kind>,
    /// From each callee's name to its index in the tree.
    children: BTreeMap<&'a str, usize>,
}

/// A node at its place in the picture.
struct Bar<'a> {
    name: &'a str,
    node: &'a Node<'a>,
    depth: usize,
    /// The number of samples to its left.
    start: u64,
}

/// The view as an SVG document.
pub fn write(view: &View<'_>, title: &str) -> String {
    let tree = Tree::of(view);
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
    let legend =
        if tree.is_difference { ". Red has a larger share than in the base, and blue a smaller one" } else { "" };
    format!(
        include_str!("flamegraph.svg"),
        height = HEADER_HEIGHT + rows * ROW_HEIGHT + FOOTER_HEIGHT,
        title = escape(title),
        summary = escape(&(tree.profile.summary() + legend)),
        frames = bars,
        script = include_str!("flamegraph.js"),
    )
}

impl<'a> Tree<'a> {
    const ROOT: usize = 0;

    fn of(view: &'a View<'a>) -> Self {
        let mut tree =
            Self { nodes: vec![Node::default()], profile: view.side.profile, is_difference: view.base.is_some() };
        for stack in &view.side.stacks {
            tree.along(stack, view, |node| node.count += stack.sample.count);
        }
        for stack in view.base.iter().flat_map(|base| &base.stacks) {
            tree.along(stack, view, |node| node.base_count += stack.sample.count);
        }
        tree
    }

    /// Visits the nodes of a stack from the root, and makes those that are missing.
    fn along(&mut self, stack: &Stack<'_>, view: &'a View<'a>, visit: impl Fn(&mut Node<'a>)) {
        let mut current = Self::ROOT;
        visit(&mut self.nodes[current]);
        for function in stack.shown().map(|frame| &view.functions[frame.function]) {
            let next_free = self.nodes.len();
            current = *self.nodes[current].children.entry(&function.name).or_insert(next_free);
            if current == next_free {
                self.nodes.push(Node { kind: function.kind, ..Node::default() });
            }
            visit(&mut self.nodes[current]);
        }
    }

    /// A count as a share of all, from 0 to 1.
    fn share(&self, count: u64) -> f64 {
        count as f64 / self.nodes[Self::ROOT].count.max(1) as f64
    }

    /// The share that a node had in the base, if there is one.
    fn base_share(&self, node: &Node<'_>) -> Option<f64> {
        self.is_difference.then(|| node.base_count as f64 / self.nodes[Self::ROOT].base_count.max(1) as f64)
    }
}

/// Appends a bar as an `svg` element of its own, which clips the label. The script reads its `data-` attributes.
fn draw(bar: &Bar<'_>, tree: &Tree<'_>, out: &mut String) {
    let Bar { depth, start, .. } = *bar;
    let count = bar.node.count;
    let x = 100.0 * tree.share(start);
    let y = HEADER_HEIGHT + depth * ROW_HEIGHT;
    let width = 100.0 * tree.share(count);
    let name = escape(bar.name);
    let amount = match tree.profile.event {
        Event::Cpu => format!("{count} samples"),
        Event::OffCpu | Event::Wall => format!("{:.3} s", tree.profile.seconds(count)),
    };
    let (fill, before) = match tree.base_share(bar.node) {
        Some(before) => (colour_of_change(before, tree.share(count)), format!(", and {:.2}% before", 100.0 * before)),
        None => (colour(bar.node.kind, bar.name), String::new()),
    };
    // Writing to a String cannot fail.
    let _ = writeln!(
        out,
        r#"<svg x="{x:.4}%" y="{y}" width="{width:.4}%" height="17" data-start="{start}" data-count="{count}" data-depth="{depth}"><title>{name}: {amount}, {width:.2}%{before}</title><rect width="100%" height="17" fill="{fill}"/><text x="3" y="13">{name}</text></svg>"#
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

/// Red for a share that has grown, and blue for one that has shrunk. What is new is fully red.
fn colour_of_change(before: f64, now: f64) -> String {
    let change = (now - before) / now.max(before).max(f64::MIN_POSITIVE);
    format!("hsl({},80%,{:.0}%)", if change > 0.0 { 5 } else { 215 }, 95.0 - 30.0 * change.abs())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Attributes, Sample};
    use crate::testing::profile;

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
        let profile = Profile { processes: vec![Attributes::new()], samples, ..Profile::default() };
        let svg = write(&View::new(&profile, None), "");
        assert!(svg.contains(r#"<svg x="0.0000%" y="82" width="25.0000%" height="17" data-start="0" "#));
        assert!(svg.contains(r#"<svg x="25.0010%" y="82" width="74.9990%" height="17" data-start="25001" "#));
        assert!(!svg.contains("<title>b: "));
    }

    #[test]
    fn a_difference_has_the_profiles_widths_and_the_colours_of_the_change() {
        let (base, now) = (profile(&["a 10"]), profile(&["a 1", "b 1"]));
        let svg = write(&View::new(&now, Some(&base)), "");
        for (title, fill) in [
            ("a: 1 samples, 50.00%, and 100.00% before", "215,80%,80%"),
            ("b: 1 samples, 50.00%, and 0.00% before", "5,80%,65%"),
        ] {
            assert!(svg.lines().any(|bar| bar.contains(title) && bar.contains(fill)), "{svg}");
        }
    }
}
