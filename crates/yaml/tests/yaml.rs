#![allow(clippy::unwrap_used)]

use binnacle_yaml::{Dialect, Style, decode, documents, parse, write};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

fn values(text: &str) -> Vec<Value> {
    documents(text).unwrap().into_iter().map(|document| document.value).collect()
}

#[test]
fn scalars_follow_the_dialect() {
    let text = "[yes, Off, yEs, 0644, 089, 1_000, 0x1f, 1.0, 1.5, 4e21, 2024-01-02, ~, !!str 7, '7', 1e999, 12:30]";
    let rest = json!(["yEs", 420, 89, 1000, 31, 1, 1.5, 4e21, "2024-01-02", null, "7", "7", "1e999", "12:30"]);
    for (dialect, booleans) in [(Dialect::Kubectl, json!([true, false])), (Dialect::Collector, json!(["yes", "Off"]))] {
        let read = parse(text, dialect).unwrap();
        let (head, tail) = read.as_array().unwrap().split_at(2);
        assert_eq!((json!(head), json!(tail)), (booleans, rest.clone()));
    }
}

#[test]
fn merges_follow_the_dialect() {
    let text = "a: &a {p: 1, q: 1}\nb: &b {q: 2, r: 2}\nc: {p: 0, <<: [*a, *b], r: 3}";
    assert_eq!(parse(text, Dialect::Kubectl).unwrap()["c"], json!({"p": 1, "q": 1, "r": 3}));
    assert_eq!(parse(text, Dialect::Collector).unwrap()["c"], json!({"p": 0, "q": 1, "r": 3}));
}

#[test]
fn documents_keep_their_text_and_lines() {
    let text = "# head\r\n---\r\na: 1\r\n--- # two\r\n---\r\nb:\r\n  - x\r\n  - c: 2\r\n...\r\n";
    let found = documents(text).unwrap();
    assert_eq!(
        found.iter().flat_map(|document| [document.part.separator, document.part.text]).collect::<String>(),
        text
    );
    assert_eq!(values(text), [json!(null), json!({"a": 1}), json!(null), json!({"b": ["x", {"c": 2}]})]);
    assert_eq!(found[3].line_of(&["b", "1", "c"].map(String::from)), 8);
    assert_eq!(found[3].line_of(&["b", "7"].map(String::from)), 6);
}

#[test]
fn json_streams_flow_yaml_and_directives_are_read() {
    assert_eq!(values("{\"a\": \"\\ud83d\\ude00\"}\n{\"b\":\t2}"), [json!({"a": "😀"}), json!({"b": 2})]);
    assert_eq!(values("{a: 1}\n---\n\u{feff}{b: 2}"), [json!({"a": 1}), json!({"b": 2})]);
    assert_eq!(values("a: [-, é, -]"), [json!({"a": ["-", "é", "-"]})]);
    assert_eq!(values("%YAML 1.1\n---\na: 1"), [json!({"a": 1})]);
}

#[test]
fn a_byte_order_mark_names_the_encoding_and_bad_text_is_refused() {
    let text = "\u{feff}a: é\n";
    assert_eq!(decode(text.into()).unwrap(), "a: é\n");
    assert_eq!(decode(text.encode_utf16().flat_map(u16::to_le_bytes).collect()).unwrap(), "a: é\n");
    assert_eq!(decode(text.encode_utf16().flat_map(u16::to_be_bytes).collect()).unwrap(), "a: é\n");
    assert_eq!(decode(b"a: 1\nb: \xe9\n".to_vec()).unwrap_err().line, 2);
    assert_eq!(decode(b"\xff\xfea\0\n\0\0\xd8".to_vec()).unwrap_err().line, 2);
    let unmarked = decode("a: 1".encode_utf16().flat_map(u16::to_le_bytes).collect());
    assert!(unmarked.unwrap_err().cause.contains("UTF-8"));
}

#[test]
fn a_config_and_each_joined_file_may_start_with_a_byte_order_mark() {
    assert_eq!(parse("\u{feff}a: 1", Dialect::Collector), Ok(json!({"a": 1})));
    let found = documents("a: 1\n\u{feff}---\nb: 2\n---\n\u{feff}c: 3\n").unwrap();
    assert_eq!(Vec::from_iter(found.iter().map(|document| document.part.text)), ["a: 1\n", "b: 2\n", "c: 3\n"]);
    assert_eq!(found[2].value, json!({"c": 3}));
}

