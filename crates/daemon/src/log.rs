//! Standard error for a process that must go on working when nobody reads it.
//!
//! A write to a full pipe blocks for as long as its reader pleases. So after [`start`], one thread does all the
//! writing, from a bounded queue. Lines that do not fit are dropped whole, and counted.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

const QUEUE_BYTES: usize = 1 << 20;
const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);

static LOG: OnceLock<Arc<Log>> = OnceLock::new();

/// Sends all further lines, and the messages of panics, through the queue. Call [`flush`] before the process ends.
pub fn start() {
    LOG.get_or_init(|| Log::start(io::stderr()));
    // The default hook writes to standard error itself, so a panic would hang before anything could clean up after it.
    std::panic::set_hook(Box::new(|panic| {
        write(format!("{panic}\n").as_bytes());
        let backtrace = Backtrace::capture();
        if backtrace.status() == BacktraceStatus::Captured {
            write(backtrace.to_string().as_bytes());
        }
        flush();
    }));
}

/// Writes whole lines to standard error. After [`start`] it never waits.
pub fn write(lines: &[u8]) {
    match LOG.get() {
        Some(log) => log.push(lines),
        // If that fails, there is nowhere to say so.
        None => drop(io::stderr().write_all(lines)),
    }
}

/// Waits until the lines so far are written, so that they survive the process. It gives up after a second, and then
/// does not wait again until the reader has caught up.
pub fn flush() {
    if let Some(log) = LOG.get() {
        log.flush();
    }
}

/// How many lines did not fit in the queue, or could not be written.
pub fn dropped() -> u64 {
    LOG.get().map_or(0, |log| log.dropped.load(Ordering::Relaxed))
}

/// A writer for `tracing_subscriber`, which hands over each event in one write.
pub fn writer() -> impl Write {
    struct Writer;
    impl Write for Writer {
        fn write(&mut self, lines: &[u8]) -> io::Result<usize> {
            write(lines);
            Ok(lines.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    Writer
}

#[derive(Default)]
struct Log {
    queue: Mutex<Queue>,
    changed: Condvar,
    dropped: AtomicU64,
}

#[derive(Default)]
struct Queue {
    lines: VecDeque<Vec<u8>>,
    bytes: usize,
    /// How many lines have entered the queue.
    accepted: u64,
    /// How many of those the thread has written, or failed to write.
    finished: u64,
    /// Set from a flush that timed out until the queue is empty.
    is_behind: bool,
}

impl Log {
    fn start(sink: impl Write + Send + 'static) -> Arc<Self> {
        let log = Arc::<Self>::default();
        let drained = log.clone();
        std::thread::spawn(move || drained.drain(sink));
        log
    }

    fn push(&self, line: &[u8]) {
        let mut queue = self.queue.lock();
        if queue.bytes >= QUEUE_BYTES {
            self.dropped.fetch_add(1, Ordering::Relaxed);
            return;
        }
        queue.lines.push_back(line.into());
        queue.bytes += line.len();
        queue.accepted += 1;
        self.changed.notify_all();
    }

    fn flush(&self) {
        let mut queue = self.queue.lock();
        let last = queue.accepted;
        let is_pending = |queue: &mut Queue| queue.finished < last && !queue.is_behind;
        let wait = self.changed.wait_while_for(&mut queue, is_pending, FLUSH_TIMEOUT);
        if wait.timed_out() {
            queue.is_behind = true;
        }
    }

    /// Writes lines for as long as the process lives.
    fn drain(&self, mut sink: impl Write) {
        let mut reported = 0;
        loop {
            let is_written = sink.write_all(&self.next_line()).is_ok();
            if !is_written {
                self.dropped.fetch_add(1, Ordering::Relaxed);
            }
            let has_caught_up = self.finish_line();
            // The gap is told only to a reader that is back, or the message would be lost in turn.
            let dropped = self.dropped.load(Ordering::Relaxed);
            if is_written && has_caught_up && dropped > reported {
                tracing::warn!(lines = dropped - reported, "lines were dropped because the log was not read");
                reported = dropped;
            }
        }
    }

    fn next_line(&self) -> Vec<u8> {
        let mut queue = self.queue.lock();
        self.changed.wait_while(&mut queue, |queue| queue.lines.is_empty());
        let line = queue.lines.pop_front().unwrap_or_default();
        queue.bytes -= line.len();
        line
    }

    /// Counts a line as finished, and returns whether the queue is empty.
    fn finish_line(&self) -> bool {
        let mut queue = self.queue.lock();
        queue.finished += 1;
        if queue.lines.is_empty() {
            queue.is_behind = false;
        }
        self.changed.notify_all();
        queue.lines.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};

    use super::*;

    #[test]
    fn with_no_reader_lines_are_dropped_whole_and_counted_and_the_rest_arrive_in_order() {
        const LINES: u64 = 40_000;
        let (reader, pipe) = io::pipe().unwrap();
        let log = Log::start(pipe);
        for number in 0..LINES {
            log.push(format!("{number:099}\n").as_bytes());
        }
        log.flush();
        let dropped = log.dropped.load(Ordering::Relaxed);
        assert!(dropped > 0 && log.queue.lock().bytes < QUEUE_BYTES + 100, "{dropped}");

        let mut lines = BufReader::new(reader).lines().map(Result::unwrap);
        let kept: Vec<String> = lines.by_ref().take((LINES - dropped) as usize).collect();
        assert!(kept.is_sorted() && kept.iter().all(|line| line.len() == 99));
        log.push(b"later\n");
        assert_eq!(lines.next().unwrap(), "later");
    }
}
