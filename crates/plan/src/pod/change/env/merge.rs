//! Joining our items with a list of the user's, such as `PYTHONPATH` or `JAVA_TOOL_OPTIONS`.

/// What stands between the items of a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Separator {
    /// Between command-line options.
    Space,
    /// Between the entries of a search path.
    Colon,
    /// Between resource attributes.
    Comma,
}

impl Separator {
    fn text(self) -> &'static str {
        match self {
            Self::Space => " ",
            Self::Colon => ":",
            Self::Comma => ",",
        }
    }
}

/// What to add to a variable that holds a list.
pub struct Merge<'m> {
    /// The list's separator.
    pub separator: Separator,
    /// The items that go before the user's.
    pub before: &'m [String],
    /// The items that go after the user's.
    pub after: &'m [String],
    /// What stands in for an optional value that turns out to be absent. An empty item in a path would mean `.`.
    pub neutral: &'m str,
}

impl Merge<'_> {
    /// The value when the user has none.
    pub fn alone(&self) -> String {
        let items: Vec<&str> = self.before.iter().chain(self.after).map(String::as_str).collect();
        // The OpenTelemetry Operator leaves a space before the first option, and users' checks expect it.
        let start = if self.separator == Separator::Space { " " } else { "" };
        format!("{start}{}", items.join(self.separator.text()))
    }

    /// The user's value, with each of our items that it lacks.
    pub fn around(&self, own: &str) -> String {
        let is_missing = |item: &&String| !self.has(own, item);
        let mut joined = String::new();
        for item in self.before.iter().filter(is_missing) {
            joined.push_str(item);
            joined.push_str(self.separator.text());
        }
        joined.push_str(own);
        for item in self.after.iter().filter(is_missing) {
            // An empty item means the working directory in a path, and nothing among attributes.
            let is_separated = self.separator == Separator::Comma && joined.ends_with(',');
            if !is_separated {
                joined.push_str(self.separator.text());
            }
            joined.push_str(item);
        }
        joined
    }

    fn has(&self, list: &str, item: &str) -> bool {
        if self.separator == Separator::Space {
            // An option such as `--require FILE` is two words.
            let (words, wanted): (Vec<_>, Vec<_>) = (list.split_whitespace().collect(), item.split(' ').collect());
            words.windows(wanted.len()).any(|each| each == wanted)
        } else {
            list.split(self.separator.text()).any(|each| each.trim_end_matches('/') == item)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn our_items_surround_the_user_s_unless_they_are_there() {
        for (separator, before, after, own, expected) in [
            (Separator::Space, None, "--require /a", "-x", "-x --require /a"),
            (Separator::Space, None, "--require /a", "--require  /a -x", "--require  /a -x"),
            (Separator::Space, None, "--require /a", "--require /ab", "--require /ab --require /a"),
            (Separator::Colon, Some("/a"), "/z", "/own", "/a:/own:/z"),
            (Separator::Colon, Some("/a"), "/z", "/a/:/own:", "/a/:/own::/z"),
            (Separator::Comma, None, "b=2", "a=1,", "a=1,b=2"),
        ] {
            let before = before.map(String::from);
            let merge = Merge { separator, before: before.as_slice(), after: &[after.into()], neutral: "" };
            assert_eq!(merge.around(own), expected);
        }
    }
}