/// Each value is what kubectl 1.34 reads.
#[test]
fn odd_syntax_means_what_it_means_to_kubectl() {
    for (text, expected) in [
        ("a: &k cpu\nv:\n  *k: 1", json!({"cpu": 1})),
        ("a: &k cpu\nv: {*k:[1]}", json!({"cpu": [1]})),
        ("a: &k [&k 1]\nv: *k", json!(1)),
        ("v:\n|\n  a", json!("a\n")),
        ("v: |# c\n  a", json!("a\n")),
        ("v: [a]# c", json!(["a"])),
        ("v: \"a\"# c", json!("a")),
        ("v: [\n\t\"a\",\n\t\"b\"\n]", json!(["a", "b"])),
        ("v: |\r\r\n  a\r\r\n  b\r\r\n", json!("a\nb\n")),
        ("v: \"a\r\r\n  b\"\r\r\n", json!("a b")),
        ("a: 1\u{85}v: 2\u{2028}b: 3", json!(2)),
        (r#"v: ["it\'s", "a\\'", "\\\'", 'a\', a\'b]"#, json!(["it's", r"a\'", r"\'", r"a\", r"a\'b"])),
        ("v: [\"\\'\", \"\\uFDD0\", \u{fdd1}]", json!(["'", "\u{fdd0}", "\u{fdd1}"])),
        (
            r#"v: [remote:, {a:}, {"b":[1]}, 'hi!', no!, -]"#,
            json!(["remote:", {"a:": null}, {"b": [1]}, "hi!", "no!", "-"]),
        ),
        (
            "v: {1.10: a, 1e6: b, .inf: c, 0x10: d, y: e}",
            json!({"1.1": "a", "1e+06": "b", ".inf": "c", "16": "d", "true": "e"}),
        ),
        ("v: [._5, .5_0, 0b-1, 1e18, !!float 1, ! 1]", json!(["._5", 0.5, -1, 1_000_000_000_000_000_000u64, 1, "1"])),
        ("v: {!!str <<: 1, !!merge <<: {a: 2}}", json!({"<<": 1, "a": 2})),
        ("v:\n\u{feff}a: 1", json!(null)),
        ("\u{ff01}: 1\nv: 2", json!(2)),
        (r#"{"v": [80.0, 8e1, -0.0, 0.5]}"#, json!([80, 80, 0, 0.5])),
    ] {
        assert_eq!(values(text)[0]["v"], expected, "{text:?}");
    }
    assert_eq!(values("---\n# none\n...\n---\na: 1"), [json!(null), json!({"a": 1})]);
    assert_eq!(values("{\"a\": \"\\ud83d\\ude00\"}\n---\nb: 2"), [json!({"a": "😀"}), json!({"b": 2})]);
}

#[test]
fn a_collectors_config_need_not_end_its_last_line() {
    for (text, expected) in [("v: |\n  a", "a"), ("v: |\n  a\n", "a\n"), ("v: >\n  a\n  ", "a\n"), ("v: a\n---", "a")] {
        assert_eq!(parse(text, Dialect::Collector), Ok(json!({"v": expected})), "{text:?}");
    }
}

#[test]
fn bad_syntax_is_refused_at_the_line_that_has_it() {
    for (text, line, cause) in [
        ("a: 1\nb: [!tag, c]", 2, "tag"),
        ("a: 1\nb: [!<tag>, c]", 2, "tag"),
        ("a: 1\nb: \"\\", 2, "end of stream"),
        ("a: 1\nb: 'open\nc: 2\nd: 3\n", 2, "end of stream"),
        ("a: 1\nb\nc: 2\n", 2, "':'"),
        ("a: 1\nb: \u{1b}[2J\n", 2, "U+001B"),
        ("a: '\u{2028}'\r\r\nb: *c\r\r\n", 2, "no anchor &c"),
        ("a:\n\tb: 1\n", 2, "tab"),
        ("```yaml\na: 1\n```\n", 1, "Markdown"),
        ("a: é\nb: @c\n", 2, "starts with @ needs quotes"),
        ("a: 1\nb: -.inf", 2, "-.inf is not a number"),
        ("  a: 1\nb: 2\n", 2, "has ended"),
    ] {
        let error = documents(text).unwrap_err();
        assert!(error.line == line && error.cause.contains(cause), "{text:?}: {error}");
    }
}

#[test]
fn a_repeated_key_can_be_found() {
    let found = documents("a: a\nb: {<<: {a: 1}, <<: {}, a: [0, 0]}\n---\na:\n  b: 1\n  b: 2\n").unwrap();
    assert_eq!(found[0].repeated_key(), None);
    assert_eq!(found[1].repeated_key().unwrap().to_string(), "line 6: the key \"b\" is repeated");
}

#[test]
fn json_has_lines_too() {
    let found = documents("{}\n{\n\t\"a\": \"\\ud83d\\ude00\",\n\t\"b\": 1\n}").unwrap();
    assert_eq!(found[1].line_of(&["b".into()]), 4);
}

#[test]
fn a_manifest_escapes_what_a_terminal_would_obey_and_a_config_keeps_its_spelling() {
    let value = json!({"a": "x\u{202e}y\n"});
    assert_eq!(write(&value, Style::MANIFEST), "a: \"x\\u202ey\\n\"\n");
    assert_eq!(write(&value, Style::COLLECTOR), "a: |\n  x\u{202e}y\n");
}

#[test]
fn gos_spelling_quotes_escapes_and_folds() {
    let long = "x".repeat(80);
    for (text, expected) in [
        ("plain text", "plain text".to_owned()),
        ("it's: here", "'it''s: here'".into()),
        ("yes", "\"yes\"".into()),
        ("\t\u{1b}\u{7f}\u{feff}😀", r#""\t\e\x7F\uFEFF\U0001F600""#.into()),
        ("a\nb", "|-\n  a\n  b".into()),
        ("a\n\n", "|+\n  a\n".into()),
        (&format!("{long} a b"), format!("{long}\n  a b")),
        (&format!("{long}  a"), format!("{long}  a")),
        (&format!("{long}  \t"), format!("\"{long}\n  \\ \\t\"")),
    ] {
        assert_eq!(write(&json!({"v": text}), Style::GO), format!("v: {expected}\n"));
    }
}

#[test]
fn errors_name_the_line_of_the_file() {
    let error = documents("a: 1\n---\nb: 2\nc: {{ .Values.c }}\n").unwrap_err();
    assert_eq!(error.line, 4);
    assert!(error.cause.contains("template"), "{error}");
    assert_eq!(documents("a: 1\n...\nb: 2\n").unwrap_err().line, 3);
}

#[test]
fn bombs_and_depth_are_refused_but_many_aliases_are_not() {
    let level = |n: usize| format!("l{n}: &l{n} [{}]\n", vec![format!("*l{}", n - 1); 9].join(","));
    let bomb = format!("l0: &l0 x\n{}", (1..12).map(level).collect::<String>());
    assert!(documents(&bomb).unwrap_err().cause.contains("aliases expand"));
    let chain: String = (1..200).map(|n| format!("l{n}: &l{n} [*l{}]\n", n - 1)).collect();
    assert!(documents(&format!("l0: &l0 x\n{chain}")).unwrap_err().cause.contains("nested"));
    assert!(documents(&"[".repeat(100_000)).unwrap_err().cause.contains("nested"));
    assert!(documents(&"{\"a\":".repeat(100_000)).unwrap_err().cause.contains("nested"));
    let many = format!("a: &a {{k: v}}\nb: [{}]\n---\n", vec!["*a"; 150].join(", ")).repeat(200);
    assert_eq!(documents(&many).unwrap().len(), 201);
}

fn any_value() -> impl Strategy<Value = Value> {
    let text = || {
        prop_oneof![
            "[-?:#&*!|>'\"%@`~<=.,_+ \n\t\r\\\\0-9aexyn\\[\\]{}\u{85}\u{a0}\u{2028}é]{0,6}",
            "[a-z \n]{0,12}",
            Just("k".repeat(1100)),
            any::<String>()
        ]
    };
    let leaf = prop_oneof![
        6 => text().prop_map(Value::from),
        1 => any::<i64>().prop_map(Value::from),
        1 => prop::sample::select(vec![json!(null), json!(true), json!(0.25), json!(4e21), json!(-1e-9)]),
    ];
    leaf.prop_recursive(4, 32, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((text(), inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn what_is_written_reads_back_in_both_dialects(value in any_value()) {
        let value = json!({"root": value});
        for style in [Style::MANIFEST, Style::COLLECTOR] {
            let text = write(&value, style);
            for dialect in [Dialect::Kubectl, Dialect::Collector] {
                prop_assert_eq!(parse(&text, dialect), Ok(value.clone()), "{}", text);
            }
        }
    }

    #[test]
    fn gos_spelling_reads_back_too(text in "([-?:#'\" \n\t\\\\0ay😀é]|words and ){0,60}") {
        let value = json!({"list": [text, {"key": text}]});
        let written = write(&value, Style::GO);
        prop_assert_eq!(parse(&written, Dialect::Kubectl), Ok(value), "{}", written);
    }

    #[test]
    fn any_text_is_read_or_refused_at_one_of_its_lines(text in "[-?:#&*!|>'\"%<.,+ \n\t\\\\0ab\\[\\]{}é]{0,40}") {
        drop(parse(&text, Dialect::Collector));
        if let Err(error) = documents(&text) {
            prop_assert!((1..=text.lines().count() + 1).contains(&error.line), "{}", error);
        }
    }
}
