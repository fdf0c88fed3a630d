//! What a setting is: its names, and the type of its value.

use super::parse;

/// How a setting is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// `--flag` or `--flag=false`.
    Switch,
    /// One value. If the flag is repeated, the last wins.
    Single,
    /// Several values. The flag can be repeated, and the variable is comma-separated.
    List,
}

/// Which commands use a setting.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// It changes plans, so the offline commands take it too.
    Plan,
    /// Only the operator takes it.
    Operator,
    /// The operator accepts it with a warning, whose reason is the help text.
    Unsupported,
}

/// A setting's names in each layer, and its help.
pub struct Definition {
    /// Which commands use it.
    pub reach: Reach,
    /// How it is written.
    pub shape: Shape,
    /// The flag, without dashes.
    pub flag: &'static str,
    /// The environment variable.
    pub env: Option<&'static str>,
    /// The key in the config file. A dot stands for nesting.
    pub key: Option<&'static str>,
    /// The flag's help.
    pub help: &'static str,
}

impl Definition {
    /// Whether this defines that setting.
    pub fn is(&self, setting: impl Setting) -> bool {
        self.flag == setting.definition().flag
    }
}

/// A setting whose type says what its value is.
pub trait Setting: Copy {
    /// The value, which may borrow from the texts that were given.
    type Value<'a>;

    /// The setting's names.
    fn definition(self) -> &'static Definition;

    /// Reads the value from the texts that one layer gave.
    fn read(items: &[String]) -> Option<Self::Value<'_>>;
}

/// A setting that is true or false.
#[derive(Clone, Copy)]
pub struct Switch(pub(super) &'static Definition);

impl Setting for Switch {
    type Value<'a> = bool;

    fn definition(self) -> &'static Definition {
        self.0
    }

    fn read(items: &[String]) -> Option<bool> {
        parse::boolean(items.last()?)
    }
}

/// A setting that takes a single string.
#[derive(Clone, Copy)]
pub struct Single(pub(super) &'static Definition);

impl Setting for Single {
    type Value<'a> = &'a str;

    fn definition(self) -> &'static Definition {
        self.0
    }

    fn read(items: &[String]) -> Option<&str> {
        items.last().map(String::as_str)
    }
}

/// A setting that is a list of texts.
#[derive(Clone, Copy)]
pub struct List(pub(super) &'static Definition);

impl Setting for List {
    type Value<'a> = &'a [String];

    fn definition(self) -> &'static Definition {
        self.0
    }

    fn read(items: &[String]) -> Option<&[String]> {
        Some(items)
    }
}
