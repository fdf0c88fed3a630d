//! Picks the main program in a tree of processes.

use std::time::Duration;

use super::language::Language;
use super::program::Kind;
use super::tree::Node;

/// A process that is younger than this may be one step of a start script.
const LASTING: Duration = Duration::from_secs(10);

/// The main program of a tree.
pub struct Choice<'a> {
    /// Its process. This is the root if there are only launchers.
    pub main: &'a Node,
    /// The languages of the other lasting programs.
    pub other_languages: Vec<Language>,
    /// Whether the choice would stand if all the processes were older.
    pub is_settled: bool,
}

/// Picks the main program. `None` if it may be one that cannot be read.
pub fn main_program(root: &Node) -> Option<Choice<'_>> {
    let programs = programs_behind_launchers(root);
    // Of equals, the one that was started first wins.
    let Some(main) = programs.iter().copied().rev().max_by_key(|node| (is_lasting(node), Rank::of(node))) else {
        let is_hidden = all_of(root).iter().any(|node| node.has_hidden_child);
        return (!is_hidden).then_some(Choice { main: root, other_languages: Vec::new(), is_settled: false });
    };
    let is_settled = is_lasting(main) && programs.iter().all(|other| Rank::of(other) <= Rank::of(main));

    let others = all_of(root).into_iter().filter(|node| is_lasting(node) && !is_named_launcher(node));
    let mut other_languages = Vec::from_iter(others.map(language));
    other_languages.retain(|other| ![Language::Native, language(main)].contains(other));
    other_languages.sort();
    other_languages.dedup();
    Some(Choice { main, other_languages, is_settled })
}

/// How likely a program is to be the one that the container is for. An earlier field outweighs all later ones.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    /// It is no database or proxy, and no helper that idles in the background.
    may_be_application: bool,
    has_socket: bool,
    is_in_foreground: bool,
    has_runtime: bool,
}

impl Rank {
    fn of(node: &Node) -> Self {
        Self {
            may_be_application: node.known_as.is_none() && (node.has_socket || !node.is_in_background),
            has_socket: node.has_socket,
            is_in_foreground: !node.is_in_background,
            has_runtime: language(node) != Language::Native,
        }
    }
}

/// The outermost processes that are no launchers. What such a program starts is its own business.
fn programs_behind_launchers(node: &Node) -> Vec<&Node> {
    let below = || Vec::from_iter(node.children.iter().flat_map(programs_behind_launchers));
    if is_named_launcher(node) {
        return below();
    }
    if acts_as_launcher(node) {
        // A program that waits for a native tool, such as `ffmpeg`, is more likely at work than a launcher.
        let mut programs = below();
        programs.retain(|program| language(program) != Language::Native || program.known_as.is_some());
        if !programs.is_empty() {
            return programs;
        }
    }
    vec![node]
}

fn is_named_launcher(node: &Node) -> bool {
    node.known_as.is_some_and(|known| known.kind == Kind::Launcher)
}

/// Whether an unknown compiled program talks to no one, and so has nothing to do but look after its children.
fn acts_as_launcher(node: &Node) -> bool {
    let may_be_launcher = match language(node) {
        Language::Native => true,
        // A program in Go may be the application, so it takes more to pass over it.
        Language::Go => node.is_waiting,
        _ => false,
    };
    may_be_launcher && node.known_as.is_none() && !node.has_socket
}

fn is_lasting(node: &Node) -> bool {
    node.age >= LASTING
}

fn language(node: &Node) -> Language {
    node.loaded.runtime.language
}

fn all_of(node: &Node) -> Vec<&Node> {
    std::iter::once(node).chain(node.children.iter().flat_map(all_of)).collect()
}

#[cfg(test)]
mod tests {
    use Language::*;

    use super::super::binary::Runtime;
    use super::super::known;
    use super::super::loaded::Loaded;
    use super::*;

