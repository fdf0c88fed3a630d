//! Two runs and the leader's follower at once, with their steps in a seeded order, and killed at any step.

use std::ops::Range;

use super::world::*;
use crate::fleet::State;
use crate::repair::*;

const WORKLOADS: usize = 5;
const SEEDS: u64 = 6;

/// A linear congruential generator, with the constants of Knuth's MMIX.
struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % bound
    }
}

/// A process that repairs again and again: a policy, a user's script, or with `is_follower` the leader.
struct Process {
    workloads: Range<usize>,
    is_follower: bool,
    waves: Waves,
    tasks: Vec<Task>,
    /// When it may next survey.
    rests_until: i64,
}

struct Task {
    role: Role<'static>,
    restart: Restart<'static>,
    due: i64,
}

impl Process {
    fn new(workloads: Range<usize>, is_follower: bool) -> Self {
        Self { workloads, is_follower, waves: Waves::for_policy(Vec::new()), tasks: Vec::new(), rests_until: 0 }
    }

    /// Starts the next wave, or else a new run. What the tasks borrow is leaked, since they outlive this call.
    fn start(&mut self, world: &World) {
        let mut roles = Vec::new();
        if self.is_follower {
            let marked = self.workloads.clone().filter(|index| Mark::of(&world.sets[*index].object).is_some());
            roles.extend(marked.map(|index| Role::Follower(Box::leak(world.id(index).into()))));
        } else {
            let mut wave = self.waves.next_wave();
            if wave.is_empty() && world.now >= self.rests_until {
                self.waves = Waves::for_policy(world.targets(self.workloads.clone()));
                self.rests_until = world.now + 7;
                wave = self.waves.next_wave();
            }
            for target in wave.leak().iter() {
                let proven = Box::leak(Box::new(self.waves.proven().clone()));
                roles.push(Role::Run { target, selection: Selection::InBulk, limits: LIMITS, proven });
            }
        }
        self.tasks.extend(roles.into_iter().map(|role| Task { role, restart: Restart::new(role), due: world.now }));
    }

    fn step(&mut self, index: usize, world: &mut World) {
        let task = &mut self.tasks[index];
        let observation = world.answer(task.role.id(), &task.restart.action());
        task.restart.observe(observation, world.time());
        task.due = world.now + wait_of(&task.restart.action());
        if let Action::Finish(outcome) = task.restart.action() {
            self.waves.finish(outcome);
            self.tasks.remove(index);
        }
    }
}

/// Runs the processes until nothing is left to do. Up to `kills` of them are killed on the way, and start afresh.
fn settle(world: &mut World, random: &mut Random, mut kills: u32) {
    // The two runs share one workload, and start with different ones.
    let mut processes =
        [Process::new(0..3, false), Process::new(2..WORKLOADS, false), Process::new(0..WORKLOADS, true)];
    for _ in 0..600 {
        processes.iter_mut().filter(|process| process.tasks.is_empty()).for_each(|process| process.start(world));
        let is_idle = processes.iter().all(|process| process.tasks.is_empty());
        if is_idle && world.targets(0..WORKLOADS).is_empty() {
            return;
        }
        // Some steps are left for the next second, so that the cluster changes between any two.
        while random.below(20) > 0 {
            let tasks = processes.iter().enumerate().flat_map(|(owner, process)| {
                process.tasks.iter().enumerate().map(move |(index, task)| (owner, index, task.due))
            });
            let due: Vec<_> = tasks.filter(|(.., due)| *due <= world.now).collect();
            let Some(&(owner, index, _)) = due.get(random.below(due.len().max(1))) else { break };
            let process = &mut processes[owner];
            process.step(index, world);
            if kills > 0 && random.below(8) == 0 {
                kills -= 1;
                *process = Process::new(process.workloads.clone(), process.is_follower);
            }
        }
        world.tick();
    }
    panic!("the repair does not end");
}

fn assert_all_current(world: &World, case: &str) {
    for (index, set) in world.sets.iter().enumerate() {
        let found = (world.state(index), world.look(index).is_up(), Mark::of(&set.object), set.events);
        assert_eq!(found, (State::Current, true, None, 1), "{case}, workload {index}");
    }
}

fn restarts(world: &World) -> u32 {
    world.sets.iter().map(|set| set.restarts).sum()
}

#[test]
fn a_sound_change_restarts_each_workload_once_whoever_is_killed() {
    for seed in 0..SEEDS * 2 {
        let mut world = World::new(WORKLOADS, "java:new");
        settle(&mut world, &mut Random(seed), seed as u32);
        assert_all_current(&world, &format!("seed {seed}"));
        assert_eq!((restarts(&world), world.holds.len(), world.ever_down.len()), (5, 0, 0), "seed {seed}");
    }
}

#[test]
fn a_bad_change_takes_down_one_workload_whoever_is_killed_and_all_recover_once_it_is_mended() {
    for (seed, image) in (0..SEEDS * 3).zip([TYPO, CRASHES, HANGS].into_iter().cycle()) {
        let case = format!("{image}, seed {seed}");
        let (mut world, mut random) = (World::new(WORKLOADS, image), Random(seed));
        settle(&mut world, &mut random, seed as u32 / 3);
        assert_eq!((restarts(&world), world.holds.len(), world.ever_down.len()), (1, 1, 1), "{case}");
        assert!((0..WORKLOADS).all(|index| world.look(index).is_up() && world.sets[index].events == 0), "{case}");

        world.image = "java:new";
        settle(&mut world, &mut random, 2);
        assert_all_current(&world, &case);
        assert_eq!((restarts(&world), world.ever_down.len()), (6, 1), "{case}");
    }
}
