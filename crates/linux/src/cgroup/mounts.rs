//! The cgroup hierarchies, v1 and v2, as this process sees them.

use std::path::{Path, PathBuf};
use std::{fs, io};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hierarchy {
    /// As in the first field of `/proc/PID/cgroup`: 0 is v2.
    pub id: u32,
    /// Empty on v2.
    pub controllers: Vec<String>,
    /// Where it is mounted, and which of its cgroups is the mount's root.
    mount: Option<(PathBuf, PathBuf)>,
}

/// The one with the `cpu` controller comes first, and v2 next.
#[derive(Clone, Debug)]
pub struct Mounts(Vec<Hierarchy>);

impl Hierarchy {
    pub fn has(&self, controller: &str) -> bool {
        self.controllers.iter().any(|each| each == controller)
    }

    /// The folder of a cgroup whose path is as in `/proc/PID/cgroup`.
    pub fn folder(&self, path: &str) -> Option<PathBuf> {
        let (point, root) = self.mount.as_ref()?;
        // A pod with a cgroup namespace of its own sees the root of the node's mount as `/../..`.
        let root = if root.starts_with("/..") { Path::new("/") } else { root };
        Some(point.join(Path::new("/").join(path).strip_prefix(root).ok()?))
    }
}

impl Mounts {
    pub fn read() -> io::Result<Self> {
        let mounts = fs::read("/proc/self/mountinfo")?;
        Ok(Self::parse(&fs::read_to_string("/proc/self/cgroup")?, &String::from_utf8_lossy(&mounts)))
    }

    pub fn parse(cgroups: &str, mountinfo: &str) -> Self {
        let hierarchy = |line: &str| {
            let mut fields = line.split(':');
            let id = fields.next()?.parse().ok()?;
            let controllers: Vec<String> =
                fields.next()?.split(',').filter(|name| !name.is_empty()).map(Into::into).collect();
            // A later mount hides an earlier one.
            let mount = mountinfo.lines().rev().filter_map(|line| {
                let (own, shared) = line.split_once(" - ")?;
                let (own, shared): (Vec<&str>, Vec<&str>) = (own.split(' ').collect(), shared.split(' ').collect());
                let is_it = match controllers.first() {
                    None => shared[0] == "cgroup2",
                    Some(controller) => {
                        shared[0] == "cgroup" && shared.get(2)?.split(',').any(|option| option == controller)
                    }
                };
                let path = |index: usize| Some(PathBuf::from(own.get(index)?.replace("\\040", " ")));
                path(4).zip(path(3)).filter(|_| is_it)
            });
            // The one that shows most of the tree.
            let mount =
                mount.min_by_key(|(_, root)| if root.starts_with("/..") { 0 } else { root.components().count() });
            Some(Hierarchy { id, controllers, mount })
        };
        let mut all: Vec<Hierarchy> = cgroups.lines().filter_map(hierarchy).collect();
        all.sort_by_key(|each| (!each.has("cpu"), each.id != 0));
        Self(all)
    }

    /// The v1 hierarchy of a controller.
    pub fn v1(&self, controller: &str) -> Option<&Hierarchy> {
        self.0.iter().find(|each| each.has(controller))
    }

    pub fn v2(&self) -> Option<&Hierarchy> {
        self.0.iter().find(|each| each.id == 0)
    }

    /// A cgroup by its folder, or by its path in the first hierarchy that has it.
    pub fn find(&self, path: &str) -> Option<(&Hierarchy, PathBuf)> {
        let usable = || self.0.iter().filter(|each| !each.controllers.iter().any(|name| name.starts_with("name=")));
        let real = fs::canonicalize(path).unwrap_or_default();
        let by_folder = usable().filter(|each| each.mount.as_ref().is_some_and(|(point, _)| real.starts_with(point)));
        let by_path = usable().filter_map(|each| Some((each, each.folder(path)?)));
        by_folder
            .map(|each| (each, real.clone()))
            .chain(by_path)
            .find(|(_, folder)| folder.join("cgroup.procs").exists())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folders_are_found_on_a_hybrid_host_and_from_a_private_namespace() {
        let hybrid = "1 0 0:1 / /c/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n2 0 0:2 / /c/unified rw - cgroup2 cgroup2 rw\n";
        let mounts = Mounts::parse("3:cpuset:/\n2:cpu,cpuacct:/\n0::/\n", hybrid);
        assert_eq!(mounts.v1("cpuacct").unwrap().folder("/a/b"), Some("/c/cpu,cpuacct/a/b".into()));
        assert_eq!(mounts.v1("cpuset").unwrap().folder("/a"), None);
        let in_pod =
            "1 0 0:1 /../../.. /host rw - cgroup2 cgroup2 rw\n2 0 0:1 / /sys/fs/cgroup ro - cgroup2 cgroup2 rw\n";
        assert_eq!(Mounts::parse("0::/\n", in_pod).v2().unwrap().folder("/kubepods"), Some("/host/kubepods".into()));
    }
}
