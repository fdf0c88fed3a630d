//! The docs say what the program does.

use binnacle_api::{NoteCode, Reason};

use crate::support::{output, read};

#[test]
fn every_code_is_listed() {
    let page = read("docs/reasons.md");
    for code in Reason::ALL.iter().map(|reason| reason.code()).chain(NoteCode::ALL.iter().map(|note| note.code())) {
        assert!(page.contains(&format!("| `{code}` |")), "{code}");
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
