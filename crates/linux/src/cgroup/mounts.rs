//! The cgroup hierarchies, v1 and v2, as this process sees them.

use std::path::{Path, PathBuf};
use std::{fs, io};

use procfs_core::process::MountInfo;

/// The ID that `/proc/PID/cgroup` gives the v2 hierarchy.
const V2_ID: u32 = 0;

/// The hierarchies that this process is in, and where they are mounted.
#[derive(Clone, Debug)]
pub struct Mounts {
    /// The one with the `cpu` controller comes first, and v2 next.
    hierarchies: Vec<Hierarchy>,
}

/// One tree of cgroups. There is one for all of v2, and one for each group of v1 controllers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hierarchy {
    /// Its number, as in the first field of `/proc/PID/cgroup`. That of v2 is 0.
    pub id: u32,
    /// Its v1 controllers, or `name=NAME` if it has only a name. Empty on v2.
    pub controllers: Vec<String>,
    mount: Option<Mount>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Mount {
    /// The folder on which the hierarchy is mounted.
    point: PathBuf,
    /// The cgroup that this folder shows.
    root: PathBuf,
}

impl Mounts {
    /// Reads the hierarchies and mounts of this process.
    pub fn read() -> io::Result<Self> {
        let mountinfo = fs::read("/proc/self/mountinfo")?;
        let cgroups = fs::read("/proc/self/cgroup")?;
        // The path of a cgroup or of any mount may be bytes that are not UTF-8.
        Ok(Self::parse(&String::from_utf8_lossy(&cgroups), &String::from_utf8_lossy(&mountinfo)))
    }

    /// Parses the texts of `/proc/PID/cgroup` and `/proc/PID/mountinfo`.
    ///
    /// A line that cannot be parsed is skipped, so that one odd mount does not hide the cgroups.
    pub fn parse(cgroups: &str, mountinfo: &str) -> Self {
        let mounts: Vec<MountInfo> = mountinfo
            .lines()
            .filter_map(|line| MountInfo::from_line(line).ok())
            .filter(|mount| matches!(mount.fs_type.as_str(), "cgroup" | "cgroup2"))
            .collect();
        let mut hierarchies: Vec<_> = cgroups.lines().filter_map(|line| Hierarchy::parse(line, &mounts)).collect();
        hierarchies.sort_by_key(|hierarchy| (!hierarchy.has("cpu"), hierarchy.id != V2_ID));
        Self { hierarchies }
    }

    /// The v1 hierarchy of a controller.
    pub fn v1(&self, controller: &str) -> Option<&Hierarchy> {
        self.hierarchies.iter().find(|hierarchy| hierarchy.has(controller))
    }

    /// The v2 hierarchy.
    pub fn v2(&self) -> Option<&Hierarchy> {
        self.hierarchies.iter().find(|hierarchy| hierarchy.id == V2_ID)
    }

    /// Finds a cgroup's hierarchy and folder. `name` is that folder, or a path in the first hierarchy that has it.
    pub fn find(&self, name: &str) -> Option<(&Hierarchy, PathBuf)> {
        let candidates = || self.hierarchies.iter().filter(|hierarchy| !hierarchy.is_named());
        if let Ok(folder) = fs::canonicalize(name)
            && is_cgroup(&folder)
            && let Some(hierarchy) = candidates().find(|hierarchy| hierarchy.contains(&folder))
        {
            return Some((hierarchy, folder));
        }
        for hierarchy in candidates() {
            if let Some(folder) = hierarchy.folder(name)
                && is_cgroup(&folder)
            {
                return Some((hierarchy, folder));
            }
        }
        None
    }
}

impl Hierarchy {
    /// Parses a line of `/proc/PID/cgroup`, and picks the mount that shows most of its hierarchy.
    fn parse(line: &str, mounts: &[MountInfo]) -> Option<Self> {
        let mut fields = line.split(':');
        let id = fields.next()?.parse().ok()?;
        let controllers: Vec<String> =
            fields.next()?.split(',').filter(|name| !name.is_empty()).map(String::from).collect();
        // A later mount hides an earlier one, so it wins a tie.
        let latest_first = mounts.iter().rev().filter(|mount| is_mount_of(mount, &controllers));
        let mount = latest_first.map(Mount::from).min_by_key(Mount::root_depth);
        Some(Self { id, controllers, mount })
    }

    /// Whether this is the v1 hierarchy of a controller.
    pub fn has(&self, controller: &str) -> bool {
        self.controllers.iter().any(|name| name == controller)
    }

    /// The folder of a cgroup whose path is as in `/proc/PID/cgroup`, if a mount shows it.
    pub fn folder(&self, path: &str) -> Option<PathBuf> {
        let mount = self.mount.as_ref()?;
        let root = if mount.is_from_outside_namespace() { Path::new("/") } else { &mount.root };
        let path = Path::new("/").join(path);
        Some(mount.point.join(path.strip_prefix(root).ok()?))
    }

