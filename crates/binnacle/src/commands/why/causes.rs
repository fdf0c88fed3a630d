//! The rules by which `why` names a cause. Each gives the time that the workload's threads lost to it.

use binnacle_profile::history::{History, Waits};
use serde::Serialize;

use super::actions::GuardsQuotas;
use super::blocking::Blocking;
use super::period::Period;
use super::usage::{Code, Spent, Usage};
use super::waiting::{Neighbour, Stretch, for_neighbours, is_held_up, name_of, running_seconds};

/// A cause has cost at least so many seconds, and this share of the CPU time that the workload had meanwhile.
const MIN_SECONDS: f64 = 1.0;
const MIN_SHARE: f64 = 0.2;
/// CPU time has grown if it has done so by this many standard deviations of the sampling.
const MIN_DEVIATIONS: f64 = 4.0;
/// A wait has grown if it has done so by this factor. Blocked time is sampled coarsely, so it also needs so many entries.
const MIN_FACTOR: f64 = 2.0;
const MIN_BLOCKED_ENTRIES: usize = 3;
/// With less than this share of the wait, the worst neighbour is named as one of several.
const MIN_SOLE_SHARE: f64 = 0.9;

/// The kinds of cause. Users' scripts read these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Kind {
    SlowerRelease,
    MoreCpu,
    LockContention,
    SlowerInputOutput,
    CpuLimit,
    Guard,
    NoisyNeighbour,
    BusyNode,
}

/// Something that has made the workload slower.
#[derive(Serialize)]
pub struct Cause {
    pub kind: Kind,
    /// What it has cost all threads together.
    pub seconds: f64,
    /// When it began and ended, if that is known.
    #[serde(flatten)]
    pub period: Option<Period>,
    /// One sentence.
    pub message: String,
    /// The neighbour, if one is to blame.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod: Option<String>,
    /// The function that is to blame: the neighbour's, or else the workload's own.
    #[serde(flatten)]
    pub code: Option<Code>,
}

/// The two releases that are compared, by their hashes.
pub struct Release {
    pub new: String,
    pub old: String,
}

impl Cause {
    fn in_code(kind: Kind, seconds: f64, code: &Code, message: String) -> Self {
        Self { kind, seconds, period: None, message, pod: None, code: Some(code.clone()) }
    }

    /// A cause that has made pods wait for a CPU, if that was much. `millis_of` gives its part of a reading.
    fn of_waiting(kind: Kind, history: &History, words: &str, millis_of: &dyn Fn(&Waits) -> u32) -> Option<Self> {
        let Stretch { window, seconds } = Stretch::of(&history.waits, millis_of)?;
        let running =
            running_seconds(history, history.waits.iter().filter(|waits| is_held_up(waits, millis_of(waits))));
        let message = format!("{words}: threads waited {seconds:.1} s, and ran for {running:.1} s.");
        let period = Some(Period(window));
        is_much(seconds, running).then_some(Self { kind, seconds, period, message, pod: None, code: None })
    }
}

fn is_much(seconds: f64, running_seconds: f64) -> bool {
    seconds >= MIN_SECONDS && seconds >= MIN_SHARE * running_seconds
}

/// A function and its place, as a message names them.
fn place(code: &Code) -> String {
    if code.source.is_empty() { code.function.clone() } else { format!("{} ({})", code.function, code.source) }
}

/// The two causes of throttling.
pub fn of_quotas(history: &History, quotas: &GuardsQuotas<'_>) -> Vec<Cause> {
    let own_limit = Cause::of_waiting(Kind::CpuLimit, history, "Its own CPU limit throttled it", &|waits| {
        quotas.throttling(history, waits).own_limit
    });
    let guard = Cause::of_waiting(Kind::Guard, history, "The guard's quota throttled it", &|waits| {
        quotas.throttling(history, waits).guard
    });
    own_limit.into_iter().chain(guard).collect()
}

/// Waiting for no other pod. Threads always wait for each other a little, so it counts only if it has grown.
pub fn of_busy_node(history: &History, earlier: &History) -> Option<Cause> {
    let millis_of = |waits: &Waits| if waits.limit.max(waits.neighbours) > waits.other { 0 } else { waits.other };
    let words = "Its own threads, or processes outside pods, kept the CPUs busy";
    let seconds_before = Stretch::of(&earlier.waits, millis_of).map_or(0.0, |stretch| stretch.seconds);
    // Without BPF, the neighbours too are among the other causes.
    let tells_neighbours_apart = history.spans.iter().all(|span| span.has_waits);
    Cause::of_waiting(Kind::BusyNode, history, words, &millis_of)
        .filter(|cause| tells_neighbours_apart && cause.seconds >= MIN_FACTOR * seconds_before)
}

