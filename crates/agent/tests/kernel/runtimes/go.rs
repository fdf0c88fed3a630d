//! The oldest and the newest Go.

use crate::support::*;

const TOOLCHAINS: [&str; 2] = ["go-nocgo-1.20", "go-1.27"];

fn build(toolchain: &str, program: &str) -> Bench {
    Bench::new(&format!(
        "CC=cc CGO_ENABLED=1 GOTOOLCHAIN=local $RUNTIMES/{toolchain}/bin/go build -ldflags=-w -o work $PROGRAMS/{program}"
    ))
}

#[test]
fn inlined_functions_have_their_frames() {
    for toolchain in TOOLCHAINS {
        let stacks = build(toolchain, "work.go").attach_to("exec ./work endless");
        let (burn, inlined) = (format!("main.burn {PROGRAMS}/work.go:22;"), "main.inlined");
        stacks.assert_known(
            &["runtime.goexit", "main.main"],
            [&["main.threeQuarters", &burn, inlined], &["main.oneQuarter", &burn, inlined]],
        );
    }
}

#[test]
fn a_goroutine_keeps_its_frames_and_labels_in_c_and_while_its_stack_grows() {
    for toolchain in TOOLCHAINS {
        let bench = build(toolchain, "errands.go");
        let labels = ["route:  /cart;", "label.k8s.pod.name:  other;"];
        let in_c = ["runtime.goexit", "main.main", "main.callC", "runtime.asmcgocall", ";in_c", ";spin"];
        bench.attach_to("exec ./work").assert_share(&[&labels[..], &in_c].concat(), &[], 0.95..=1.0);

        let growing = ["runtime.goexit", "main.main.func1", "main.descend", "runtime.morestack", "runtime.copystack"];
        bench.attach_to("exec ./work grow").assert_share(
            &[&labels[..], &growing].concat(),
            &["runtime.copystack"],
            0.9..=1.0,
        );
    }
}
