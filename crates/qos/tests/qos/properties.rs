//! The floor, the bound on changes and the order of writes, on simulated load.

use std::path::PathBuf;

use binnacle_qos::executor::{Passes, PlannedWrite, Transition, in_order};
use binnacle_qos::knob::{Set, Value};
use binnacle_qos::node::Cpu;
use binnacle_qos::plan::cpuset::choose;
use binnacle_qos::plan::limit::{Limit, Limiter, Move};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const HOLD: usize = 10;

fn topology() -> Vec<Cpu> {
    (0..16).map(|id| Cpu { id, core: id % 8, numa_node: id % 8 / 4 }).collect()
}

/// Three levels, each within its parent.
fn nested_sets() -> impl Strategy<Value = [Value; 3]> {
    (Just(Vec::from_iter(0..6u32)).prop_shuffle(), prop::array::uniform3(1..=6usize)).prop_map(|(cpus, mut sizes)| {
        sizes.sort_by(|a, b| b.cmp(a));
        sizes.map(|size| Value::Set(cpus[..size].iter().copied().collect()))
    })
}

fn nested_amounts() -> impl Strategy<Value = [Value; 3]> {
    prop::array::uniform3(1..6u64).prop_map(|mut amounts| {
        amounts.sort_by(|a, b| b.cmp(a));
        amounts.map(Value::Amount)
    })
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_load_keeps_the_floor_is_cut_at_once_and_recovers_slowly(
        capacity in 1..128u32, floor in 0.001..0.3f64, shares in prop::collection::vec((-0.5..0.65f64, 1..25usize), 1..20),
    ) {
        let (capacity, mut limiter) = (f64::from(capacity), Limiter::default());
        let (floor, mut last, mut since_cut) = (floor * capacity, None::<f64>, 0);
        for budget in shares.into_iter().flat_map(|(share, ticks)| vec![share * capacity; ticks]) {
            let Limit { cores: limit, change } = limiter.next(budget, floor, capacity, HOLD);
            since_cut = if change == Some(Move::Cut) { 0 } else { since_cut + 1 };
            prop_assert!(limit >= floor && limit <= budget.max(floor) + 0.25 * capacity + 1e-9);
            prop_assert_eq!(change.is_some(), last != Some(limit));
            prop_assert!(last.is_none_or(|last| limit <= last || since_cut >= HOLD && limit <= last + 0.1 * capacity + 1e-9));
            last = Some(limit);
        }
    }

    #[test]
    fn noise_near_a_whole_cpu_changes_a_twentieth_as_often_as_without_smoothing(
        capacity in prop::sample::select(vec![4.0, 8.0, 16.0, 64.0]), spread in 0.02..0.1f64,
        noise in prop::collection::vec(prop::array::uniform3(-1.0..1.0f64), 600),
    ) {
        let (mut limiter, centre) = (Limiter::default(), capacity / 2.0);
        let budgets: Vec<f64> = noise.iter().map(|parts| centre + parts.iter().sum::<f64>() / 3.0 * spread * capacity).collect();
        let limits: Vec<f64> = budgets.iter().map(|budget| limiter.next(*budget, 0.02, capacity, HOLD).cores).collect();
        let changes = |values: &[f64]| values.windows(2).filter(|pair| pair[0].ceil() != pair[1].ceil()).count();
        prop_assert!(20 * changes(&limits) <= changes(&budgets), "{} and {}", changes(&limits), changes(&budgets));
        prop_assert!(limits.windows(2).filter(|pair| pair[0] != pair[1]).count() <= 20);
        prop_assert!(limits.iter().sum::<f64>() >= 0.9 * budgets.iter().sum::<f64>());
    }

    #[test]
    fn after_every_write_each_child_is_within_its_parent((live, wanted) in prop_oneof![(nested_sets(), nested_sets()), (nested_amounts(), nested_amounts())]) {
        let paths = ["/a/file", "/a/b/file", "/a/b/c/file"].map(PathBuf::from);
        let transitions = [1, 2, 0].map(|level| Transition { path: &paths[level], from: &live[level], to: &wanted[level] });
        let Passes { widening, narrowing } = in_order(&transitions);
        let mut now = live.clone();
        for PlannedWrite { index, value } in widening.into_iter().chain(narrowing) {
            let level = [1, 2, 0][index];
            prop_assert_ne!(&now[level], &value);
            now[level] = value;
            prop_assert!(now.windows(2).all(|pair| pair[0].widened_by(&pair[1]) == pair[0]), "{now:?}");
        }
        prop_assert_eq!(now, wanted);
    }

    #[test]
    fn a_cpuset_keeps_its_cpus_and_avoids_pinned_ones(counts in prop::collection::vec(1..20usize, 1..8), pinned in prop::collection::btree_set(0..16u32, 0..8)) {
        let (mut pool, mut current) = (topology(), Set::new());
        pool.retain(|cpu| !pinned.contains(&cpu.id));
        for count in counts {
            let next = choose(&current, count, &pool);
            prop_assert!(next.len() == count.min(pool.len()) && next.is_disjoint(&pinned));
            prop_assert!(next.is_subset(&current) || next.is_superset(&current));
            current = next;
        }
    }
}

#[test]
fn a_cpuset_is_whole_cores_of_one_numa_node() {
    let all: Set = (0..16).collect();
    for start in [Set::new(), all] {
        let chosen = choose(&start, 6, &topology());
        assert!(chosen.iter().all(|id| id % 8 >= 4 && chosen.contains(&(id ^ 8))), "{chosen:?}");
    }
}
