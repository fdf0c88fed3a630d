//! What people are shown of a profile, or of two that are compared.
//!
//! A profile has addresses, and every frame of every replica. A view has functions that are told apart by their names,
//! marks the frames that are only a runtime's way of getting to the application's code, and has the replicas as one.

mod folding;
mod frame;
mod labels;
mod role;
mod tally;

use indexmap::IndexMap;

pub use self::frame::{Frame, Role, Stack};
use self::labels::Labels;
pub use self::tally::Tally;
use crate::event::State;
use crate::key;
use crate::model::{Attributes, Kind, Line, Location, Profile};

/// The stacks of a profile and of its base, in terms of the same functions.
pub struct View<'a> {
    /// All that the frames refer to.
    pub functions: Vec<Function>,
    /// The profile.
    pub side: Side<'a>,
    /// What it is compared with.
    pub base: Option<Side<'a>>,
}

/// One profile in a view.
pub struct Side<'a> {
    /// The profile itself.
    pub profile: &'a Profile,
    /// One for each of its samples.
    pub stacks: Vec<Stack<'a>>,
}

/// A function, or a frame that only groups stacks: a service, a process or a state.
pub struct Function {
    /// Its name, which no other function of the view has.
    pub name: String,
    /// Its source file, or empty.
    pub file: String,
    /// The kind of its code. `None` if it only groups.
    pub kind: Option<Kind>,
}

impl<'a> View<'a> {
    /// The view of a profile, and of what it is compared with.
    pub fn new(profile: &'a Profile, base: Option<&'a Profile>) -> Self {
        let profiles = Vec::from_iter([profile].into_iter().chain(base));
        let mut services = profiles.iter().flat_map(|profile| &profile.processes).map(service_of);
        let first_service = services.next().flatten();
        let has_several_services = services.any(|service| service != first_service);
        let mut builder = Builder { labels: Labels::of(&profiles), functions: IndexMap::new(), has_several_services };
        let (side, base) = (builder.side(profile), base.map(|base| builder.side(base)));
        Self { functions: builder.functions.into_values().collect(), side, base }
    }
}

/// The service of a process, with its namespace. All replicas of a workload have the same.
fn service_of(process: &Attributes) -> Option<String> {
    let name = process.get(key::SERVICE_NAME).or(process.get(key::POD_NAME))?;
    Some(format!("{}/{name}", process.get(key::NAMESPACE)?))
}

struct Builder<'a> {
    labels: Labels<'a>,
    /// By name, and whether it is code.
    functions: IndexMap<(String, bool), Function>,
    has_several_services: bool,
}

