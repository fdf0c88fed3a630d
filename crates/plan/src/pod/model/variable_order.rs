//! The order of a container's variables, on which `$(VAR)` references depend.

use std::collections::HashMap;

use super::variable::Variable;

/// Reorders variables so that their references resolve, since the kubelet expands `$(VAR)` from earlier entries only.
///
/// A definition moves up to just before a reference of ours, or one of the user's that resolved in the `original`
/// order. Nothing else moves.
pub fn order_variables(env: &mut Vec<Variable<'_>>, original: &[Variable<'_>]) {
    if env.iter().all(|variable| variable.references().next().is_none()) {
        return;
    }
    let sequence = Dependencies::new(env, original).sequence();
    if !sequence.is_sorted() {
        *env = sequence.into_iter().map(|index| env[index].clone()).collect();
    }
}

/// Which entries of `env` must come before which.
struct Dependencies<'d> {
    env: &'d [Variable<'d>],
    /// The positions in `env` of the entries of each name, in rising order.
    definitions: HashMap<&'d str, Vec<usize>>,
    /// The first position of each name in the original order.
    original_positions: HashMap<&'d str, usize>,
}

/// A step of a depth-first walk. The walk keeps its own stack, because a chain of references can be very long.
enum Step {
    /// Queue what this entry needs, and then the entry.
    Visit(usize),
    /// Place this entry, since all that it needs has been placed.
    Place(usize),
}

impl<'d> Dependencies<'d> {
    fn new(env: &'d [Variable<'d>], original: &'d [Variable<'d>]) -> Self {
        let mut definitions: HashMap<&str, Vec<usize>> = HashMap::with_capacity(env.len());
        for (index, variable) in env.iter().enumerate() {
            definitions.entry(&variable.name).or_default().push(index);
        }
        let mut original_positions = HashMap::with_capacity(original.len());
        for (index, variable) in original.iter().enumerate() {
            original_positions.entry(&*variable.name).or_insert(index);
        }
        Self { env, definitions, original_positions }
    }

    /// The positions of all entries, each after those that it needs.
    fn sequence(&self) -> Vec<usize> {
        let count = self.env.len();
        let mut visited = vec![false; count];
        let mut sequence = Vec::with_capacity(count);
        let mut pending: Vec<Step> = (0..count).rev().map(Step::Visit).collect();
        while let Some(step) = pending.pop() {
            match step {
                Step::Place(index) => sequence.push(index),
                Step::Visit(index) if visited[index] => {}
                Step::Visit(index) => {
                    visited[index] = true;
                    pending.push(Step::Place(index));
                    pending.extend(self.needs(index).into_iter().rev().filter(|need| !visited[*need]).map(Step::Visit));
                }
            }
        }
        sequence
    }

    /// The entries that must come before the one at `index`.
    fn needs(&self, index: usize) -> Vec<usize> {
        let variable = &self.env[index];
        // Entries of one name keep their order.
        let mut needs = Vec::from_iter(self.nearest_before(&variable.name, index));
        for name in variable.references().filter(|name| self.must_resolve(variable, name)) {
            // A reference means the nearest entry before it, or else the last one.
            let last = || self.definitions.get(name)?.last().copied();
            needs.extend(self.nearest_before(name, index).or_else(last));
        }
        needs
    }

    fn nearest_before(&self, name: &str, index: usize) -> Option<usize> {
        let positions = self.definitions.get(name)?;
        positions[..positions.partition_point(|position| *position < index)].last().copied()
    }

    /// Whether a variable's reference to `name` is one that the order has to serve.
    fn must_resolve(&self, variable: &Variable<'_>, name: &str) -> bool {
        if variable.name == name {
            return false;
        }
        if !variable.keeps_references {
            return true;
        }
        match (self.original_positions.get(name), self.original_positions.get(&*variable.name)) {
            (Some(defined), Some(used)) => defined < used,
            _ => false,
        }
    }
}
