//! The only code that writes to cgroups, sysctls and resctrl, and the only code that audits.
//!
//! A batch goes: save each original and intent, write, record, save again. An intent that a kill leaves open is settled
//! at the next start against the audit and the file, so a change is neither lost nor invented.

pub mod audit;
mod eviction;
mod ledger;
mod order;
mod rivals;
mod systemd;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use binnacle_api::node_audit::{Record, Target, action, outcome};

use self::audit::Audit;
pub use self::eviction::NotEvicted;
use self::ledger::Ledger;
pub use self::ledger::has_leftovers;
pub use self::order::in_order;
use self::rivals::Rivals;
use self::systemd::Systemd;
use crate::knob::{Knob, Value};

const RETRY_AFTER: Duration = Duration::from_secs(3);
const NO_SUCH_DEVICE: i32 = 19;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {}", .0.display(), .1)]
    File(PathBuf, io::Error),
    #[error("another binnacle-agent uses {}; stop that first", .0.display())]
    InUse(PathBuf),
    #[error("{} is from a later release, of format {}; use that release", .0.display(), .1)]
    Newer(PathBuf, u32),
    #[error("{}: {}", .0.display(), .1)]
    Database(PathBuf, rusqlite::Error),
}

#[derive(Debug, Default)]
pub struct Why {
    pub reason: String,
    pub affected: Vec<String>,
}

/// What a file should hold.
#[derive(Clone, Debug)]
pub struct Wish {
    pub path: PathBuf,
    pub knob: Knob,
    pub value: Value,
    pub target: Target,
    pub why: Arc<Why>,
}

/// One write that is due.
struct Change {
    wish: Wish,
    live: Value,
    record: Record,
}

pub struct Options {
    pub state: PathBuf,
    pub node: String,
    /// Nothing is written, saved or restored. Records go only to `log`.
    pub dry_run: bool,
    /// Gets each record once.
    pub log: Box<dyn FnMut(&Record) + Send>,
}

pub struct Executor {
    node: String,
    ledger: Ledger,
    audit: Audit,
    systemd: Systemd,
    /// In a dry run, what the files would hold.
    imagined: Option<HashMap<PathBuf, (Value, String)>>,
    /// The last error of each file that fails, and when it was tried.
    failures: HashMap<PathBuf, (String, Instant)>,
    rivals: Rivals,
    unsupported: HashSet<String>,
    /// A change was held back, because its original could not be saved.
    was_blocked: bool,
}

fn has_vanished(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::NotFound || error.raw_os_error() == Some(NO_SUCH_DEVICE)
}

impl Executor {
    /// Settles what an earlier run left in doubt.
    pub fn open(Options { state, node, dry_run, log }: Options) -> Result<Self, Error> {
        let (ledger, audit) = match dry_run {
            true => (Ledger::default(), Audit::log_only(log)),
            false => (Ledger::open(&state)?, Audit::open(&state, log)?),
        };
        let (systemd, failures, rivals, unsupported, was_blocked) = Default::default();
        let mut executor = Self {
            node,
            ledger,
            audit,
            systemd,
            imagined: dry_run.then(HashMap::new),
            failures,
            rivals,
            unsupported,
            was_blocked,
        };
        executor.settle();
        Ok(executor)
    }

    fn settle(&mut self) {
        for (path, entry) in &mut self.ledger.state.entries {
            let Some(mut record) = entry.intent.take() else { continue };
            let live = entry.knob.read(path).ok().filter(|_| entry.is_same_file(path));
            let holds =
                |text: &str| live.as_ref().is_some_and(|(value, _)| entry.knob.parse(text).as_ref() == Some(value));
            if holds(&record.after) {
                entry.ours.clone_from(&record.after);
            } else if holds(&record.before) {
                continue;
            } else {
                record.outcome = outcome::UNKNOWN.into();
            }
            self.audit.add(record);
        }
        for record in std::mem::take(&mut self.ledger.state.unrecorded) {
            self.audit.add(record);
        }
        self.save();
    }

    /// Records that the database has not taken wait in the ledger.
    fn save(&mut self) -> Option<io::Error> {
        self.ledger.state.unrecorded = self.audit.flush();
        self.ledger.save().err()
    }

