//! Makes profiles from short texts, for tests.

use crate::event::State;
use crate::key;
use crate::model::{File, Kind, Line, Location, Profile, Sample};

/// A profile of the process `app`, at 100 Hz, with a stack for each line such as `main@app;run:billing.py 5`.
///
/// A frame is `function@binary` if it is native, `function:source` if it is Python, and ends in `!` if it is the kernel's.
/// A line that starts with `~` is blocked.
pub fn profile(stacks: &[&str]) -> Profile {
    let process = [(key::PROCESS_NAME.into(), "app".into()), (key::EXECUTABLE.into(), "/app".into())];
    let mut profile = Profile { period_nanos: 10_000_000, processes: vec![process.into()], ..Profile::default() };
    for line in stacks {
        let (frames, count) = line.trim_start_matches('~').rsplit_once(' ').unwrap();
        let stack = frames.rsplit(';').map(|frame| add_location(&mut profile, frame)).collect();
        let state = if line.starts_with('~') { State::Blocked } else { State::Running };
        profile.samples.push(Sample { stack, state, count: count.parse().unwrap(), ..Sample::default() });
    }
    profile
}

fn add_location(profile: &mut Profile, frame: &str) -> usize {
    let (kind, file, line) = if let Some((function, binary)) = frame.split_once('@') {
        profile.files.push(File { path: format!("/{binary}"), ..File::default() });
        (Kind::Native, Some(profile.files.len() - 1), Line::named(function))
    } else if let Some((function, source)) = frame.split_once(':') {
        (Kind::Cpython, None, Line { function: function.into(), file: source.into(), line: 7 })
    } else if let Some(function) = frame.strip_suffix('!') {
        (Kind::Kernel, None, Line::named(function))
    } else {
        (Kind::Native, None, Line::named(frame))
    };
    let lines = Vec::from_iter((!line.function.is_empty()).then_some(line));
    profile.locations.push(Location { kind, file, address: 16, lines });
    profile.locations.len() - 1
}