impl<'a> Builder<'a> {
    fn side(&mut self, profile: &'a Profile) -> Side<'a> {
        let of_location = Vec::from_iter(profile.locations.iter().map(|location| self.frames_of(location, profile)));
        let mut stacks = Vec::with_capacity(profile.samples.len());
        for sample in &profile.samples {
            let process = &profile.processes[sample.process];
            let service = service_of(process).filter(|_| self.has_several_services);
            let name = process.get(key::PROCESS_NAME).unwrap_or(&sample.thread);
            let roots = service.into_iter().chain((!name.is_empty()).then(|| name.clone()));
            let mut frames = Vec::from_iter(roots.map(|name| self.group(name)));
            let first_of_code = frames.len();

            let is_managed = sample.stack.iter().any(|index| profile.locations[*index].kind.is_managed());
            for index in sample.stack.iter().rev() {
                let is_runtime = is_managed && role::is_of_runtime(&profile.locations[*index], profile, process);
                let with_role =
                    |frame: &Frame| if is_runtime { Frame { role: Role::Runtime, ..*frame } } else { *frame };
                frames.extend(of_location[*index].iter().map(with_role));
            }
            let call = folding::fold(&mut frames[first_of_code..], sample.state);
            frames.extend(self.state_frame(sample.state, call));
            stacks.push(Stack { sample, process, frames });
        }
        Side { profile, stacks }
    }

    /// The frames of a location, from the outermost.
    fn frames_of(&mut self, location: &Location, profile: &Profile) -> Vec<Frame> {
        let unnamed = location.lines.is_empty().then(|| Line::named(profile.file_and_address(location)));
        let binary = location.file.map_or("", |index| profile.files[index].name());
        let frame = |line: &Line| {
            let name = self.labels.name_of(line, location.kind);
            let function = self.function(name, &line.file, Some(location.kind));
            Frame { function, line: line.line, role: role::of(line, location.kind, binary), is_folded: false }
        };
        location.lines.iter().rev().chain(&unnamed).map(frame).collect()
    }

    /// What ends the stack of a wait. `call` is the function that the application has called to block.
    fn state_frame(&mut self, state: State, call: Option<usize>) -> Option<Frame> {
        let name = match (state, call) {
            (State::Blocked, Some(call)) => format!("[blocked in {}]", self.functions[call].name),
            _ => state.frame()?,
        };
        Some(self.group(name))
    }

    fn group(&mut self, name: String) -> Frame {
        Frame { function: self.function(name, "", None), line: 0, role: Role::Group, is_folded: false }
    }

    fn function(&mut self, name: String, file: &str, kind: Option<Kind>) -> usize {
        let entry = self.functions.entry((name.clone(), kind.is_some()));
        let index = entry.index();
        let function = entry.or_insert(Function { name, file: String::new(), kind });
        if function.file.is_empty() {
            function.file = file.into();
        }
        index
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::profile;

    fn shown(view: &View<'_>, stack: &Stack<'_>) -> String {
        Vec::from_iter(stack.shown().map(|frame| view.functions[frame.function].name.as_str())).join(";")
    }

    #[test]
    fn only_what_leads_to_the_applications_code_is_folded() {
        let start = "_start@app;__libc_start_main@libc.so.6";
        let python = format!("{start};Py_RunMain@app;run:a.py;PyEval@libpython3.13.so");
        for (stack, expected) in [
            (format!("{start};main@app;memcpy@libc.so.6;fault! 1"), "app;main;memcpy;fault"),
            (format!("{python};work:a.py;PyObject_Malloc@app 1"), "app;run;work"),
            (format!("{python};qsort@libc.so.6;compare@fast.so 1"), "app;run;qsort;compare"),
            (
                format!("{start};_boot:/usr/lib/python3.13/threading.py;run:a.py;loads:/usr/lib/python3.13/json.py 1"),
                "app;_boot;run;loads",
            ),
            (format!("{start};_load:<frozen importlib._bootstrap>;run:a.py 1"), "app;run"),
            (format!("{start};collect@libjvm.so 1"), "app;collect"),
            (format!("{start} 1"), "app;_start;__libc_start_main"),
            (
                format!("~{start};main@app;pthread_mutex_lock@libc.so.6;futex_wait@libc.so.6;futex! 1"),
                "app;main;[blocked in pthread_mutex_lock]",
            ),
            (
                format!("~{python};get:/usr/lib/python3.13/queue.py;sem_wait@libc.so.6;futex! 1"),
                "app;run;[blocked in get]",
            ),
            (format!("~{start};main@app;fault! 1"), "app;main;[blocked in fault]"),
        ] {
            let profile = profile(&[&stack]);
            let view = View::new(&profile, None);
            assert_eq!(shown(&view, &view.side.stacks[0]), expected, "{stack}");
        }
    }

    #[test]
    fn functions_of_one_name_are_told_apart_by_as_much_of_their_files_as_it_takes() {
        for (base, now, expected) in [
            (&[][..], &["run:/a/billing.py 1", "run:/a/search.py 1"][..], "billing.run search.run"),
            (&[], &["run:/a/x/main.py 1", "run:/a/y/main.py 1"], "x.main.run y.main.run"),
            (&[], &["run:/a/x/__init__.py 1", "run:/a/y.py 1", "run: 1"], "x.run y.run run"),
            (&[], &["run:/a.py 1", "run: 1"], "run run"),
            (&["run:/v1/billing.py 1"], &["run:/v2/billing.py 1"], "run run"),
            (&["run:/v1/search.py 1"], &["run:/v2/billing.py 1"], "billing.run search.run"),
        ] {
            let (base, now) = (profile(base), profile(now));
            let view = View::new(&now, Some(&base));
            let stacks = view.side.stacks.iter().chain(&view.base.as_ref().unwrap().stacks);
            assert_eq!(Vec::from_iter(stacks.map(|stack| shown(&view, stack).replace("app;", ""))).join(" "), expected);
        }
    }

    #[test]
    fn replicas_are_one_and_services_are_not() {
        for (services, expected) in
            [(["cart", "cart"], "app;a app;a"), (["cart", "search"], "shop/cart;app;a shop/search;app;a")]
        {
            let mut profile = profile(&["a 1", "a 1"]);
            profile.processes.push(profile.processes[0].clone());
            profile.samples[1].process = 1;
            for (index, process) in profile.processes.iter_mut().enumerate() {
                let pod = [
                    (key::NAMESPACE, "shop".into()),
                    (key::SERVICE_NAME, services[index].into()),
                    (key::POD_NAME, index.to_string()),
                ];
                process.extend(pod.map(|(key, value)| (key.into(), value)));
            }
            let view = View::new(&profile, None);
            assert_eq!(Vec::from_iter(view.side.stacks.iter().map(|stack| shown(&view, stack))).join(" "), expected);
        }
    }
}
