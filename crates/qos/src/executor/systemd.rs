//! Under the systemd driver, what is written directly to a unit's cgroup is soon reset. So systemd is asked to write it.

use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use zbus::blocking::Connection;
use zbus::blocking::connection::Builder;
use zbus::zvariant::Value as Variant;

use crate::knob::{Knob, Set, UNLIMITED, Value};
use crate::node::period_beside;

const BUS: &str = "/run/dbus/system_bus_socket";
/// How long systemd may take to answer.
const CALL_TIMEOUT: Duration = Duration::from_secs(5);
/// How long systemd may take to write the file, once it has answered.
const WRITE_TIMEOUT: Duration = Duration::from_secs(1);
const WRITE_POLL: Duration = Duration::from_millis(5);
/// How long the bus is not called after it has failed, so that a batch of writes waits for it only once.
const BACKOFF: Duration = Duration::from_secs(10);
const PERIOD: &str = "CPUQuotaPeriodUSec";
/// systemd's CPUWeight for `idle`, from version 252.
const IDLE_WEIGHT: u64 = 0;
/// The weight that the kernel gives a cgroup when `cpu.idle` is turned off. Its own is restored next.
const DEFAULT_WEIGHT: u64 = 100;

/// A connection to systemd, which is made when it is first needed.
#[derive(Default)]
pub struct Systemd {
    bus: Option<Connection>,
    failed_at: Option<Instant>,
}

/// A setting of a unit: its name and its value.
type Property = (&'static str, Variant<'static>);

/// What came of telling systemd a file's value.
#[derive(PartialEq, Eq)]
enum Told {
    /// The file is not systemd's.
    Unmanaged,
    Accepted,
    /// systemd has refused, or cannot be reached.
    Failed,
}

impl Systemd {
    /// Writes a value to a file that holds the text `current`, through systemd if the file is a unit's.
    ///
    /// If that fails the file is written directly, so that the outcome is known even when systemd acts late.
    pub fn write(&mut self, knob: Knob, path: &Path, value: &Value, current: &str) -> io::Result<()> {
        let told = self.tell(knob, path, value);
        // Before version 252, systemd leaves cpu.idle alone. It cannot empty a cpuset that the kernel will not.
        // It writes a period only along with a quota.
        let will_write = told == Told::Accepted && !matches!(knob, Knob::Idle | Knob::Period) && !value.is_empty_set();
        if will_write && wait_for_value(knob, path, value) {
            return Ok(());
        }
        knob.write(path, value, current)
    }

    /// Tells systemd what a file holds. False if it needs to know and cannot be reached.
    pub fn catch_up(&mut self, knob: Knob, path: &Path, value: &Value) -> bool {
        let told = self.tell(knob, path, value);
        told != Told::Failed || !self.is_unreachable()
    }

    /// Whether there is a bus, and it has just failed.
    pub fn is_unreachable(&self) -> bool {
        self.is_backing_off() && Path::new(BUS).exists()
    }

    fn is_backing_off(&self) -> bool {
        self.failed_at.is_some_and(|at| at.elapsed() < BACKOFF)
    }

    fn tell(&mut self, knob: Knob, path: &Path, value: &Value) -> Told {
        let Some(unit) = unit_of(path) else { return Told::Unmanaged };
        let Some(properties) = properties(knob, path, value) else { return Told::Unmanaged };
        if self.is_backing_off() {
            return Told::Failed;
        }
        let Err(error) = self.set_properties(unit, properties) else { return Told::Accepted };

        let is_refusal = matches!(error, zbus::Error::MethodError(..));
        if !is_refusal {
            self.failed_at = Some(Instant::now());
        }
        // Before version 252, systemd refuses the weight that stands for idle.
        let is_expected = is_refusal && knob == Knob::Idle;
        if !is_expected {
            tracing::warn!(unit, %error, "systemd was not told through {BUS}, so the file is written directly; systemd may put back what `systemctl show` has for the unit");
        }
        Told::Failed
    }

