//! Editing a document's text, and reading a List item by item.
#![allow(clippy::unwrap_used)]

use binnacle_yaml::{AliasBudget, List, documents, parts};
use serde_json::{Value, json};

/// Edits `text` so that it means what `wanted` means, which must give the very text of `wanted`.
#[track_caller]
fn assert_edit(text: &str, wanted: &str) {
    for line_break in ["\n", "\r\n"] {
        let (text, wanted) = (text.replace('\n', line_break), wanted.replace('\n', line_break));
        let value = documents(&wanted).unwrap().remove(0).value;
        assert_eq!(documents(&text).unwrap()[0].edit(&value).unwrap(), wanted);
    }
}

#[test]
fn additions_follow_the_documents_indentation() {
    assert_edit("a:\n    b: 1 # one\n", "a:\n    b: 1 # one\n    c:\n        d: 2\n");
    assert_edit("a:\n  - x\nb: 1\n", "a:\n  - x\n  - z\nb: 1\nc:\n  - 2\n");
    assert_edit("a:\n- x\n\n# b\nb: 1", "a:\n- x\n- z\n\n# b\nb: 1\nc:\n- 2\n");
    assert_edit("a: |+\n  x\n\nb: >-\n  y\n", "a: |+\n  x\n\nb: >-\n  y\nc: 1\n");
    assert_edit("a: ${B:}\nc: 'é'\n", "a: ${B:}\nc: 'é'\nd: 1\n");
    assert_edit("a:\n  b:\n  - x\n  # - off\n", "a:\n  b:\n  - x\n  # - off\n  c: 1\n");
    assert_edit("# spec\nspec: 1\n", "metadata: {}\n# spec\nspec: 1\n");
}

#[test]
fn an_item_takes_its_comments_along() {
    let (a, b) = ("# on a\n- name: a # a\n  # under a\n", "# on b\n- name: b # b\n");
    assert_edit(&format!("env:\n{a}{b}"), &format!("env:\n- name: new\n{b}{a}"));
    assert_edit(&format!("env:\n{a}{b}"), &format!("env:\n# on a\n# a\n# under a\n{b}"));
    assert_edit("env: [\n  {name: a}, # a\n  {name: b} # b\n]\n", "env: [\n  {name: b}, # b\n  {name: a} # a\n]\n");
}

#[test]
fn a_changed_scalar_keeps_its_quotes_anchor_and_comment() {
    assert_edit("a: 'x' # c\nb: \"x\"\nc: &c x\n", "a: 'it''s' # c\nb: \"z\"\nc: &c \"yes\"\n");
    assert_edit("a: >- # c\n  x\nb: 1\n", "a: # c\n  z\nb: 1\n");
}

#[test]
fn an_empty_value_is_filled_in_block_style() {
    for empty in ["", " ~", " []", " null"] {
        assert_edit(&format!("a:{empty} # c\nb: 1\n"), "a: # c\n- x\nb: 1\n");
    }
}

#[test]
fn flow_style_and_json_keep_their_style() {
    assert_edit("a: {b: 1} # c\n", "a: {b: 1, c: [x, \"a,b\"]} # c\n");
    assert_edit("a: [{\n  b: 1,\n}]\n", "a: [{\n  b: 1,\n}, {\n  c: 2\n}]\n");
    assert_edit("a: {b: , c}\n", "a: {b: [1] , c: 2}\n");
    assert_edit("{\n  a: 1, # c\n}\n", "{\n  a: 1, # c\n  b: {\n    c: 2\n  },\n}\n");
    assert_edit("{\n  \"a\": []\n}\n", "{\n  \"a\": [\n    \"x\"\n  ],\n  \"b\": \"y\"\n}\n");
}

#[test]
fn an_alias_stays_where_it_still_means_what_is_wanted() {
    assert_edit("a: &x\n- 1\nb: *x\n", "a: &x\n- 1\n- 2\nb: *x\n");
    assert_edit("a: &x\n- 1\nb: *x # c\n", "a: &x\n- 1\n- 2\nb: # c\n- 1\n");
    assert_edit("a: &x {k: 1}\nb: *x\nc: *x\n", "a: &x {k: 1}\nb:\n  k: 1\n  l: 2\nc: *x\n");
}

