//! The docs say what the program does.

use binnacle_api::{NoteCode, Reason};

use crate::support::{ROOT, output, read};

#[test]
fn every_code_is_listed() {
    let page = read("docs/reasons.md");
    for code in Reason::ALL.iter().map(|reason| reason.code()).chain(NoteCode::ALL.iter().map(|note| note.code())) {
        assert!(page.contains(&format!("| `{code}` |")), "{code}");
    }
}

fn anchor(heading: &str) -> String {
    heading.to_lowercase().replace(' ', "-").replace(|letter: char| !letter.is_alphanumeric() && letter != '-', "")
}

#[test]
fn every_link_leads_somewhere() {
    let root = std::path::Path::new(ROOT);
    let pages =
        root.join("docs").read_dir().unwrap().chain(root.read_dir().unwrap()).map(|entry| entry.unwrap().path());
    for page in pages.filter(|path| path.extension().is_some_and(|extension| extension == "md")) {
        let text = std::fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).map(|rest| rest.split_once(')').unwrap().0);
        for link in links.filter(|link| !link.contains("://")) {
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.parent().unwrap().join(file) };
            let has_anchor = || {
                let text = std::fs::read_to_string(&target).unwrap();
                text.lines().filter_map(|line| line.split_once("# ")).any(|(_, heading)| anchor(heading) == wanted)
            };
            assert!(target.exists() && (wanted.is_empty() || has_anchor()), "{page:?}: {link}");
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
