//! The settings on a command line, and their merging with the environment and the config file.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use clap::{Arg, ArgAction, ArgMatches, Command};

use super::definition::{Definition, Reach, Setting, Shape, Single};
use super::values::Values;
use super::{config_file, gates, setting};
use crate::manifests::File;
use crate::output::report;

/// Flags of the CloudWatch agent operator, and of earlier releases, for what the chart sets itself.
const IGNORED_FOREIGN_FLAGS: [&str; 3] = ["leader-elect", "metrics-bind-address", "health-probe-bind-address"];

/// The flags of the settings that change plans.
pub type PlanFlags = Flags<false>;
/// The flags of all settings.
pub type OperatorFlags = Flags<true>;

/// The settings that a command line gave. clap builds flags from a type alone, so the type says which it has.
pub struct Flags<const FOR_OPERATOR: bool> {
    /// By flag, with a value for each time that it was given.
    given: BTreeMap<&'static str, Vec<String>>,
}

impl<const FOR_OPERATOR: bool> Flags<FOR_OPERATOR> {
    /// Merges the flags with this process's environment, and with the config file that they name.
    pub fn resolve(&self) -> Result<Values> {
        let file = self.config_file().map(|path| File::read(Path::new(path))).transpose()?;
        self.resolve_with(file, |name| std::env::var(name).ok())
    }

    /// As [`Self::resolve`], and prints the warnings.
    pub fn resolve_and_warn(&self) -> Result<Values> {
        let values = self.resolve()?;
        for warning in &values.warnings {
            report("warning", warning);
        }
        Ok(values)
    }

    /// Merges the flags with a config file and an environment.
    pub fn resolve_with(&self, file: Option<File>, env: impl Fn(&str) -> Option<String>) -> Result<Values> {
        let mut values = Values::default();
        if let Some(file) = file {
            config_file::read(&file, Self::takes, &mut values)?;
        }
        for definition in Self::definitions() {
            if let Some(name) = Self::variable(definition)
                && let Some(items) = env(name).and_then(|text| variable_items(definition, text))
            {
                values.set(definition, items, name.into())?;
            }
            if let Some(items) = self.given.get(definition.flag) {
                values.set(definition, items.clone(), format!("--{}", definition.flag))?;
            }
        }
        let warnings = gates::warnings(&values);
        values.warnings.extend(warnings);
        Ok(values)
    }

    /// The path that `--config-file` gave.
    pub fn config_file(&self) -> Option<&str> {
        Single::read(self.given.get(setting::CONFIG_FILE.definition().flag)?)
    }

    /// Whether the command takes a setting.
    fn takes(definition: &Definition) -> bool {
        FOR_OPERATOR || definition.reach == Reach::Plan
    }

    fn definitions() -> impl Iterator<Item = &'static Definition> {
        setting::ALL.iter().copied().filter(|definition| Self::takes(definition))
    }

    /// The environment variable from which the command reads a setting.
    fn variable(definition: &Definition) -> Option<&'static str> {
        // Shells and CI systems use NAMESPACE for their own ends, so only the operator reads it.
        if definition.is(setting::OPERATOR_NAMESPACE) && !FOR_OPERATOR { None } else { definition.env }
    }

    fn argument(definition: &'static Definition) -> Arg {
        let help = match Self::variable(definition) {
            Some(name) => format!("{} [env: {name}]", definition.help),
            None => definition.help.into(),
        };
        let argument = Arg::new(definition.flag)
            .long(definition.flag)
            .action(ArgAction::Append)
            .help(help)
            .help_heading("Settings")
            .hide(definition.reach == Reach::Unsupported);
        match definition.shape {
            Shape::Switch => {
                argument.value_name("BOOL").num_args(0..=1).require_equals(true).default_missing_value("true")
            }
            Shape::Single | Shape::List => {
                argument.value_name("VALUE").allow_hyphen_values(definition.is(setting::FEATURE_GATES))
            }
        }
    }
}

/// The items in an environment variable, or `None` if it counts as not set.
fn variable_items(definition: &Definition, text: String) -> Option<Vec<String>> {
    // An empty scope is a value: it means every namespace.
    if text.is_empty() && !definition.is(setting::WATCH_NAMESPACE) {
        return None;
    }
    match definition.shape {
        Shape::List => Some(text.split(',').map(Into::into).collect()),
        Shape::Switch | Shape::Single => Some(vec![text]),
    }
}

impl OperatorFlags {
    /// Reads another operator's arguments as Go's flag packages do. Also gives the flags that binnacle does not know.
    pub fn of_arguments<'a>(mut arguments: impl Iterator<Item = &'a str>) -> (Self, Vec<&'a str>) {
        let mut given = BTreeMap::<_, Vec<String>>::new();
        let mut unknown = Vec::new();
        while let Some(argument) = arguments.next() {
            if !argument.starts_with('-') {
                continue;
            }
            let flag = argument.trim_start_matches('-');
            let (name, attached_value) = match flag.split_once('=') {
                Some((name, value)) => (name, Some(value)),
                None => (flag, None),
            };
            let Some(definition) = setting::with_flag(name) else {
                if !IGNORED_FOREIGN_FLAGS.contains(&name) {
                    unknown.push(name);
                }
                continue;
            };
            let value = match attached_value {
                Some(value) => Some(value),
                None if definition.shape == Shape::Switch => Some("true"),
                None => arguments.next(),
            };
            given.entry(definition.flag).or_default().extend(value.map(Into::into));
        }
        (Self { given }, unknown)
    }
}

impl<const FOR_OPERATOR: bool> clap::Args for Flags<FOR_OPERATOR> {
    fn augment_args(command: Command) -> Command {
        command.args(Self::definitions().map(Self::argument))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<const FOR_OPERATOR: bool> clap::FromArgMatches for Flags<FOR_OPERATOR> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut given = BTreeMap::new();
        for definition in Self::definitions() {
            if let Some(items) = matches.get_many::<String>(definition.flag) {
                given.insert(definition.flag, items.cloned().collect());
            }
        }
        Ok(Self { given })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}
