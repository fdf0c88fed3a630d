//! Under the systemd driver, what is written directly to a unit's cgroup is soon reset. So systemd is asked to write it.

use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use zbus::blocking::Connection;
use zbus::zvariant::Value as Variant;

use crate::knob::{Knob, UNLIMITED, Value};

const BUS: &str = "/run/dbus/system_bus_socket";
const PATIENCE: Duration = Duration::from_secs(5);
/// After the bus has failed, so that a batch waits for it only once.
const REST: Duration = Duration::from_secs(10);
/// systemd's CPUWeight for `idle`, from version 252.
const IDLE_WEIGHT: u64 = 0;

#[derive(Default)]
pub struct Systemd {
    bus: Option<Connection>,
    failed_at: Option<Instant>,
}

/// `None` for what systemd does not manage: bursts, and on v1 cpusets and cpu.idle.
fn property(knob: Knob, path: &Path, value: &Value) -> Option<(&'static str, Variant<'static>)> {
    let is_v2 = path.with_file_name("cgroup.controllers").exists();
    Some(match (knob, value) {
        (Knob::Quota, Value::Amount(UNLIMITED)) => ("CPUQuotaPerSecUSec", UNLIMITED.into()),
        (Knob::Quota, Value::Amount(quota)) => {
            ("CPUQuotaPerSecUSec", (quota.saturating_mul(1_000_000) / crate::node::period_beside(path)).into())
        }
        (Knob::Cpus, Value::Set(cpus)) if is_v2 => {
            let mut mask = vec![0u8; cpus.last().map_or(0, |last| *last as usize / 8 + 1)];
            cpus.iter().for_each(|cpu| mask[*cpu as usize / 8] |= 1 << (cpu % 8));
            ("AllowedCPUs", mask.into())
        }
        (Knob::Idle, Value::Amount(1)) if is_v2 => ("CPUWeight", IDLE_WEIGHT.into()),
        // The weight that the kernel falls back to. Its own is restored next.
        (Knob::Idle, _) if is_v2 => ("CPUWeight", 100u64.into()),
        (Knob::Weight, Value::Amount(weight)) => (if is_v2 { "CPUWeight" } else { "CPUShares" }, (*weight).into()),
        (Knob::MemoryMin, Value::Amount(bytes)) => ("MemoryMin", (*bytes).into()),
        (Knob::MemoryLow, Value::Amount(bytes)) => ("MemoryLow", (*bytes).into()),
        (Knob::MemoryHigh, Value::Amount(bytes)) => ("MemoryHigh", (*bytes).into()),
        _ => return None,
    })
}

impl Systemd {
    /// Through systemd if the file is a unit's. If that fails the file is written directly, so that the outcome is known
    /// even when systemd acts late.
    pub fn write(&mut self, knob: Knob, path: &Path, value: &Value, now: &str) -> io::Result<()> {
        let asked = self.tell(knob, path, value) == Some(true);
        // Before version 252, systemd leaves cpu.idle alone. It cannot empty a cpuset that the kernel will not.
        let is_awaited = asked && knob != Knob::Idle && !value.set().is_some_and(|cpus| cpus.is_empty());
        if is_awaited && comes_to_hold(knob, path, value) { Ok(()) } else { knob.write(path, value, now) }
    }

    /// Whether systemd took it. `None` if the file is not systemd's.
    fn tell(&mut self, knob: Knob, path: &Path, value: &Value) -> Option<bool> {
        let unit =
            path.parent()?.file_name()?.to_str().filter(|name| name.ends_with(".slice") || name.ends_with(".scope"))?;
        let property = property(knob, path, value)?;
        let is_resting = self.failed_at.is_some_and(|at| at.elapsed() < REST);
        Some(!is_resting && self.ask(unit, property).inspect_err(|error| self.report(unit, knob, error)).is_ok())
    }

    /// There is a bus, and it has just failed.
    pub fn is_unreachable(&self) -> bool {
        self.failed_at.is_some_and(|at| at.elapsed() < REST) && Path::new(BUS).exists()
    }

    /// Tells systemd what the file holds. False while it cannot be reached.
    pub fn agrees(&mut self, knob: Knob, path: &Path, value: &Value) -> bool {
        self.tell(knob, path, value) != Some(false) || !self.is_unreachable()
    }

    fn report(&mut self, unit: &str, knob: Knob, error: &zbus::Error) {
        let is_refusal = matches!(error, zbus::Error::MethodError(..));
        if !is_refusal {
            self.failed_at = Some(Instant::now());
        }
        if !(is_refusal && knob == Knob::Idle) {
            tracing::warn!(unit, %error, "systemd was not told through {BUS}, so the file is written directly; systemd may put back what `systemctl show` has for the unit");
        }
    }

    fn ask(&mut self, unit: &str, property: (&str, Variant<'_>)) -> zbus::Result<()> {
        let connect = || {
            zbus::blocking::connection::Builder::address(format!("unix:path={BUS}").as_str())?
                .method_timeout(PATIENCE)
                .build()
        };
        // A failed call drops the connection, so that the next one makes a new one.
        let bus = self.bus.take().map_or_else(connect, Ok)?;
        let (service, manager, until_reboot) = ("org.freedesktop.systemd1", "org.freedesktop.systemd1.Manager", true);
        bus.call_method(
            Some(service),
            "/org/freedesktop/systemd1",
            Some(manager),
            "SetUnitProperties",
            &(unit, until_reboot, vec![property]),
        )?;
        self.bus = Some(bus);
        Ok(())
    }
}

/// systemd answers first and writes afterwards, and only logs a write that fails.
fn comes_to_hold(knob: Knob, path: &Path, value: &Value) -> bool {
    let asked = Instant::now();
    while knob.read(path).is_ok_and(|(live, _)| live != *value) {
        if asked.elapsed() > PATIENCE / 5 {
            return false;
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    path.exists()
}
