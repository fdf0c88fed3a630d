//! The order of a container's variables, on which `$(VAR)` references depend.

use std::collections::HashMap;

use crate::pod::variable::Variable;

/// The kubelet expands `$(VAR)` from earlier entries only. This moves a definition up to just before a reference of
/// ours, or one of the user's that resolved in the `original` order. Nothing else moves.
pub fn order(env: &mut Vec<Variable<'_>>, original: &[Variable<'_>]) {
    if env.iter().all(|variable| variable.references().next().is_none()) {
        return;
    }
    let mut definitions: HashMap<&str, Vec<usize>> = HashMap::with_capacity(env.len());
    for (index, variable) in env.iter().enumerate() {
        definitions.entry(&variable.name).or_default().push(index);
    }
    let first_places: HashMap<&str, usize> =
        original.iter().enumerate().rev().map(|(at, each)| (&*each.name, at)).collect();
    let resolved_before =
        |user: &Variable<'_>, name: &str| match (first_places.get(name), first_places.get(&*user.name)) {
            (Some(defined), Some(used)) => defined < used,
            _ => false,
        };
    let needs = |index: usize| -> Vec<usize> {
        let user = &env[index];
        let names = user
            .references()
            .filter(|name| user.name != *name && (!user.keeps_references || resolved_before(user, name)));
        let nearest_before =
            |places: &Vec<usize>| places[..places.partition_point(|place| *place < index)].last().copied();
        // A reference means the nearest entry before it, or else the last one; entries of one name keep their order.
        let referred = names
            .filter_map(|name| definitions.get(name))
            .filter_map(|places| nearest_before(places).or(places.last().copied()));
        definitions.get(&*user.name).and_then(nearest_before).into_iter().chain(referred).collect()
    };
    let mut visited = vec![false; env.len()];
    let mut sequence = Vec::with_capacity(env.len());
    let mut pending: Vec<(usize, bool)> = (0..env.len()).rev().map(|index| (index, false)).collect();
    while let Some((index, ready)) = pending.pop() {
        if ready {
            sequence.push(index);
        } else if !std::mem::replace(&mut visited[index], true) {
            pending.push((index, true));
            pending.extend(needs(index).into_iter().rev().filter(|need| !visited[*need]).map(|need| (need, false)));
        }
    }
    if !sequence.is_sorted() {
        *env = sequence.into_iter().map(|index| env[index].clone()).collect();
    }
}
