//! `/proc/PID/cgroup`, which has a process's cgroup in each hierarchy, as lines of `ID:CONTROLLERS:PATH`.

use std::cmp::Reverse;

use super::identity::Identity;

/// A line that cannot be from `/proc/PID/cgroup`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MalformedLine {
    /// Its place in the file, counted from 1.
    pub number: usize,
}

/// The paths in the text of `/proc/PID/cgroup`. Blank lines are skipped.
pub fn paths_in(text: &str) -> impl Iterator<Item = Result<&str, MalformedLine>> {
    let lines = (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty());
    lines.map(|(number, line)| path_in_line(line).ok_or(MalformedLine { number }))
}

fn path_in_line(line: &str) -> Option<&str> {
    let (id, rest) = line.split_once(':')?;
    let (_controllers, path) = rest.split_once(':')?;
    let is_valid = id.parse::<u32>().is_ok() && path.starts_with('/');
    is_valid.then_some(path)
}

/// The path that says most about a process, among those that it has in several hierarchies.
///
/// The first wins a tie. With no paths, it is the empty string.
pub fn most_specific_path<'a>(paths: impl IntoIterator<Item = &'a str>) -> &'a str {
    // `max_by_key` would give the last of a tie.
    paths.into_iter().min_by_key(|path| Reverse(Specificity::of(path))).unwrap_or_default()
}

/// How much a path says. The fields are compared in their order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Specificity {
    names_pod: bool,
    names_container: bool,
    names_class: bool,
    slashes: usize,
    /// Tells `/a` from `/`, which has as many slashes.
    is_below_root: bool,
}

impl Specificity {
    fn of(path: &str) -> Self {
        let identity = Identity::of_path(path);
        Self {
            names_pod: identity.pod_uid.is_some(),
            names_container: identity.container_id.is_some(),
            names_class: identity.qos.is_some(),
            slashes: path.matches('/').count(),
            is_below_root: path.len() > 1,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_line_gives_its_path_or_its_number() {
        let text = "2:cpu,cpuacct:/a\r\n\n0::/b:c\nx::/d\n1:cpu:e\n0:/f\n";
        let malformed = |number| Err(MalformedLine { number });
        assert_eq!(Vec::from_iter(paths_in(text)), [Ok("/a"), Ok("/b:c"), malformed(4), malformed(5), malformed(6)]);
    }

    #[test]
    fn a_pod_says_more_than_a_container_and_that_more_than_depth() {
        let pod = format!("/pod{}", "a".repeat(32));
        let container = format!("/docker/{}", "b".repeat(64));
        for (paths, expected) in [
            (vec![container.as_str(), pod.as_str()], pod.as_str()),
            (vec!["/a/b/c", container.as_str()], container.as_str()),
            (vec!["/a", "/a/b"], "/a/b"),
            (vec!["/", "/a", "/b"], "/a"),
            (vec![], ""),
        ] {
            assert_eq!(most_specific_path(paths), expected);
        }
    }
}
