//! What a guard makes of the state folder after a kill, a reboot or damage.

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::Path;
use std::time::Duration;

use binnacle_api::node_audit::{Page, Query, Record};
use binnacle_qos::executor::{Executor, Options, audit};
use serde_json::{Value, json};

use crate::tree::{Tree, WATERMARK};

/// The saved originals as they stand between the intent and its conclusion. This is also format 1, which must stay readable.
#[test]
fn an_open_intent_is_settled_by_what_the_file_and_the_audit_say() {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap();
    for (holds, boot, starts, expected) in [
        ("10", boot.trim(), 1, &[][..]),
        ("150", boot.trim(), 1, &["set done 10>150", "restore done 150>10"]),
        ("150", boot.trim(), 2, &["set done 10>150", "restore done 150>10"]),
        ("77", boot.trim(), 1, &["set unknown 10>150"]),
        ("150", "an earlier boot", 1, &["set unknown 10>150"]),
    ] {
        let tree = Tree::new();
        tree.write(WATERMARK, holds);
        let identity = std::os::unix::fs::MetadataExt::ino(&fs::metadata(tree.path("sys/vm")).unwrap());
        let intent = json!({"id": "1", "time": "2026-01-01T00:00:00Z", "action": "set", "outcome": "done", "before": "10", "after": "150"});
        let entry = json!({"control": "sysctl", "knob": "Number", "target": {}, "affected": [], "identity": identity, "original": "10", "ours": "10", "asked": "10", "intent": intent});
        for _ in 0..starts {
            tree.write(
                "state/originals.json",
                &json!({"version": 1, "boot": boot, "entries": {tree.path(WATERMARK).to_str().unwrap(): entry}})
                    .to_string(),
            );
            drop(tree.executor());
        }
        assert!(tree.executor().restore_all("test"));
        assert_eq!(tree.story(), expected, "{holds} {boot}");
    }
}

#[test]
fn a_predecessor_that_is_ending_is_waited_for_and_one_that_stays_is_named() {
    let tree = Tree::new();
    let ending = tree.executor();
    let _staying = std::thread::scope(|scope| {
        let successor = scope.spawn(|| tree.executor());
        std::thread::sleep(Duration::from_millis(100));
        drop(ending);
        successor.join().unwrap()
    });
    assert!(Executor::open(tree.options()).err().unwrap().to_string().contains("another binnacle-agent uses"));
}

#[test]
fn stale_readings_restore_and_corrupt_state_is_set_aside() {
    let tree = Tree::new();
    tree.write("state/audit.db", &"not a database".repeat(100));
    tree.write("state/originals.json", "{");
    let (mut guard, inputs) = (tree.guard(None), tree.inputs("watermarkScaleFactor: 150"));
    assert_eq!(
        fs::read_dir(tree.path("state"))
            .unwrap()
            .filter(|entry| entry.as_ref().unwrap().file_name().to_string_lossy().contains(".corrupt-"))
            .count(),
        2
    );
    let stat = tree.read("proc/stat");
    for (text, ticks, expected) in [(&*stat, 1, "150"), ("", 4, "150"), ("", 1, "10"), (&*stat, 2, "150")] {
        tree.write("proc/stat", text);
        (0..ticks).for_each(|_| _ = guard.tick(inputs.clone()));
        assert_eq!(tree.read(WATERMARK), expected);
    }
}

#[test]
fn what_an_agent_in_a_pod_has_saved_is_restored_on_the_node() {
    let tree = Tree::new();
    tree.guard(None).tick(tree.inputs("watermarkScaleFactor: 150"));
    let path = tree.path(WATERMARK).display().to_string();
    tree.write("state/originals.json", &tree.read("state/originals.json").replace(&path, &format!("/host{path}")));
    assert!(tree.executor().restore_all("test"));
    assert_eq!(tree.read(WATERMARK), "10");
}

#[test]
fn a_change_that_cannot_be_saved_restores_what_is_held() {
    let tree = Tree::new();
    let mut guard = tree.guard(None);
    guard.tick(tree.inputs("watermarkScaleFactor: 150"));
    fs::create_dir(tree.path("state/originals.json.new")).unwrap();
    guard.tick(tree.inputs("watermarkScaleFactor: 200"));
    assert_eq!(tree.story(), ["set done 10>150", "set failed 150>200", "restore done 150>10"]);
}

/// Runs a guard with `cpuIdle` from its start to its stop, or until it is cut off just after its write number `last`.
fn run_idle(tree: &Tree, last: usize) {
    let mut writes = 0;
    let log = Box::new(move |record: &Record| {
        // As the kernel does when cpu.idle is turned off.
        let weight = Path::new(&record.file).with_file_name("cpu.weight");
        if record.file.ends_with("cpu.idle") {
            fs::write(weight, if record.after == "0" { "100" } else { "0" }).unwrap();
        }
        writes += 1;
        if writes == last {
            resume_unwind(Box::new("killed"));
        }
    });
    drop(catch_unwind(AssertUnwindSafe(|| {
        let mut guard = tree.guard_with(Executor::open(Options { log, ..tree.options() }).unwrap(), None);
        guard.tick(tree.inputs("cpuIdle: true"));
        guard.stop()
    })));
}