/// Waiting for other pods. If one of them is the worst, it covers only the time in which that one was in the way.
pub fn of_neighbours(history: &History, worst: Option<&Neighbour>) -> Option<Cause> {
    let Some(worst) = worst else {
        let words = "The CPU was held by many pods, none of them for long";
        return Cause::of_waiting(Kind::NoisyNeighbour, history, words, &for_neighbours);
    };
    let millis_of = |waits: &Waits| if worst.is_prominent_in(waits, history) { for_neighbours(waits) } else { 0 };
    let all_seconds = Stretch::of(&history.waits, millis_of)?.seconds;
    let others = if worst.stretch.seconds < MIN_SOLE_SHARE * all_seconds { "several pods, most of all " } else { "" };
    let (pod, code) = (name_of(&worst.attributes), worst.code.clone());
    let doing = code.as_ref().map_or(String::new(), |code| format!(", which ran {}", place(code)));
    let words = format!("The CPU was held by {others}{pod}{doing}");
    Some(Cause { pod: Some(pod), code, ..Cause::of_waiting(Kind::NoisyNeighbour, history, &words, &millis_of)? })
}

/// Whether each pod takes more CPU than before, and which function has grown most.
pub fn of_cpu(now: &Usage, before: &Usage, release: Option<&Release>) -> Option<Cause> {
    let earlier = |name: &String| before.running.get(name).map_or(0.0, |spent| spent.seconds);
    let growth = |(name, spent): &(&String, &Spent)| now.per_pod(spent.seconds) - before.per_pod(earlier(name));
    let (name, most) =
        now.running.iter().max_by(|a, b| growth(a).total_cmp(&growth(b))).filter(|_| before.pod_seconds > 0.0)?;
    // A slower library can be spread over many functions, and a pod at its limit can only shift its time among them.
    let candidates = [(now.running_seconds(), before.running_seconds()), (most.seconds, earlier(name))];
    let seconds = candidates
        .into_iter()
        .filter_map(|(later, earlier)| extra_cpu_seconds([later, earlier], now, before))
        .reduce(f64::max)?;

    let [all_now, all_before] = [now, before].map(|usage| usage.per_pod(usage.running_seconds()));
    let (its_now, its_before) = (now.per_pod(most.seconds), before.per_pod(earlier(name)));
    let figures = format!(
        "{} takes {its_now:.2} CPUs in each pod, and took {its_before:.2}. A whole pod takes {all_now:.2}, and took {all_before:.2}.",
        place(&most.code)
    );
    Some(match release {
        Some(Release { new, old }) => Cause::in_code(
            Kind::SlowerRelease,
            seconds,
            &most.code,
            format!("Revision {new} needs more CPU than {old}: {figures}"),
        ),
        None => Cause::in_code(
            Kind::MoreCpu,
            seconds,
            &most.code,
            format!("It has more work, or slower work, than before: {figures}"),
        ),
    })
}

/// The CPU time beyond what the earlier rate would have come to, if that is much and more than chance.
fn extra_cpu_seconds([later, earlier]: [f64; 2], now: &Usage, before: &Usage) -> Option<f64> {
    // The number of samples in some time has a variance of that number.
    let variance =
        |usage: &Usage, seconds: f64| seconds.max(usage.tick_seconds) * usage.tick_seconds / usage.pod_seconds.powi(2);
    let growth = now.per_pod(later) - before.per_pod(earlier);
    let is_certain = growth >= MIN_DEVIATIONS * (variance(now, later) + variance(before, earlier)).sqrt();
    Some(growth * now.pod_seconds).filter(|seconds| is_certain && is_much(*seconds, now.running_seconds()))
}

/// The function whose waits for a lock have grown most, and the same for input and output.
///
/// `has_base` says whether blocked time was recorded before. Without that, much waiting for a lock is named as it is.
pub fn of_blocking(now: &Usage, before: &Usage, has_base: bool) -> Vec<Cause> {
    let cause_for = |blocking: Blocking| {
        let causes = now.blocked.iter().filter(|((each, _), _)| *each == blocking).filter_map(|(key, spent)| {
            let (threads, earlier) = (
                now.per_pod(spent.seconds),
                before.per_pod(before.blocked.get(key).map_or(0.0, |spent| spent.seconds)),
            );
            let seconds = (threads - earlier) * now.pod_seconds;
            let has_grown = threads >= MIN_FACTOR * earlier && spent.entries >= MIN_BLOCKED_ENTRIES;
            let kind = if blocking == Blocking::Lock { Kind::LockContention } else { Kind::SlowerInputOutput };
            let compared = if has_base { format!(", against {earlier:.1} before") } else { String::new() };
            let message = format!(
                "On average, {threads:.1} threads of each pod waited for {} in {}{compared}.",
                blocking.words(),
                place(&spent.code)
            );
            (has_grown && is_much(seconds, now.running_seconds()))
                .then(|| Cause::in_code(kind, seconds, &spent.code, message))
        });
        causes.max_by(|a, b| a.seconds.total_cmp(&b.seconds))
    };
    // Reading a socket is how many threads idle, so it counts only against an earlier time.
    let input_output = cause_for(Blocking::InputOutput).filter(|_| has_base);
    cause_for(Blocking::Lock).into_iter().chain(input_output).collect()
}
