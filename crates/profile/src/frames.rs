//! A sample as the list of names that the flame graph and folded stacks show.

use crate::key;
use crate::model::{Attributes, Kind, Location, Profile, Sample};

/// As much of a container's ID as container tools show.
const SHORT_ID_BYTES: usize = 12;

/// One level of a stack as it is shown.
pub struct Frame {
    /// What it is called.
    pub name: String,
    /// The kind of its code, or `None` for the pod, container or process that a stack is grouped under.
    pub kind: Option<Kind>,
}

/// A sample's frames from the root: its pod or container if that is known, its process, and its functions.
pub fn from_root(profile: &Profile, sample: &Sample) -> Vec<Frame> {
    let attributes = &profile.processes[sample.process];
    let mut frames = Vec::new();
    if let Some(name) = pod_or_container(attributes) {
        frames.push(Frame { name, kind: None });
    }
    let process = attributes.get(key::PROCESS_NAME).unwrap_or(&sample.thread);
    frames.push(Frame { name: process.clone(), kind: None });

    for index in sample.stack.iter().rev() {
        let location = &profile.locations[*index];
        let kind = Some(location.kind);
        if location.lines.is_empty() {
            frames.push(Frame { name: file_and_address(profile, location), kind });
        }
        frames.extend(location.lines.iter().rev().map(|line| Frame { name: line.function.clone(), kind }));
    }
    frames
}

fn pod_or_container(attributes: &Attributes) -> Option<String> {
    if let (Some(namespace), Some(pod)) = (attributes.get(key::NAMESPACE), attributes.get(key::POD_NAME)) {
        return Some(format!("{namespace}/{pod}"));
    }
    let id = attributes.get(key::CONTAINER_ID)?;
    Some(format!("container {}", &id[..id.floor_char_boundary(SHORT_ID_BYTES)]))
}

/// What stands for a function whose name is unknown, such as `libc.so.6+0x2a1c`.
fn file_and_address(profile: &Profile, location: &Location) -> String {
    match location.file {
        Some(index) => format!("{}+{:#x}", profile.files[index].name(), location.address),
        None => format!("{:#x}", location.address),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stack_is_grouped_under_the_most_that_is_known_of_its_process() {
        let container = (key::CONTAINER_ID, "0123456789abcdef");
        for (attributes, expected) in [
            (vec![], "worker;0x10"),
            (vec![(key::PROCESS_NAME, "app")], "app;0x10"),
            (vec![container, (key::POD_NAME, "cart")], "container 0123456789ab;worker;0x10"),
            (vec![container, (key::POD_NAME, "cart"), (key::NAMESPACE, "shop")], "shop/cart;worker;0x10"),
        ] {
            let profile = Profile {
                processes: vec![attributes.into_iter().map(|(key, value)| (key.into(), value.into())).collect()],
                locations: vec![Location { kind: Kind::Jit, file: None, address: 16, lines: Vec::new() }],
                ..Profile::default()
            };
            let sample = Sample { thread: "worker".into(), stack: vec![0], ..Sample::default() };
            let names: Vec<_> = from_root(&profile, &sample).into_iter().map(|frame| frame.name).collect();
            assert_eq!(names.join(";"), expected);
        }
    }
}