    pub fn unsupported(&mut self, control: &str, why: impl std::fmt::Display) {
        if self.unsupported.insert(control.into()) {
            tracing::warn!(control, "unsupported on this node: {why}");
        }
    }

    /// What the file holds, or would in a dry run.
    pub fn read(&self, knob: Knob, path: &Path) -> io::Result<(Value, String)> {
        self.imagined.as_ref().and_then(|files| files.get(path).cloned()).map_or_else(|| knob.read(path), Ok)
    }

    /// What the file holds when nothing is wished of it.
    pub fn original(&self, knob: Knob, path: &Path) -> Option<Value> {
        let saved = self.ledger.state.entries.get(path).filter(|entry| entry.is_same_file(path));
        saved.map_or_else(|| Some(knob.read(path).ok()?.0), |entry| knob.parse(&entry.original))
    }

    /// What the file holds, or its original while it holds our value. Unlike [`Executor::original`], this follows others' changes.
    pub fn without_our_change(&self, knob: Knob, path: &Path) -> Option<Value> {
        let (live, text) = knob.read(path).ok()?;
        match self.ledger.state.entries.get(path) {
            Some(entry) if entry.ours == text && entry.is_same_file(path) => knob.parse(&entry.original),
            _ => Some(live),
        }
    }

    pub fn holds_cpusets_below(&self, file: &Path) -> bool {
        let is_below = |path: &Path| path != file && file.parent().is_some_and(|folder| path.starts_with(folder));
        self.ledger.state.entries.iter().any(|(path, entry)| entry.knob == Knob::Cpus && is_below(path))
    }

    /// How many files are not yet restored.
    pub fn held(&self) -> usize {
        self.ledger.state.entries.len()
    }

    /// Makes the wishes true, and restores the control's other files, for the reason `otherwise`.
    pub fn apply(&mut self, control: &str, wishes: Vec<Wish>, otherwise: &str) {
        self.ledger.adopt_heirs(control);
        let wished: HashSet<&Path> = wishes.iter().map(|wish| wish.path.as_path()).collect();
        let is_kept = |path: &Path, knob| {
            wished.contains(path) || knob == Knob::Weight && wished.contains(&*path.with_file_name("cpu.idle"))
        };
        let entries = self
            .ledger
            .state
            .entries
            .iter()
            .filter(|(path, entry)| entry.control == control && !is_kept(path, entry.knob));
        // The kernel takes no weight before cpu.idle is off.
        let (weights, others): (Vec<_>, Vec<_>) =
            entries.map(|(path, entry)| (path.clone(), entry.knob)).partition(|(_, knob)| *knob == Knob::Weight);
        let mut changes: Vec<Change> =
            others.iter().filter_map(|(path, _)| self.restoration(path, otherwise)).collect();
        changes.extend(wishes.into_iter().filter_map(|wish| self.change(control, wish)));
        self.execute(&changes);
        let is_free =
            |path: &&(PathBuf, Knob)| !self.ledger.state.entries.contains_key(&path.0.with_file_name("cpu.idle"));
        let weights: Vec<_> = weights.iter().filter(is_free).collect();
        let changes: Vec<Change> = weights.iter().filter_map(|(path, _)| self.restoration(path, otherwise)).collect();
        self.execute(&changes);
        self.failures.retain(|path, _| path.parent().is_some_and(Path::exists));
        if let Some(files) = &mut self.imagined {
            files.retain(|path, _| path.parent().is_some_and(Path::exists));
        }
        self.rivals.forget_old();
    }

    /// As [`Executor::apply`], but the control's other files stay as they are.
    pub fn keep(&mut self, control: &str, wishes: Vec<Wish>) {
        let changes: Vec<Change> = wishes.into_iter().filter_map(|wish| self.change(control, wish)).collect();
        self.execute(&changes);
    }

    /// True if nothing is left.
    pub fn restore_all(&mut self, reason: &str) -> bool {
        self.forgive();
        // Throttles first, in case the time to stop runs out.
        let entries = self.ledger.state.entries.values();
        let controls: BTreeSet<(bool, String)> =
            entries.map(|entry| (!matches!(entry.knob, Knob::Quota | Knob::Cpus), entry.control.clone())).collect();
        controls.iter().for_each(|(_, control)| self.apply(control, Vec::new(), reason));
        self.save();
        self.held() == 0
    }