#[test]
fn a_merge_stays_and_is_overridden() {
    let text = "a: &x\n  k: 1\nb:\n  <<: *x\n  m: 1\n";
    assert_edit(text, "a: &x\n  k: 1\nb:\n  <<: *x\n  m: 1\n  k: 2\n");
    assert_edit(text, "a: &x\n  k: 2\n  l: 3\nb:\n  <<: *x\n  m: 1\n  k: 1\n");
    assert_edit(text, "a: &x\n  k: 1\n  l: 3\nb:\n  <<:\n    k: 1\n  m: 1\n");
}

#[test]
fn the_copy_of_an_anchor_gets_its_flux_marker() {
    let image = "image: i:1 # {\"$imagepolicy\": \"f:i\"}\n";
    assert_edit(&format!("a: &x\n  {image}b: *x\n"), &format!("a: &x\n  {image}b:\n  {image}  k: 1\n"));
}

#[test]
fn an_added_copy_of_a_marked_image_gets_the_marker() {
    let image = "image: i:1 # {\"$imagepolicy\": \"f:i\"}\n";
    assert_edit(&format!("a:\n- {image}"), &format!("a:\n- {image}b:\n- {image}- image: i:2\n"));
    assert_edit(&format!("a:\n- {image}b:\n"), &format!("a:\n- {image}b:\n- {image}"));
}

#[test]
fn odd_syntax_is_edited_too() {
    for text in [
        "? a\n? b\n: - 1 # c\n",
        "b: [k: 1] # c\n",
        "b: !!seq\n- - 1 # c\n",
        "b:\n- 1 # c\rd: 2\u{2028}",
        "b: 1 # c\nb: [2]\n",
        "%YAML 1.1\n---\nb: [] # c\n...\n",
    ] {
        let document = documents(text).unwrap().remove(0);
        let mut wanted = document.value.clone();
        wanted["a"] = json!({"x": "1\n2\n"});
        wanted["b"] = json!([[0, 1], {"k": 1, "l": 2}]);
        let edited = document.edit(&wanted).unwrap();
        assert!(edited.contains("# c"), "{edited:?}");
        assert_eq!(documents(&edited).unwrap()[0].value, wanted, "{edited:?}");
    }
}

#[test]
fn a_large_list_is_read_item_by_item() {
    for (start, item, end) in [
        ("kind: List\nitems:\n", "# on it\n- a: |\n    x\n  b:\n", "last: 1\n"),
        ("items: # all\r\n", "  -\r\n    ? a\r\n", ""),
        ("{kind: List, items: [\n", "  {a: [1]}, # it\n", "]}\n"),
        ("{\"items\": [{}", ",{\"a\": 1.0}", "], \"kind\": \"List\"}"),
    ] {
        let text = [start, &item.repeat(8000), end].concat();
        let list = List::of(&parts(&text).next().unwrap().unwrap()).unwrap();
        let joined: String = list.items().flat_map(|item| [item.separator, item.text]).collect();
        assert_eq!(joined + list.after_items(), text);

        let whole = documents(&text).unwrap().remove(0);
        let items = Vec::from_iter(list.items().map(|item| item.read(&mut AliasBudget::for_input("")).unwrap()));
        let last = ["items".into(), (items.len() - 1).to_string()];
        assert_eq!(items.last().unwrap().line_of(&[]), whole.line_of(&last));
        let mut value = list.fields.clone();
        value["items"] = Value::from_iter(items.into_iter().map(|item| item.value));
        assert_eq!(value, whole.value);
    }
}

#[test]
fn a_list_with_an_alias_or_an_item_that_is_no_mapping_is_read_whole() {
    let with_alias = format!("items:\n- a: &x 1\n{}", "- a: *x\n".repeat(10_000));
    let with_null = format!("{{\"items\": [{}null]}}", "{\"a\": 1},".repeat(10_000));
    for text in [with_alias, with_null] {
        assert!(List::of(&parts(&text).next().unwrap().unwrap()).is_none());
    }
}

#[test]
fn a_word_is_suspected_however_it_is_spelt() {
    let may_have = |text| parts(text).next().unwrap().unwrap().may_have(&["Node"]);
    for text in ["a: Node", r#"a: "N\x6fde""#, "a: \"No\\\n  de\"", "a: !!binary Tm9kZQ==", r#"{"a": "\u004eode"}"#] {
        assert_eq!(documents(text).unwrap()[0].value["a"], "Node");
        assert!(may_have(text), "{text}");
    }
    assert!(!may_have(r#"a: "node\n\"""#));
}
