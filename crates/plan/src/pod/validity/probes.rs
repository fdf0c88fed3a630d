//! Probes and lifecycle hooks.

use super::field::Field;
use super::formats::{Format, NON_NEGATIVE, PORT_NAME, PORT_NUMBER};

/// The keys of a container's probes.
pub const PROBES: [&str; 3] = ["livenessProbe", "readinessProbe", "startupProbe"];
/// The keys of the hooks in a container's `lifecycle`.
pub const HOOKS: [&str; 2] = ["postStart", "preStop"];

const HEADER_NAME: Format = Format {
    accepts: |name| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-'),
    description: "a header's name of letters, digits and hyphens",
};

const SIGNAL: Format = Format { accepts: is_signal, description: "a signal's name, such as SIGTERM" };

/// Checks what each probe of a container does.
pub fn actions(container: Field<'_>) {
    for kind in PROBES {
        container.get(kind).check(|probe| {
            probe.has_exactly_one(&["exec", "httpGet", "tcpSocket", "grpc"]);
            action(probe);
        });
    }
}

/// Checks when each probe of a container runs and gives up. A zero stands for the default.
pub fn timings(container: Field<'_>) {
    for kind in PROBES {
        container.get(kind).check(|probe| {
            for key in ["initialDelaySeconds", "timeoutSeconds", "periodSeconds", "failureThreshold"] {
                probe.get(key).is_within(NON_NEGATIVE);
            }
            let (successes, grace) = (probe.get("successThreshold"), probe.get("terminationGracePeriodSeconds"));
            if kind == "readinessProbe" {
                successes.is_within(NON_NEGATIVE);
                grace.forbid("cannot be set on a readiness probe");
            } else {
                successes.is_within(0..=1);
                grace.is_within(1..=i64::MAX);
            }
        });
    }
}

/// Checks a container's `lifecycle`.
pub fn lifecycle(lifecycle: Field<'_>) {
    for kind in HOOKS {
        lifecycle.get(kind).check(|hook| {
            hook.has_exactly_one(&["exec", "httpGet", "tcpSocket", "sleep"]);
            action(hook);
        });
    }
    lifecycle.get("stopSignal").has_format(&SIGNAL);
}

fn action(handler: Field<'_>) {
    handler.get("exec").check(|exec| {
        exec.get("command").required();
    });
    handler.get("httpGet").check(|request| {
        port(request.get("port"));
        request.get("scheme").unless_empty().is_one_of(&["HTTP", "HTTPS"]);
        for header in request.get("httpHeaders").items() {
            header.get("name").required().has_format(&HEADER_NAME);
        }
    });
    handler.get("tcpSocket").check(|socket| port(socket.get("port")));
    handler.get("grpc").check(|call| port(call.get("port")));
    handler.get("sleep").check(sleep);
}

fn port(port: Field<'_>) {
    if port.value.is_string() {
        port.has_format(&PORT_NAME);
    } else {
        port.required().is_within(PORT_NUMBER);
    }
}

fn sleep(sleep: Field<'_>) {
    if sleep.is_before_release(30) {
        sleep.fail("needs Kubernetes 1.30");
    }
    let shortest = if sleep.is_before_release(33) { 1 } else { 0 };
    sleep.get("seconds").is_within(shortest..=i64::MAX);
}

fn is_signal(name: &str) -> bool {
    const NAMED: &str = "ABRT ALRM BUS CHLD CLD CONT FPE HUP ILL INT IO IOT KILL PIPE POLL PROF PWR QUIT RTMAX RTMIN \
        SEGV STKFLT STOP SYS TERM TRAP TSTP TTIN TTOU URG USR1 USR2 VTALRM WINCH XCPU XFSZ";
    let Some(name) = name.strip_prefix("SIG") else { return false };
    NAMED.split(' ').any(|known| known == name)
        || (1..=15).any(|offset| name == format!("RTMIN+{offset}"))
        || (1..=14).any(|offset| name == format!("RTMAX-{offset}"))
}