    /// A limit that cannot be raised any more must not stay.
    pub fn restore_if_blocked(&mut self) {
        if std::mem::take(&mut self.was_blocked) && self.held() > 0 {
            self.restore_all("the state folder cannot be written");
        }
    }

    /// For a new policy: failures and rivals are given another try at once.
    pub fn forgive(&mut self) {
        self.rivals = Rivals::default();
        self.failures.values_mut().for_each(|(_, tried)| *tried = tried.checked_sub(RETRY_AFTER).unwrap_or(*tried));
    }

    fn record(&self, control: &str, action: &str, target: &Target, why: &Why) -> Record {
        let (node, control, action, target) = (self.node.clone(), control.into(), action.into(), target.clone());
        Record {
            node,
            control,
            action,
            target,
            reason: why.reason.clone(),
            affected: why.affected.clone(),
            ..Record::default()
        }
    }

    /// A file that someone else has changed since is theirs now.
    fn restoration(&mut self, path: &Path, reason: &str) -> Option<Change> {
        let entry = self.ledger.state.entries.get(path)?;
        let (knob, original) = (entry.knob, entry.knob.parse(&entry.original));
        match self.read(knob, path) {
            Ok((live, before)) if entry.is_same_file(path) && Some(&live) != original.as_ref() => {
                if knob.parse(&entry.ours).as_ref() == Some(&live) {
                    let why = Arc::new(Why { reason: reason.into(), affected: entry.affected() });
                    let record = Record { before, ..self.record(&entry.control, action::RESTORE, &entry.target, &why) };
                    return Some(Change {
                        wish: Wish { path: path.into(), knob, value: original?, target: entry.target.clone(), why },
                        live,
                        record,
                    });
                }
                tracing::warn!(file = %path.display(), holds = before, original = entry.original, "not restored, since someone else has changed it");
            }
            // It was restored directly, and systemd would put ours back until it knows.
            Ok((live, _)) if entry.is_same_file(path) && !self.systemd.agrees(knob, path, &live) => return None,
            Err(error) if !has_vanished(&error) => {
                tracing::warn!(file = %path.display(), %error, "it cannot be read, so it is not restored yet");
                return None;
            }
            _ => {}
        }
        self.ledger.remove(path);
        None
    }

    fn change(&mut self, control: &str, mut wish: Wish) -> Option<Change> {
        let mut record = self.record(control, action::SET, &wish.target, &wish.why);
        let live;
        (live, record.before) = match self.read(wish.knob, &wish.path) {
            Ok(found) => found,
            Err(error) if has_vanished(&error) => {
                let is_cgroup = wish.path.with_file_name("cgroup.procs").exists();
                if is_cgroup && !wish.path.exists() || wish.target.cgroup.is_none() && wish.knob == Knob::Number {
                    self.unsupported(control, format_args!("there is no {}", wish.path.display()));
                }
                return None;
            }
            Err(error) => {
                self.fail(&wish.path, Record { file: wish.path.display().to_string(), ..record }, &error);
                return None;
            }
        };
        if wish.knob == Knob::Tasks {
            wish.value = wish.value.widened_by(&live);
        }
        if live == wish.value {
            return None;
        }
        let entry = self.ledger.state.entries.get(&wish.path).filter(|entry| entry.is_same_file(&wish.path));
        let (ours, asked) = (
            entry.and_then(|entry| wish.knob.parse(&entry.ours)),
            entry.and_then(|entry| wish.knob.parse(&entry.asked)),
        );
        // The kernel rounds some values.
        if ours.as_ref() == Some(&live) && asked.as_ref() == Some(&wish.value) {
            return None;
        }
        if let Some(entry) = entry.filter(|entry| {
            ours.as_ref() != Some(&live) && entry.ours != entry.original && !self.failures.contains_key(&wish.path)
        }) {
            record.action = action::MEND.into();
            record.reason = format!("someone else changed it from {:?}; {}", entry.ours, record.reason);
            // The kubelet gives containers a new cpuset whenever it pins a CPU. That is no rival, but a new original.
            let is_repinned =
                wish.knob == Knob::Cpus && wish.target.container.is_some() && entry.original != record.before;
            if self.rivals.has_yielded(&wish.path) {
                return None;
            }
            if let error @ Some(_) = (!is_repinned).then(|| self.rivals.count_mend(&wish.path)).flatten() {
                let (file, after) = (wish.path.display().to_string(), record.before.clone());
                self.audit.add(audit::stamped(Record {
                    outcome: outcome::YIELDED.into(),
                    file,
                    after,
                    error,
                    ..record
                }));
                return None;
            }
        }
        Some(Change { wish, live, record })
    }