    /// A process, described by its name and then by words for what is true of it.
    fn node(language: Language, description: &str, children: impl Into<Vec<Node>>) -> Node {
        let name = description.split(' ').next().unwrap();
        let is = |word| description.contains(word);
        Node {
            pid: 1,
            loaded: Loaded { executable: name.into(), runtime: Runtime { language, version: None }, libc: None },
            known_as: known::by_name(language, name),
            age: if is("young") { LASTING / 2 } else { LASTING },
            has_socket: is("socket"),
            is_in_background: is("&"),
            is_waiting: is("waits"),
            has_hidden_child: is("hides"),
            children: children.into(),
        }
    }

    fn leaf(language: Language, description: &str) -> Node {
        node(language, description, [])
    }

    fn shell(children: impl Into<Vec<Node>>) -> Node {
        node(Native, "sh", children)
    }

    #[test]
    fn the_main_program_is_behind_launchers_and_above_its_helpers() {
        for (root, expected) in [
            (shell([]), "sh"),
            (node(Native, "tini", [shell([leaf(Native, "sleep")])]), "tini"),
            (node(Native, "tini", [node(Nodejs, "npm", [shell([leaf(Nodejs, "app")])])]), "app"),
            (shell([leaf(Java, "app &"), leaf(Native, "tail")]), "app"),
            (shell([leaf(Java, "app"), leaf(Native, "sed")]), "app"),
            (shell([leaf(Java, "app"), leaf(Python, "helper &")]), "app"),
            (shell([leaf(Java, "app socket &"), leaf(Python, "helper")]), "app"),
            (shell([leaf(Native, "app"), leaf(Perl, "helper &")]), "app"),
            (shell([leaf(Native, "redis-server socket"), leaf(Python, "helper &")]), "redis-server"),
            (shell([leaf(Native, "epmd socket"), leaf(Native, "redis-server socket")]), "redis-server"),
            (node(Python, "supervisord", [leaf(Php, "app socket"), leaf(Native, "nginx socket")]), "app"),
            (node(Java, "app waits", [leaf(Python, "helper")]), "app"),
            (node(Go, "app waits socket", [shell([leaf(Python, "helper")])]), "app"),
            (node(Go, "app waits", [leaf(Native, "ffmpeg")]), "app"),
            (node(Go, "app", [leaf(Python, "helper")]), "app"),
            (node(Native, "app socket", [leaf(Python, "helper")]), "app"),
            (node(Native, "postgres", [leaf(Python, "helper")]), "postgres"),
            (node(Native, "unknown", [leaf(Python, "app")]), "app"),
            (node(Go, "unknown waits", [leaf(Native, "nginx")]), "nginx"),
        ] {
            assert_eq!(main_program(&root).unwrap().main.loaded.executable, expected, "{root:#?}");
        }
    }

    #[test]
    fn a_choice_is_settled_once_no_young_process_can_change_it() {
        for (root, expected, is_settled) in [
            (shell([]), "sh", false),
            (shell([leaf(Java, "app young")]), "app", false),
            (shell([leaf(Java, "app")]), "app", true),
            (shell([leaf(Java, "app socket"), leaf(Native, "curl young socket")]), "app", true),
            (shell([leaf(Native, "nginx socket"), leaf(Java, "app young")]), "nginx", false),
        ] {
            let choice = main_program(&root).unwrap();
            assert_eq!((&*choice.main.loaded.executable, choice.is_settled), (expected, is_settled), "{root:#?}");
        }
    }

    #[test]
    fn other_languages_are_those_of_other_lasting_programs() {
        let app = node(Java, "app socket", [leaf(Ruby, "helper"), leaf(Perl, "helper young"), leaf(Java, "worker")]);
        let root = node(Python, "supervisord", [app, leaf(Ruby, "other"), leaf(Go, "other"), leaf(Native, "other")]);
        assert_eq!(main_program(&root).unwrap().other_languages, [Go, Ruby]);
    }

    #[test]
    fn a_launcher_of_what_cannot_be_read_gives_no_answer() {
        assert!(main_program(&shell([leaf(Native, "sudo hides")])).is_none());
        assert!(main_program(&shell([leaf(Native, "sudo hides"), leaf(Java, "app")])).is_some());
    }
}
