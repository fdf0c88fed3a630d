//! No source files of a crate import each other in a circle, so each can be understood from the ones below it.

#![allow(clippy::unwrap_used)]

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use syn::visit::{self, Visit};
use syn::{ItemMod, ItemUse, UseTree, Visibility};

/// A path from the crate's root, such as `["pod", "select"]`.
type ItemPath = Vec<String>;

/// The paths that one file names, as they are written.
#[derive(Default)]
struct Mentions {
    /// What its own code uses.
    used: Vec<ItemPath>,
    /// What it only passes on with `pub use`. A user of such an item depends on the file that defines it.
    exported: Vec<ItemPath>,
}

impl Visit<'_> for Mentions {
    fn visit_item_use(&mut self, item: &ItemUse) {
        let is_private = matches!(item.vis, Visibility::Inherited);
        let list = if is_private { &mut self.used } else { &mut self.exported };
        list.extend(paths_in(&item.tree));
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.used.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }

    fn visit_item_mod(&mut self, module: &ItemMod) {
        // A unit test may use any part of its crate.
        if module.ident != "tests" {
            visit::visit_item_mod(self, module);
        }
    }
}

/// `a::{b, c::d}` gives `a::b` and `a::c::d`.
fn paths_in(tree: &UseTree) -> Vec<ItemPath> {
    match tree {
        UseTree::Path(path) => {
            let prefixed = |rest| [vec![path.ident.to_string()], rest].concat();
            paths_in(&path.tree).into_iter().map(prefixed).collect()
        }
        UseTree::Name(name) => vec![vec![name.ident.to_string()]],
        UseTree::Rename(rename) => vec![vec![rename.ident.to_string()]],
        UseTree::Glob(_) => vec![vec![]],
        UseTree::Group(group) => group.items.iter().flat_map(paths_in).collect(),
    }
}

/// The files of one crate, by their modules' paths.
#[derive(Default)]
struct Crate(BTreeMap<ItemPath, Mentions>);

impl Crate {
    fn add_file(&mut self, module: ItemPath, source: &str) {
        self.0.entry(module).or_default().visit_file(&syn::parse_file(source).unwrap());
    }

    fn add_folder(&mut self, folder: &Path, module: &[String]) {
        for entry in fs::read_dir(folder).unwrap() {
            let path = entry.unwrap().path();
            let name = path.file_stem().unwrap().to_str().unwrap();
            let child = match name {
                "tests" | "bin" => continue,
                "lib" | "main" => module.to_vec(),
                _ => [module, &[name.to_owned()]].concat(),
            };
            if path.is_dir() {
                self.add_folder(&path, &child);
            } else if path.extension().is_some_and(|extension| extension == "rs") {
                self.add_file(child, &fs::read_to_string(&path).unwrap());
            }
        }
    }

    /// The file that defines what `module` calls `written`, or `None` if that is not in this crate.
    fn defining_file(&self, module: &[String], written: &[String]) -> Option<ItemPath> {
        let mut file = module.to_vec();
        for (position, name) in written.iter().enumerate() {
            let child = [file.as_slice(), std::slice::from_ref(name)].concat();
            match name.as_str() {
                "crate" => file.clear(),
                "super" => drop(file.pop()),
                "self" => {}
                _ if self.0.contains_key(&child) => file = child,
                _ if position == 0 => return None,
                _ => {
                    let export = self.0[&file].exported.iter().find(|path| path.last() == Some(name));
                    return match export {
                        Some(path) => self.defining_file(&file, path),
                        None => Some(file),
                    };
                }
            }
        }
        Some(file)
    }

    /// The other files that `module` uses.
    fn imports(&self, module: &ItemPath) -> BTreeSet<ItemPath> {
        let files = self.0[module].used.iter().filter_map(|written| self.defining_file(module, written));
        files.filter(|file| file != module).collect()
    }

    /// The files from which a chain of imports leads back to themselves.
    fn files_in_circles(&self) -> Vec<String> {
        let imports: BTreeMap<_, _> = self.0.keys().map(|module| (module, self.imports(module))).collect();
        let reaches_itself = |start: &&ItemPath| {
            let mut reached = BTreeSet::new();
            let mut pending = Vec::from_iter(&imports[*start]);
            while let Some(file) = pending.pop() {
                if reached.insert(file) {
                    pending.extend(&imports[file]);
                }
            }
            reached.contains(*start)
        };
        self.0.keys().filter(reaches_itself).map(|module| module.join("::")).collect()
    }
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let crates = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let mut circles = BTreeMap::new();
    for entry in fs::read_dir(crates).unwrap() {
        let folder = entry.unwrap().path();
        let mut files = Crate::default();
        files.add_folder(&folder.join("src"), &[]);
        circles.insert(folder, files.files_in_circles());
    }
    circles.retain(|_, files| !files.is_empty());
    assert!(circles.is_empty(), "move what these files share into a file that imports none of them: {circles:#?}");
}

#[test]
fn a_circle_is_found_however_it_is_written() {
    for (child, expected) in [
        ("use super::Shared;", vec!["parent", "parent::child"]),
        ("use crate::{other::Thing, parent::Shared as Renamed};", vec!["parent", "parent::child"]),
        ("fn run() { crate::parent::shared(); }", vec!["parent", "parent::child"]),
        ("use super::Exported;", vec![]),
        ("mod tests { use crate::parent::Shared; }", vec![]),
    ] {
        let mut files = Crate::default();
        files.add_file(vec![], "");
        files.add_file(vec!["parent".into()], "pub use self::leaf::Exported; fn run() { child::run(); }");
        files.add_file(vec!["parent".into(), "leaf".into()], "");
        files.add_file(vec!["parent".into(), "child".into()], child);
        assert_eq!(files.files_in_circles(), expected, "{child}");
    }
}
