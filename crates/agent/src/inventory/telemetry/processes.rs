//! Lists the processes of a container that may have an agent.

use binnacle_linux::family::Family;

/// The most processes of one container that are listed.
const MAX_PROCESSES: usize = 256;

/// The two processes from which all others of a container are found. They may be the same.
#[derive(Clone, Copy)]
pub struct Processes {
    /// The container's first process, which lasts as long as the container.
    pub first: u32,
    /// The process of its main program.
    pub main: u32,
}

impl Processes {
    /// The main program and its descendants, and then the other processes. A parent comes before its children.
    ///
    /// The list has a bound, which a proxy's workers or the zombies of probes may reach. So the main program leads.
    pub fn list(self) -> Vec<u32> {
        let family = Family::new();
        let mut found = Vec::new();
        let mut visited = 0;
        for top in [self.main, self.first] {
            if !found.contains(&top) {
                found.push(top);
            }
            while let Some(&pid) = found.get(visited).filter(|_| found.len() < MAX_PROCESSES) {
                found.extend(family.children_of(pid).into_iter().filter(|child| *child != self.main));
                visited += 1;
            }
        }
        found.truncate(MAX_PROCESSES);
        found
    }
}
