//! Counts stand for CPU time, even where the work has the sampling's own rhythm, as under a CPU quota.

use crate::support::*;

#[test]
fn no_frequency_keeps_step_with_work_that_has_a_cycle() {
    let bench = Bench::new("cc -O2 $PROGRAMS/cycle.c -o cycle");
    // The tolerances are four standard deviations of samples that fall at random, as they do on a busy machine.
    for (frequency, seconds, tolerance) in [(20, 4, 0.45), (100, 3, 0.23)] {
        bench.sh(&format!("$AGENT profile -F {frequency} -o stacks.folded -- ./cycle {frequency} {seconds}"));
        let stacks = Stacks(bench.read("stacks.folded"));
        let expected = f64::from(frequency * seconds);
        let total = stacks.count(&[]) as f64;
        assert!((total / expected - 1.0).abs() < tolerance, "{total} samples for {seconds} s at {frequency} Hz");
        let first = stacks.count(&[";first_half"]) as f64;
        assert!((first / total * 2.0 - 1.0).abs() < tolerance, "at {frequency} Hz:\n{}", stacks.0);
    }
}
