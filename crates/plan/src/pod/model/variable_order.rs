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

#[cfg(test)]
mod tests {
    use super::*;

    /// Reads entries such as `A=$(B)`. One that starts with `!` is the pod's own.
    fn variables(text: &str) -> Vec<Variable<'_>> {
        let entries = text.split_whitespace().map(|entry| {
            let (name, value) = entry.trim_start_matches('!').split_once('=').unwrap();
            let mut variable = Variable::text(name, value);
            variable.keeps_references = entry.starts_with('!');
            variable
        });
        entries.collect()
    }

    #[test]
    fn a_definition_moves_up_only_for_a_reference_that_must_resolve() {
        for (original, edited, expected) in [
            ("", "A=$(C) B=1 C=2", "C=2 A=$(C) B=1"),
            ("", "A=$(B) B=$(C) C=1", "C=1 B=$(C) A=$(B)"),
            ("", "A=$(B) B=$(A)", "B=$(A) A=$(B)"),
            ("", "B=1 A=$(B) B=2", "B=1 A=$(B) B=2"),
            ("", "A=$(B) B=1 B=2", "B=1 B=2 A=$(B)"),
            ("", "A=$(A) B=$(MISSING)", "A=$(A) B=$(MISSING)"),
            ("!A=$(B) !B=1", "!A=$(B) !B=1", "A=$(B) B=1"),
            ("!B=1 !A=$(B)", "!A=$(B) !B=1", "B=1 A=$(B)"),
        ] {
            let mut env = variables(edited);
            order_variables(&mut env, &variables(original));
            let entries: Vec<String> =
                env.iter().map(|each| format!("{}={}", each.name, each.value().unwrap())).collect();
            assert_eq!(entries.join(" "), expected, "{edited}");
        }
    }
}