    fn set_properties(&mut self, unit: &str, properties: Vec<Property>) -> zbus::Result<()> {
        // A failed call drops the connection, so that the next one makes a new one.
        let bus = match self.bus.take() {
            Some(bus) => bus,
            None => Builder::address(format!("unix:path={BUS}").as_str())?.method_timeout(CALL_TIMEOUT).build()?,
        };
        let until_reboot = true;
        bus.call_method(
            Some("org.freedesktop.systemd1"),
            "/org/freedesktop/systemd1",
            Some("org.freedesktop.systemd1.Manager"),
            "SetUnitProperties",
            &(unit, until_reboot, properties),
        )?;
        self.bus = Some(bus);
        Ok(())
    }
}

/// The unit whose cgroup holds a file, if it is a unit's.
fn unit_of(path: &Path) -> Option<&str> {
    let folder = path.parent()?.file_name()?.to_str()?;
    (folder.ends_with(".slice") || folder.ends_with(".scope")).then_some(folder)
}

/// The properties that give a file a value. `None` for what systemd does not manage: bursts, and on v1 cpusets and cpu.idle.
fn properties(knob: Knob, path: &Path, value: &Value) -> Option<Vec<Property>> {
    let is_v2 = path.with_file_name("cgroup.controllers").exists();
    let property = match (knob, value) {
        (Knob::Quota, Value::Amount(quota)) => quota_property(*quota, period_beside(path)),
        (Knob::Period, Value::Amount(period)) => (PERIOD, (*period).into()),
        (_, Value::Bandwidth { quota, period }) => {
            return Some(vec![quota_property(*quota, *period), (PERIOD, (*period).into())]);
        }
        (Knob::Cpus, Value::Set(cpus)) if is_v2 => ("AllowedCPUs", bit_mask(cpus).into()),
        (Knob::Idle, Value::Amount(1)) if is_v2 => ("CPUWeight", IDLE_WEIGHT.into()),
        (Knob::Idle, _) if is_v2 => ("CPUWeight", weight_when_not_idle(path).into()),
        (Knob::Weight, Value::Amount(weight)) if is_v2 => ("CPUWeight", (*weight).into()),
        (Knob::Weight, Value::Amount(shares)) => ("CPUShares", (*shares).into()),
        (Knob::MemoryMin, Value::Amount(bytes)) => ("MemoryMin", (*bytes).into()),
        (Knob::MemoryLow, Value::Amount(bytes)) => ("MemoryLow", (*bytes).into()),
        (Knob::MemoryHigh, Value::Amount(bytes)) => ("MemoryHigh", (*bytes).into()),
        _ => return None,
    };
    Some(vec![property])
}

/// The weight with which a unit stops being idle. If the kubelet has ended that with a weight of its own, that one stays.
fn weight_when_not_idle(idle_file: &Path) -> u64 {
    let amount_in = |knob: Knob, path: &Path| knob.read(path).ok()?.value.amount();
    match amount_in(Knob::Idle, idle_file) {
        Some(0) => amount_in(Knob::Weight, &idle_file.with_file_name("cpu.weight")).unwrap_or(DEFAULT_WEIGHT),
        _ => DEFAULT_WEIGHT,
    }
}

/// systemd takes a quota as microseconds in each second, whatever its period.
fn quota_property(quota: u64, period: u64) -> Property {
    let each_second = if quota == UNLIMITED { UNLIMITED } else { quota.saturating_mul(1_000_000) / period.max(1) };
    ("CPUQuotaPerSecUSec", each_second.into())
}

/// A set of CPUs as systemd takes it: one bit for each, the lowest first.
fn bit_mask(cpus: &Set) -> Vec<u8> {
    let mut mask = vec![0; cpus.last().map_or(0, |last| *last as usize / 8 + 1)];
    for cpu in cpus {
        mask[*cpu as usize / 8] |= 1 << (cpu % 8);
    }
    mask
}

/// Waits for a file to hold a value, and says whether it does. systemd answers before it writes, and only logs a failure.
fn wait_for_value(knob: Knob, path: &Path, value: &Value) -> bool {
    let started = Instant::now();
    while knob.read(path).is_ok_and(|live| live.value != *value) {
        if started.elapsed() > WRITE_TIMEOUT {
            return false;
        }
        std::thread::sleep(WRITE_POLL);
    }
    path.exists()
}
