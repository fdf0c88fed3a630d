//! Three quarters of its time under one function, and a quarter under another.

use std::hint::black_box;
use std::time::{Duration, Instant, UNIX_EPOCH};

#[inline(always)]
fn inlined(count: u32) {
    black_box(count);
}

#[inline(never)]
fn burn<const ROUNDS: u32>() {
    // A fixed length could fall in step with the sampling.
    let extra = UNIX_EPOCH.elapsed().map_or(0, |time| time.subsec_nanos().wrapping_mul(2_654_435_761) % ROUNDS);
    (0..ROUNDS / 2 + extra).for_each(inlined);
}

#[inline(never)]
fn three_quarters() {
    for _ in 0..black_box(3) {
        burn::<300_000>();
    }
    black_box(3);
}

#[inline(never)]
fn one_quarter() {
    burn::<300_000>();
    black_box(1);
}

fn main() {
    let started = Instant::now();
    while started.elapsed() < Duration::from_secs(2) {
        three_quarters();
        one_quarter();
    }
}