    fn contains(&self, folder: &Path) -> bool {
        self.mount.as_ref().is_some_and(|mount| folder.starts_with(&mount.point))
    }

    /// Whether it is a v1 hierarchy with a name, such as the one in which systemd keeps track of its units.
    fn is_named(&self) -> bool {
        self.controllers.iter().any(|name| name.starts_with("name="))
    }
}

impl From<&MountInfo> for Mount {
    fn from(mount: &MountInfo) -> Self {
        // The kernel writes a space in a path as an octal escape, which procfs-core leaves in place.
        let unescape = |path: &str| PathBuf::from(path.replace("\\040", " "));
        Self { point: unescape(&mount.mount_point.to_string_lossy()), root: unescape(&mount.root) }
    }
}

impl Mount {
    /// Whether it is the node's mount, whose root a pod with a cgroup namespace of its own sees as `/../..`.
    fn is_from_outside_namespace(&self) -> bool {
        self.root.starts_with("/..")
    }

    /// How far down the hierarchy the mount begins. The lower this is, the more it shows.
    fn root_depth(&self) -> usize {
        if self.is_from_outside_namespace() { 0 } else { self.root.components().count() }
    }
}

/// Whether a mount shows the hierarchy that has these controllers.
fn is_mount_of(mount: &MountInfo, controllers: &[String]) -> bool {
    // A controller is in one hierarchy only, so the first is enough.
    let Some(controller) = controllers.first() else { return mount.fs_type == "cgroup2" };
    let (option, value) = match controller.split_once('=') {
        Some((option, value)) => (option, Some(value)),
        None => (controller.as_str(), None),
    };
    mount.fs_type == "cgroup" && mount.super_options.get(option).is_some_and(|found| found.as_deref() == value)
}

fn is_cgroup(folder: &Path) -> bool {
    folder.join("cgroup.procs").exists()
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

    #[test]
    fn the_mount_that_shows_most_wins_and_then_the_latest() {
        for (mounts, folder) in [
            (&["/ /all", "/a /part"][..], Some("/all/a/b")),
            (&["/ /early", "/ /late"], Some("/late/a/b")),
            (&["/a /part"], Some("/part/b")),
            (&["/other /part"], None),
            (&["/ /with\\040space"], Some("/with space/a/b")),
        ] {
            let line = |mount: &&str| format!("1 0 0:1 {mount} rw shared:4 - cgroup2 none rw\n");
            let found = Mounts::parse("0::/\n", &mounts.iter().map(line).collect::<String>());
            assert_eq!(found.v2().unwrap().folder("/a/b"), folder.map(PathBuf::from), "{mounts:?}");
        }
    }

    #[test]
    fn odd_lines_do_not_hide_the_cgroups() {
        let mountinfo = "cut off\n\
            1 0 0:1 / /no-source rw - tmpfs  rw\n\
            2 0 0:2 / /systemd rw future:1 - cgroup  rw,xattr,name=systemd\n\
            3 0 0:3 / /other rw - cgroup cgroup rw,name=other\n\
            4 0 0:4 / /bad rw shared:x - tmpfs tmpfs rw\n";
        let mounts = Mounts::parse("1:name=systemd:/\n", mountinfo);
        assert_eq!(mounts.v1("name=systemd").unwrap().folder("/a"), Some("/systemd/a".into()));
    }

    #[test]
    fn a_cgroup_is_found_by_its_folder_or_else_by_its_path_with_cpu_first() {
        let temporary = tempfile::tempdir().unwrap();
        let top = temporary.path().canonicalize().unwrap();
        for cgroup in ["cpu/both", "v2/both", "v2/new", "systemd/unit"] {
            fs::create_dir_all(top.join(cgroup)).unwrap();
            fs::write(top.join(cgroup).join("cgroup.procs"), "").unwrap();
        }
        let mountinfo = "1 0 0:1 / TOP/cpu rw - cgroup cgroup rw,cpu\n\
            2 0 0:2 / TOP/v2 rw - cgroup2 cgroup2 rw\n\
            3 0 0:3 / TOP/systemd rw - cgroup cgroup rw,name=systemd\n";
        let in_top = |text: &str| text.replace("TOP", top.to_str().unwrap());
        let mounts = Mounts::parse("0::/\n2:name=systemd:/\n1:cpu:/\n", &in_top(mountinfo));
        for (name, expected) in [
            ("/both", Some((1, "cpu/both"))),
            ("/new", Some((0, "v2/new"))),
            ("TOP/v2/both", Some((0, "v2/both"))),
            ("/unit", None),
            ("TOP/v2", None),
        ] {
            let found = mounts.find(&in_top(name)).map(|(hierarchy, folder)| (hierarchy.id, folder));
            assert_eq!(found, expected.map(|(id, folder)| (id, top.join(folder))), "{name}");
        }
    }
}
