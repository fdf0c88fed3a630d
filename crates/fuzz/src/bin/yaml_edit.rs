//! The first document is edited to mean the last. An edit that is given must read back as that.
#![no_main]

use binnacle_yaml::documents;

libfuzzer_sys::fuzz_target!(|text: &str| {
    // After a separator, nothing is taken for JSON.
    let text = format!("---\n{text}");
    let Ok(all) = documents(&text) else { return };
    let mut objects = all.iter().filter(|document| document.value.is_object());
    let (Some(first), Some(last)) = (objects.next(), objects.next_back()) else { return };
    let Ok(edited) = first.edit(&last.value) else { return };
    let read_back = documents(&format!("---\n{edited}")).map(|mut all| all.swap_remove(0).value);
    assert_eq!(read_back.as_ref(), Ok(&last.value), "{edited}");
});
