//! Gives functions that share a name, such as `run` in `billing.py` and in `search.py`, names of their own.

use std::collections::{BTreeSet, HashMap};

use crate::model::{Kind, Line, Profile};

/// The most parts of a path that go into a name.
const MAX_DEPTH: usize = 8;
/// The files that stand for their folder.
const PACKAGE_FILES: [&str; 2] = ["__init__", "index"];

/// For each name that needs it, how many parts from the end of its file's path tell its functions apart.
pub struct Labels<'a> {
    depths: HashMap<&'a str, usize>,
}

impl<'a> Labels<'a> {
    /// Looks through some profiles that are shown together.
    ///
    /// Only the files within one profile must stay apart. So a function is the same in two releases that are in different folders.
    pub fn of(profiles: &[&'a Profile]) -> Self {
        let mut files_by_name: HashMap<&str, Vec<BTreeSet<&str>>> = HashMap::new();
        for (index, profile) in profiles.iter().enumerate() {
            for location in &profile.locations {
                for line in location.lines.iter().filter(|line| needs_file(line, location.kind)) {
                    let files =
                        files_by_name.entry(&line.function).or_insert_with(|| vec![BTreeSet::new(); profiles.len()]);
                    files[index].insert(&line.file);
                }
            }
        }
        let depths = files_by_name.into_iter().filter_map(|(name, files)| Some((name, depth_for(&files)?)));
        Self { depths: depths.collect() }
    }

    /// The name to show for a function.
    pub fn name_of(&self, line: &Line, kind: Kind) -> String {
        match self.depths.get(line.function.as_str()) {
            Some(depth) if needs_file(line, kind) => format!("{}.{}", module(&line.file, *depth), line.function),
            _ => line.function.clone(),
        }
    }
}

/// Whether a function's name may say too little. Those of Java, .NET, Go, C++ and Rust have their package already.
fn needs_file(line: &Line, kind: Kind) -> bool {
    let has_package = match kind {
        Kind::Jvm | Kind::Dotnet | Kind::Go => true,
        Kind::Native => line.function.contains("::"),
        _ => false,
    };
    !has_package && !line.file.is_empty()
}

/// The least depth that keeps each profile's files apart. `None` if there is only one function.
fn depth_for(files_by_profile: &[BTreeSet<&str>]) -> Option<usize> {
    let modules = |files: &BTreeSet<&str>, depth| BTreeSet::from_iter(files.iter().map(|file| module(file, depth)));
    let keeps_apart = |depth: &usize| files_by_profile.iter().all(|files| modules(files, *depth).len() == files.len());
    let depth = (1..=MAX_DEPTH).find(keeps_apart).unwrap_or(MAX_DEPTH);
    let all = files_by_profile.iter().flatten().copied().collect();
    (modules(&all, depth).len() > 1).then_some(depth)
}

/// The last parts of a path, without the file's ending, as in `shop.billing`.
fn module(path: &str, depth: usize) -> String {
    let mut parts = Vec::from_iter(path.split('/').filter(|part| !part.is_empty()));
    if let Some(last) = parts.last_mut().filter(|last| !last.starts_with('<')) {
        *last = last.rsplit_once('.').map_or(*last, |(stem, _)| stem);
    }
    if parts.len() > 1 && parts.last().is_some_and(|last| PACKAGE_FILES.contains(last)) {
        parts.pop();
    }
    parts[parts.len().saturating_sub(depth)..].join(".")
}
