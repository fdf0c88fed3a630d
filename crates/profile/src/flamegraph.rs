//! A flame graph as one SVG document, which opens under a name that ends in .svg or .html.
//!
//! Names only ever stand in text nodes. The script adds zoom and search, and the picture is whole without it.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::{Kind, Profile};

const ROW: usize = 18;
const HEADER: usize = 64;
const FOOTER: usize = 30;
/// Narrower frames are left out, as a share of the whole. Their callers keep their width.
const NARROWEST: f64 = 0.0001;

#[derive(Default)]
struct Node {
    count: u64,
    kind: Option<Kind>,
    children: BTreeMap<String, usize>,
}

/// To ASCII, which reads the same whatever encoding a browser assumes. What XML cannot hold is replaced.
fn escape(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            _ if character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}') => out.push_str("&#65533;"),
            '&' | '<' | '>' | '\u{80}'.. => out.push_str(&format!("&#{};", u32::from(character))),
            _ => out.push(character),
        }
    }
    out
}

/// The hue tells the kind. The shade follows the name, so that neighbours differ and a function keeps its colour.
fn colour(kind: Option<Kind>, name: &str) -> String {
    let shade = name.bytes().fold(0u32, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into())) % 12;
    let (hue, saturation) = match kind {
        None => (215, 15),
        Some(Kind::Native) => (22, 90),
        Some(Kind::Kernel) => (46, 85),
        Some(Kind::Go) => (185, 60),
        Some(Kind::Cpython) => (210, 80),
        Some(Kind::Jvm | Kind::V8js | Kind::Dotnet | Kind::Jit) => (110, 50),
        Some(Kind::Marker) => (350, 85),
    };
    format!("hsl({},{saturation}%,{}%)", hue + shade, 68 + shade)
}

fn tree(profile: &Profile) -> Vec<Node> {
    let mut nodes = vec![Node { count: profile.total(), ..Node::default() }];
    for sample in &profile.samples {
        let mut at = 0;
        for (label, kind) in profile.labels(sample) {
            let fresh = nodes.len();
            at = *nodes[at].children.entry(label).or_insert(fresh);
            nodes.extend((at == fresh).then(|| Node { kind, ..Node::default() }));
            nodes[at].count += sample.count;
        }
    }
    nodes
}

pub fn write(profile: &Profile, title: &str) -> String {
    let nodes = tree(profile);
    let share = |count: u64| count as f64 / nodes[0].count.max(1) as f64;
    let (mut frames, mut rows) = (String::new(), 0);
    let mut pending = vec![("all", 0, 0, 0)];
    while let Some((name, index, depth, start)) = pending.pop() {
        let Node { count, kind, children } = &nodes[index];
        let (x, y, width) = (100.0 * share(start), HEADER + depth * ROW, 100.0 * share(*count));
        let (fill, name) = (colour(*kind, name), escape(name));
        // Writing to a String cannot fail. A nested svg clips its label.
        let _ = writeln!(
            frames,
            r#"<svg x="{x:.4}%" y="{y}" width="{width:.4}%" height="17" data-start="{start}" data-count="{count}" data-depth="{depth}"><title>{name}: {count} samples, {width:.2}%</title><rect width="100%" height="17" fill="{fill}"/><text x="3" y="13">{name}</text></svg>"#
        );
        rows = rows.max(depth + 1);
        let mut next = start;
        for (name, &child) in children {
            pending.extend((share(nodes[child].count) >= NARROWEST).then_some((name.as_str(), child, depth + 1, next)));
            next += nodes[child].count;
        }
    }
    format!(
        include_str!("flamegraph.svg"),
        height = HEADER + rows * ROW + FOOTER,
        title = escape(title),
        summary = escape(&profile.summary()),
        frames = frames,
        script = include_str!("flamegraph.js"),
    )
}