#[test]
fn weights_come_back_after_a_kill_at_any_write_a_start_and_a_stop() {
    // Each of three pods has three writes: cpu.idle on, cpu.idle off, and the weight.
    for last in 1..=9 {
        let mut tree = Tree::new();
        let pods = ["a", "b", "c"].map(|name| tree.pod(name, "BestEffort", 0, Value::Null));
        run_idle(&tree, last);
        assert_eq!(tree.records().len(), last);
        run_idle(&tree, usize::MAX);
        for pod in pods {
            let files = ["cpu.idle", "cpu.weight"].map(|name| tree.read(&format!("{pod}/{name}")));
            assert_eq!(files, ["0", "1"], "{pod}, after a kill at write {last}");
        }
    }
}

#[test]
fn one_damaged_original_does_not_cost_the_others() {
    let tree = Tree::new();
    tree.guard(None).tick(tree.inputs("watermarkScaleFactor: 150, minFreeKbytesFactor: 100"));
    tree.write("state/originals.json", &tree.read("state/originals.json").replace(r#""67584""#, "null"));
    assert!(tree.executor().restore_all("test"));
    assert_eq!(tree.read(WATERMARK), "10");
}

const RECORDS: usize = 1200;

/// Writes `audit.db` in format 1, which must stay readable. Each record's ID is its number.
fn write_audit(tree: &Tree) -> rusqlite::Connection {
    fs::create_dir(tree.path("state")).unwrap();
    let database = rusqlite::Connection::open(tree.path("state/audit.db")).unwrap();
    let script = format!(
        "CREATE TABLE records (sequence INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, millis INTEGER NOT NULL, json TEXT NOT NULL);
        PRAGMA user_version = 1;
        WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {RECORDS})
        INSERT INTO records SELECT n, n, 1767225600000, json_object('id', '' || n, 'time', '2026-01-01T00:00:00Z', 'reason', 'number ' || n) FROM numbers;"
    );
    database.execute_batch(&script).unwrap();
    database
}

/// The numbers of the records that are not shown, and how many are said to be damaged.
fn missing(tree: &Tree) -> (Vec<usize>, u64) {
    let (mut page, mut shown, mut damaged) = (Page { has_more: true, ..Page::default() }, Vec::new(), 0);
    while page.has_more {
        page = audit::read(&tree.path("state"), &Query { after: page.next, ..Query::default() }).unwrap();
        shown.extend(page.records.iter().map(|record| record.id.parse::<usize>().unwrap()));
        damaged += page.damaged;
    }
    assert!(shown.is_sorted_by(|a, b| a < b));
    ((1..=RECORDS).filter(|number| !shown.contains(number)).collect(), damaged)
}

#[test]
fn damaged_records_are_counted_and_the_rest_are_shown() {
    let tree = Tree::new();
    let damage = "UPDATE records SET json = '{\"id' WHERE sequence = 1;
        UPDATE records SET json = x'fffe' WHERE sequence = 500;
        UPDATE records SET json = '[]' WHERE sequence = 1200;";
    write_audit(&tree).execute_batch(damage).unwrap();
    assert_eq!(missing(&tree), (vec![1, 500, 1200], 3));
    drop(tree.executor());
    assert_eq!(missing(&tree), (vec![1, 500, 1200], 3));
}

#[test]
fn a_damaged_page_costs_only_its_own_records_after_a_restart_too() {
    let tree = Tree::new();
    drop(write_audit(&tree));
    let mut bytes = fs::read(tree.path("state/audit.db")).unwrap();
    let page = bytes.chunks_mut(4096).find(|page| String::from_utf8_lossy(page).contains("number 700\"")).unwrap();
    let on_page = String::from_utf8_lossy(page).into_owned();
    let lost = Vec::from_iter((1..=RECORDS).filter(|number| on_page.contains(&format!("number {number}\""))));
    page.fill(0xff);
    fs::write(tree.path("state/audit.db"), bytes).unwrap();
    assert_eq!(missing(&tree), (lost.clone(), lost.len() as u64));
    drop(tree.executor());
    assert_eq!(missing(&tree), (lost, 0));
}

/// Changes the bytes of `audit.db`, given where the record with this number starts its text.
fn damage_record(tree: &Tree, number: usize, damage: impl Fn(&mut [u8], usize)) {
    let mut bytes = fs::read(tree.path("state/audit.db")).unwrap();
    let text = format!("{{\"id\":\"{number}\"");
    let start = bytes.windows(text.len()).rposition(|each| each == text.as_bytes()).unwrap();
    damage(&mut bytes, start);
    fs::write(tree.path("state/audit.db"), bytes).unwrap();
}

#[test]
fn a_damaged_row_number_hides_no_later_record() {
    let tree = Tree::new();
    drop(write_audit(&tree));
    // SQLite writes 200 as these two bytes, and one flipped bit makes it 8392.
    damage_record(&tree, 200, |bytes, start| {
        let number = bytes[..start].windows(2).rposition(|each| each == [0x81, 0x48]).unwrap();
        bytes[number] = 0xc1;
    });
    assert_eq!(missing(&tree), (vec![], 0));
}

#[test]
fn records_that_are_only_too_old_do_not_count_as_damaged() {
    let tree = Tree::new();
    drop(write_audit(&tree));
    damage_record(&tree, 700, |bytes, start| bytes[start / 4096 * 4096..][..4096].fill(0xff));
    let (_, on_the_page) = missing(&tree);
    let page = audit::read(&tree.path("state"), &Query { since_millis: i64::MAX, ..Query::default() }).unwrap();
    assert!(on_the_page > 0);
    assert_eq!((page.records.len(), page.damaged), (0, on_the_page));
}
