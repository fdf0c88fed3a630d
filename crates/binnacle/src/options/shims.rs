#![allow(dead_code)]

use super::definition::{Switch, Text};
use super::setting::with_flag;
use super::values::Values;

impl Values {
    // SHIM: values.text("a-flag") -> values.get(setting::A_FLAG)
    pub fn text(&self, flag: &str) -> Option<&str> {
        self.get(Text(with_flag(flag)?))
    }

    // SHIM: values.switch("a-flag") -> values.get(setting::A_FLAG)
    pub fn switch(&self, flag: &str) -> Option<bool> {
        self.get(Switch(with_flag(flag)?))
    }

    // SHIM: values.fill("a-flag", ..) -> values.set_default(setting::A_FLAG, ..); a language's is setting::agent(l)?.image
    pub fn fill(&mut self, flag: &str, value: &str, origin: &str) {
        if let Some(definition) = with_flag(flag) {
            self.set_default(Text(definition), value, origin);
        }
    }

    // SHIM: values.forget("a-flag") -> values.remove(setting::A_FLAG)
    pub fn forget(&mut self, flag: &str) {
        if let Some(definition) = with_flag(flag) {
            self.remove(Text(definition));
        }
    }
}
