//! JMESPath in parentheses, with `$name` variables.

use anyhow::{Result, anyhow};
use jmespath::{Context, JmespathError, Rcvar, Runtime, Variable};
use serde_json::{Map, Value};

/// The values of the variables, by their names without the `$`.
pub type Bindings = Map<String, Value>;

/// The expression in a key or value, if it is one.
pub fn inside(text: &str) -> Option<&str> {
    text.strip_prefix('(')?.strip_suffix(')')
}

/// The result of an expression in which `@` is `current`.
pub fn evaluate(expression: &str, current: &Value, bindings: &Bindings) -> Result<Value> {
    let mut runtime = Runtime::new();
    runtime.register_builtin_functions();
    runtime.register_function("concat", Box::new(concat));
    runtime.register_function("parse_yaml", Box::new(parse_yaml));
    let compiled = runtime.compile(&substitute(expression, bindings)).map_err(|error| anyhow!("{error}"))?;
    let result = compiled.search(current).map_err(|error| anyhow!("{error}"))?;
    Ok(serde_json::to_value(result)?)
}

/// The function `concat`, which joins those of its arguments that are strings.
fn concat(args: &[Rcvar], _: &mut Context<'_>) -> Result<Rcvar, JmespathError> {
    let joined = args.iter().filter_map(|arg| arg.as_string().cloned()).collect();
    Ok(Rcvar::new(Variable::String(joined)))
}

/// The function `parse_yaml`, which gives null for what is not YAML.
fn parse_yaml(args: &[Rcvar], _: &mut Context<'_>) -> Result<Rcvar, JmespathError> {
    let text = args.first().and_then(|arg| arg.as_string()).map_or("", String::as_str);
    let parsed = binnacle_yaml::parse(text, binnacle_yaml::Dialect::Kubectl).ok();
    Variable::from_serializable(parsed).map(Rcvar::new)
}

/// Writes each variable outside raw strings as a literal.
fn substitute(expression: &str, bindings: &Bindings) -> String {
    // Otherwise `$name` would be found in `$namespace`.
    let mut longest_first: Vec<_> = bindings.iter().collect();
    longest_first.sort_by_key(|(name, _)| std::cmp::Reverse(name.len()));

    // Every second part is inside a raw string.
    let mut parts: Vec<String> = expression.split('\'').map(String::from).collect();
    for code in parts.iter_mut().step_by(2) {
        for (name, value) in &longest_first {
            *code = code.replace(&format!("${name}"), &format!("`{value}`"));
        }
    }
    parts.join("'")
}

/// Replaces the values that are expressions. Without a variable, text in parentheses is taken for a regular expression.
pub fn render(value: &mut Value, bindings: &Bindings) -> Result<()> {
    match value {
        Value::String(text) => {
            if let Some(expression) = inside(text)
                && uses_variable(expression)
            {
                *value = evaluate(expression, &Value::Object(Map::new()), bindings)?;
            }
            Ok(())
        }
        Value::Array(items) => items.iter_mut().try_for_each(|item| render(item, bindings)),
        Value::Object(fields) => fields.values_mut().try_for_each(|field| render(field, bindings)),
        _ => Ok(()),
    }
}

fn uses_variable(expression: &str) -> bool {
    expression.split('$').skip(1).any(|after_dollar| after_dollar.starts_with(char::is_alphabetic))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_text_in_parentheses_with_a_variable_is_rendered() {
        let bindings = Bindings::from_iter([("name".into(), "cart".into()), ("namespace".into(), "shop".into())]);
        for (text, rendered) in [
            ("($namespace)", json!("shop")),
            ("(concat($name, '.$name.', $namespace))", json!("cart.$name.shop")),
            ("(parse_yaml(concat('app: ', $name)))", json!({"app": "cart"})),
            ("(a|b$)", json!("(a|b$)")),
            ("$name", json!("$name")),
        ] {
            let mut value = json!({"list": [text]});
            render(&mut value, &bindings).unwrap();
            assert_eq!(value, json!({"list": [rendered]}), "{text}");
        }
    }
}
