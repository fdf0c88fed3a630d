//! Which tasks a subscription samples. The BPF program's `filter.h` applies it.

/// A task is sampled if it passes each kind of filter that is set. With none, every task is.
#[derive(Default)]
pub struct Filter {
    /// The processes to follow.
    pub roots: Vec<Root>,
    /// The cgroups to sample with those below them, each by its folder or its path.
    pub cgroups: Vec<String>,
    /// Whether to sample only the pods that the subscription is given later.
    pub by_pod: bool,
}

/// A process that a filter follows.
#[derive(Clone, Copy)]
pub enum Root {
    /// The process with this PID is sampled, and so are the descendants that it forks from now on.
    Process(u32),
    /// The process with this PID is not sampled, but its next child is, with all descendants.
    NextChildOf(u32),
}

impl Root {
    /// The process's PID.
    pub fn pid(self) -> u32 {
        let (Self::Process(pid) | Self::NextChildOf(pid)) = self;
        pid
    }

    /// Whether the process itself is sampled.
    pub fn is_sampled(self) -> bool {
        matches!(self, Self::Process(_))
    }
}

impl Filter {
    /// A filter that passes nothing until it is given some pods.
    pub fn pods_only() -> Self {
        Self { by_pod: true, ..Self::default() }
    }
}
