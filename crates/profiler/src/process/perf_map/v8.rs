//! The names that V8 writes in a perf map.

use binnacle_profile::Line;

/// The marks of the tier that compiled a function.
const TIERS: [char; 5] = ['*', '~', '^', '+', '\''];

/// Parses a name such as `JS:*name /file.js:12:3`. The tier is dropped, so that a function is one function in all tiers.
pub fn v8_line(name: &str) -> Option<Line> {
    let (kind, rest) = name.split_once(':')?;
    if !matches!(kind, "JS" | "LazyCompile" | "Function" | "Eval" | "Script") {
        return None;
    }
    let (function, place) = rest.trim_start_matches(TIERS).rsplit_once(' ')?;
    // Before Node.js 18, no column follows the line.
    let (before_last, last) = place.rsplit_once(':')?;
    let (file, line) =
        before_last.rsplit_once(':').filter(|(_, line)| line.parse::<u32>().is_ok()).unwrap_or((before_last, last));
    let function = if function.is_empty() { "(anonymous)" } else { function };
    Some(Line { function: function.into(), file: file.into(), line: line.parse().ok()? })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_javascript_function_has_a_file_and_a_line() {
        let line = |function: &str, file: &str, line| Some(Line { function: function.into(), file: file.into(), line });
        for (name, expected) in [
            ("JS:*get x node:fs:12:3", line("get x", "node:fs", 12)),
            ("LazyCompile:~ /app.js:1:1", line("(anonymous)", "/app.js", 1)),
            ("Function:^f node:fs:12", line("f", "node:fs", 12)),
            ("Builtin:ArrayMap /a:1:1", None),
            ("JS:*f /app.js", None),
        ] {
            assert_eq!(v8_line(name), expected, "{name}");
        }
    }
}
