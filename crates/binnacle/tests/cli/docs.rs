//! The docs say what the program does.

use std::path::{Path, PathBuf};

use binnacle_api::{NoteCode, Reason};

use crate::support::{ROOT, output, read};

#[test]
fn every_code_is_listed() {
    let page = read("docs/reasons.md");
    for code in Reason::ALL.iter().map(|reason| reason.code()).chain(NoteCode::ALL.iter().map(|note| note.code())) {
        assert!(page.contains(&format!("| `{code}` |")), "{code}");
    }
}

/// The anchor that GitHub gives a heading.
fn anchor(heading: &str) -> String {
    heading.to_lowercase().replace(' ', "-").replace(|letter: char| !letter.is_alphanumeric() && letter != '-', "")
}

fn has_anchor(page: &Path, wanted: &str) -> bool {
    let text = std::fs::read_to_string(page).unwrap();
    text.lines().filter_map(|line| line.split_once("# ")).any(|(_, heading)| anchor(heading) == wanted)
}

/// The Markdown files at the top of the repository and in `docs`.
fn pages() -> Vec<PathBuf> {
    let root = Path::new(ROOT);
    let entries = root.join("docs").read_dir().unwrap().chain(root.read_dir().unwrap());
    let paths = entries.map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "md")).collect()
}

#[test]
fn every_link_leads_somewhere() {
    for page in pages() {
        let text = std::fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).map(|rest| rest.split_once(')').unwrap().0);
        for link in links.filter(|link| !link.contains("://")) {
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.parent().unwrap().join(file) };
            assert!(target.exists() && (wanted.is_empty() || has_anchor(&target, wanted)), "{page:?}: {link}");
        }
    }
}

#[test]
fn the_chart_has_the_current_crds_and_version() {
    assert!(read("charts/binnacle/files/crds.yaml") == output("crds", ""), "run `just crds`");
    let chart = crate::support::yaml(&read("charts/binnacle/Chart.yaml"));
    assert_eq!([&chart["version"], &chart["appVersion"]], [env!("CARGO_PKG_VERSION"); 2]);
}

#[test]
fn the_readme_shows_real_output() {
    let readme = read("README.md");
    let (_, shown) = readme.split_once("$ cargo run -q -- ").unwrap();
    let (command, shown) = shown.split_once("```").unwrap().0.split_once('\n').unwrap();
    let real = output(command, "");
    let mut lines = real.lines();
    for line in shown.lines().filter(|line| line.trim() != "...") {
        assert!(lines.any(|real| real == line), "{line}");
    }
}