    /// Once for each error of a file.
    fn fail(&mut self, path: &Path, record: Record, error: &dyn std::fmt::Display) {
        let error = error.to_string();
        if self
            .failures
            .insert(path.into(), (error.clone(), Instant::now()))
            .is_none_or(|(earlier, _)| earlier != error)
        {
            self.audit.add(audit::stamped(Record { outcome: outcome::FAILED.into(), error: Some(error), ..record }));
        }
    }

    fn execute(&mut self, changes: &[Change]) {
        let is_due = |change: &&Change| {
            self.failures.get(&change.wish.path).is_none_or(|(_, tried)| tried.elapsed() >= RETRY_AFTER)
        };
        let changes: Vec<&Change> = changes.iter().filter(is_due).collect();
        let mut texts: Vec<String> = changes.iter().map(|change| change.record.before.clone()).collect();
        let passes = in_order(&Vec::from_iter(
            changes.iter().map(|change| (change.wish.path.as_path(), &change.live, &change.wish.value)),
        ));
        for pass in passes.iter().filter(|pass| !pass.is_empty()) {
            let intend = |(index, value): &(usize, Value)| {
                let (Change { wish, record, .. }, before) = (changes[*index], texts[*index].clone());
                let (file, after) = (wish.path.display().to_string(), wish.knob.format(value, &before));
                let record =
                    audit::stamped(Record { outcome: outcome::DONE.into(), file, before, after, ..record.clone() });
                self.ledger.intend(wish, &record);
                record
            };
            let intents: Vec<Record> = pass.iter().map(intend).collect();
            let unsaved = self.save();
            for ((index, value), record) in pass.iter().zip(intents) {
                let wish = &changes[*index].wish;
                match unsaved.as_ref().filter(|_| record.action != action::RESTORE) {
                    Some(error) => {
                        self.was_blocked = true;
                        self.fail(&wish.path, record, &format_args!("its original cannot be saved: {error}"))
                    }
                    None => texts[*index] = self.write(wish, value, record),
                }
                self.ledger.conclude(&wish.path, self.systemd.is_unreachable());
            }
        }
        if self.ledger.is_dirty() || self.audit.has_backlog() {
            self.save();
        }
    }

    /// Returns what the file then holds.
    fn write(&mut self, Wish { path, knob, .. }: &Wish, value: &Value, mut record: Record) -> String {
        let asked = record.after.clone();
        if let Some(files) = &mut self.imagined {
            files.insert(path.clone(), (value.clone(), asked.clone()));
            record.outcome = outcome::DRY_RUN.into();
        } else {
            let mut written = self.systemd.write(*knob, path, value, &record.before);
            // Older kernels will not empty the cpuset of a cgroup that has tasks. All of its parent's CPUs mean the same.
            if written.is_err() && value.set().is_some_and(|cpus| cpus.is_empty()) {
                let parent = path.with_file_name("../cpuset.cpus.effective");
                written = knob.read(&parent).and_then(|(all, text)| {
                    knob.write(path, &all, &record.before)?;
                    self.ledger.state.entries.entry(path.clone()).and_modify(|entry| entry.original = text);
                    Ok(())
                });
            }
            if let Err(error) = written {
                let before = record.before.clone();
                if !has_vanished(&error) || path.exists() || *knob == Knob::Group {
                    self.fail(path, record, &error);
                }
                return before;
            }
            record.after = knob.read(path).map_or(asked.clone(), |(_, text)| text);
        }
        self.failures.remove(path);
        let after = record.after.clone();
        if let Some(entry) = self.ledger.state.entries.get_mut(path) {
            (entry.ours, entry.asked) = (after.clone(), asked);
        }
        if record.before != after {
            self.audit.add(record);
        }
        after
    }
}
