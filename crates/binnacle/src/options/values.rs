//! The settings that were given, after the layers have been merged.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::definition::{Definition, List, Reach, Setting, Shape};
use super::parse;

/// The settings that some layer gave. Defaults are left to whoever reads them.
#[derive(Default)]
pub struct Values {
    /// By flag.
    given: BTreeMap<&'static str, Given>,
    /// The Instrumentation spec of the config file.
    pub(super) inline_instrumentation: Option<Value>,
    /// A message for each thing that was given and has no effect.
    pub warnings: Vec<String>,
}

/// What the strongest layer gave for one setting.
struct Given {
    items: Vec<String>,
    /// The flag, variable or line of a file that gave it, for messages.
    origin: String,
}

impl Values {
    /// A setting's value, if it was given.
    pub fn get<S: Setting>(&self, setting: S) -> Option<S::Value<'_>> {
        S::read(self.items(setting.definition())?)
    }

    /// A setting's value as `parse` reads it, if it was given. An error says where the value came from.
    pub fn parsed<'a, S: Setting, T>(
        &'a self,
        setting: S,
        parse: impl FnOnce(S::Value<'a>) -> Result<T>,
    ) -> Result<Option<T>> {
        let Some(given) = self.given.get(setting.definition().flag) else { return Ok(None) };
        S::read(&given.items).map(parse).transpose().with_context(|| given.origin.clone())
    }

    /// The items of a list, in which one value may hold several with commas between them.
    pub fn comma_list(&self, setting: List) -> impl Iterator<Item = &str> {
        let values = self.get(setting).unwrap_or_default();
        values.iter().flat_map(|value| value.split(',')).map(str::trim).filter(|item| !item.is_empty())
    }

    /// Gives a setting a value, unless a layer gave it one.
    pub fn set_default(&mut self, setting: impl Setting, value: &str, origin: &str) {
        let default = || Given { items: vec![value.into()], origin: origin.into() };
        self.given.entry(setting.definition().flag).or_insert_with(default);
    }

    /// Removes a setting, as if no layer had given it.
    pub fn remove(&mut self, setting: impl Setting) {
        self.given.remove(setting.definition().flag);
    }

    /// Adds all that `stronger` has, which wins where both have a setting.
    pub fn overlay(&mut self, stronger: Self) {
        self.given.extend(stronger.given);
        if stronger.inline_instrumentation.is_some() {
            self.inline_instrumentation = stronger.inline_instrumentation;
        }
        self.warnings.extend(stronger.warnings);
    }

    /// The texts that were given for a setting.
    pub(super) fn items(&self, definition: &Definition) -> Option<&[String]> {
        Some(&self.given.get(definition.flag)?.items)
    }

    /// Takes what a layer gives for a setting, in place of what a weaker layer gave.
    pub(super) fn set(&mut self, definition: &Definition, items: Vec<String>, origin: String) -> Result<()> {
        if definition.reach == Reach::Unsupported {
            self.warnings.push(format!("{origin} is not supported and has no effect: {}", definition.help));
            return Ok(());
        }
        if definition.shape == Shape::Switch
            && let Some(text) = items.iter().find(|text| parse::boolean(text).is_none())
        {
            bail!("{origin}: {text:?} is neither true nor false");
        }
        self.given.insert(definition.flag, Given { items, origin });
        Ok(())
    }
}
