//! The order in which Go's `yaml.v2` writes keys, which the OpenTelemetry Operator's hashes depend on.

use serde_json::Value;

/// Sorts every mapping's keys, with runs of digits compared as numbers.
pub fn sort_naturally(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(sort_naturally),
        Value::Object(fields) => {
            let mut sorted: Vec<_> = std::mem::take(fields).into_iter().collect();
            sorted.sort_by_cached_key(|(key, _)| tokens(key));
            fields.extend(sorted);
            fields.values_mut().for_each(sort_naturally);
        }
        _ => {}
    }
}

/// One character of a key, or one run of digits. Tokens sort in the order of these variants.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Token {
    Punctuation(char),
    Number { value: u128, digits: usize },
    Letter(char),
}

fn tokens(key: &str) -> Vec<Token> {
    let characters: Vec<char> = key.chars().collect();
    let token = |run: &[char]| match run[0] {
        '0'..='9' => Token::Number { value: String::from_iter(run).parse().unwrap_or(u128::MAX), digits: run.len() },
        letter if letter.is_alphabetic() => Token::Letter(letter),
        other => Token::Punctuation(other),
    };
    characters.chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit()).map(token).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn punctuation_comes_before_numbers_and_numbers_before_letters() {
        let sorted = ["A", "a", "a_", "a2", "a02", "a10", "ab"];
        let mut value: Value = sorted.iter().rev().map(|key| (*key, 0)).collect();
        sort_naturally(&mut value);
        assert_eq!(Vec::from_iter(value.as_object().unwrap().keys()), sorted);
    }
}
