//! Tells from a stack what its thread was blocked for.
//!
//! Most blocked time is that of threads with nothing to do. The kernel cannot tell it from a wait for a lock, as both are
//! a futex, so this goes by the names of well-known functions.

use binnacle_profile::Kind;
use binnacle_profile::view::{Function, Role, Stack, View};
use serde::Serialize;

/// Parts of the names of functions that take a lock.
const LOCKS: [&str; 22] = [
    "pthread_mutex_lock",
    "pthread_mutex_timedlock",
    "pthread_mutex_clocklock",
    "pthread_rwlock_",
    "lll_lock_wait",
    "locks_lock_inode_wait",
    "fcntl_setlk",
    "PyThread_acquire_lock",
    "PyMutex_Lock",
    "take_gil",
    "ObjectMonitor::enter",
    "complete_monitor_locking",
    "monitorenter",
    "locks.ReentrantLock.",
    "locks.ReentrantReadWriteLock",
    "Semaphore.acquire",
    "AwareLock::Enter",
    "Threading.Lock.",
    "rb_mutex_lock",
    "do_mutex_lock",
    "lock_contended",
    "RawMutex::lock_slow",
];
/// Parts of the names of functions in which a thread waits for work, even if it does so on a lock.
const WAITS_FOR_WORK: [&str; 3] = ["ConditionObject.await", "ThreadPoolExecutor.getTask", "Object.wait"];
/// The same for the files of Python's library, whose queues, events and joins are all made of locks.
const SOURCES_THAT_WAIT_FOR_WORK: [&str; 3] = ["/threading.py", "/queue.py", "/concurrent/futures/thread.py"];
/// Parts of the names of functions that wait for another program's answer, though they may do so in `poll`.
const WAITS_FOR_ANSWER: [&str; 6] =
    ["sock_recv", "sock_connect", "ssl__SSLSocket_read", "pqSocket", "SocketImpl.read", "SocketImpl.connect"];
/// Parts of the names of functions that wait for a time, a client or any event.
const IDLE: [&str; 12] = [
    "sleep",
    "poll",
    "select",
    "accept",
    "futex",
    "pause",
    "sigtimedwait",
    "cond_",
    "park",
    "wait4",
    "waitpid",
    "waitid",
];

/// What a thread was blocked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Blocking {
    /// A lock that another thread held.
    Lock,
    /// A file, a disk or another program's answer.
    InputOutput,
    /// Work, or a time to pass.
    Idle,
}

impl Blocking {
    /// What the thread of a blocked stack was blocked for.
    pub fn of(stack: &Stack<'_>, view: &View<'_>) -> Self {
        // The names of the application's callers say nothing of this wait. Its innermost function may be a library's lock.
        let own = stack.frames.iter().rposition(|frame| frame.role == Role::Application).unwrap_or(0);
        let code = stack.frames[own..].iter().filter(|frame| frame.role != Role::Group);
        let functions = Vec::from_iter(code.map(|frame| &view.functions[frame.function]));
        let callees = functions.get(1..).unwrap_or_default();
        let has = |functions: &[&Function], parts: &[&str]| {
            functions.iter().any(|each| parts.iter().any(|part| each.name.contains(part)))
        };

        let python = functions.iter().rfind(|function| function.kind == Some(Kind::Cpython));
        let is_in_pool =
            python.is_some_and(|function| SOURCES_THAT_WAIT_FOR_WORK.iter().any(|end| function.file.ends_with(end)));
        if is_in_pool || has(&functions, &WAITS_FOR_WORK) {
            Self::Idle
        } else if has(&functions, &LOCKS) {
            Self::Lock
        } else if has(&functions, &WAITS_FOR_ANSWER) {
            Self::InputOutput
        } else if callees.is_empty() || has(callees, &IDLE) {
            Self::Idle
        } else {
            Self::InputOutput
        }
    }

    /// The words for it in a table.
    pub fn words(self) -> &'static str {
        match self {
            Self::Lock => "a lock",
            Self::InputOutput => "input or output",
            Self::Idle => "work or a timer",
        }
    }
}
