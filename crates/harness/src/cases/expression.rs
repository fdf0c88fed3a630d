//! JMESPath in parentheses, with `$name` variables.

use anyhow::{Result, anyhow};
use jmespath::{Context, Rcvar, Runtime, Variable};
use serde_json::{Map, Value};

pub type Bindings = Map<String, Value>;

/// The expression in a key or value, if it is one.
pub fn inside(text: &str) -> Option<&str> {
    text.strip_prefix('(')?.strip_suffix(')')
}

pub fn evaluate(expression: &str, current: &Value, bindings: &Bindings) -> Result<Value> {
    let mut runtime = Runtime::new();
    runtime.register_builtin_functions();
    let concat = |args: &[Rcvar], _: &mut Context<'_>| {
        Ok(Rcvar::new(Variable::String(args.iter().filter_map(|arg| arg.as_string().cloned()).collect())))
    };
    let parse_yaml = |args: &[Rcvar], _: &mut Context<'_>| {
        let text = args.first().and_then(|arg| arg.as_string()).map_or("", String::as_str);
        Variable::from_serializable(binnacle_yaml::parse(text, binnacle_yaml::Dialect::Kubectl).ok()).map(Rcvar::new)
    };
    runtime.register_function("concat", Box::new(concat));
    runtime.register_function("parse_yaml", Box::new(parse_yaml));
    let compiled = runtime.compile(&substitute(expression, bindings)).map_err(|error| anyhow!("{error}"))?;
    Ok(serde_json::to_value(compiled.search(current).map_err(|error| anyhow!("{error}"))?)?)
}

/// Writes each variable outside raw strings as a literal.
fn substitute(expression: &str, bindings: &Bindings) -> String {
    let mut longest_first: Vec<_> = bindings.iter().collect();
    longest_first.sort_by_key(|(name, _)| std::cmp::Reverse(name.len()));
    let replace = |code: &str| {
        longest_first
            .iter()
            .fold(code.to_owned(), |code, (name, value)| code.replace(&format!("${name}"), &format!("`{value}`")))
    };
    let parts = expression
        .split('\'')
        .enumerate()
        .map(|(index, part)| if index % 2 == 0 { replace(part) } else { part.into() });
    parts.collect::<Vec<_>>().join("'")
}

/// Replaces the values that are expressions. Without a variable, text in parentheses is taken for a regular expression.
pub fn render(value: &mut Value, bindings: &Bindings) -> Result<()> {
    match value {
        Value::String(text) => {
            let uses_variable = |code: &&str| code.split('$').skip(1).any(|rest| rest.starts_with(char::is_alphabetic));
            if let Some(expression) = inside(text).filter(uses_variable) {
                *value = evaluate(expression, &Value::Object(Map::new()), bindings)?;
            }
            Ok(())
        }
        Value::Array(items) => items.iter_mut().try_for_each(|item| render(item, bindings)),
        Value::Object(fields) => fields.values_mut().try_for_each(|field| render(field, bindings)),
        _ => Ok(()),
    }
}
