//! The files, as the programs that users open them with see them.

use crate::support::*;

const HOSTILE: &str =
    r#"</text><script>document.title='run'</script><img src=x onerror="document.title='run'">&amp;]]>é"#;

#[test]
fn go_tool_pprof_reads_names_lines_build_ids_and_labels() {
    let bench = Bench::new(&format!("{CC} -Wl,--build-id=0xfeedc0de"));
    bench.sh("$AGENT profile -F 499 --format pprof -o out -- ./work split 1000; rm work");
    let top = bench.sh("go tool pprof -top -cum out");
    let share = |name: &str| {
        top.lines()
            .find(|line| line.ends_with(name))
            .and_then(|line| line.split_whitespace().nth(4)?.strip_suffix('%')?.parse::<f64>().ok())
    };
    assert!(share(" three_quarters").is_some_and(|share| (55.0..90.0).contains(&share)), "{top}");
    let raw = bench.sh("go tool pprof -raw out");
    for part in ["cpu/nanoseconds", "feedc0de", "work.c:", "process.executable.name:[work]"] {
        assert!(raw.contains(part), "{part}\n{raw}");
    }
}

#[test]
fn go_tool_pprof_names_a_stripped_program_from_its_unstripped_copy() {
    for flags in ["", "-no-pie"] {
        let bench = Bench::new(&format!("{CC} {flags}; strip work -o stripped"));
        // Nearly every leaf is in a library, and the shell is a second executable.
        bench.sh("$AGENT profile -F 499 -o out.pprof -- sh -c './stripped vdso 400; true'");
        let top = bench.sh("go tool pprof -top -cum work out.pprof");
        assert!(top.contains(" tell_time") && top.contains(" run\n"), "{top}");
    }
}

#[test]
fn a_signal_still_writes_the_file_ends_the_command_and_shows_in_the_exit_status() {
    for (signal, status) in [("INT", 130), ("TERM", 143)] {
        let bench = Bench::new(CC);
        let mut agent = bench.spawn(
            "exec $AGENT profile -F 499 -o out.collapsed -- sh -c './work split 300; echo $$ > pid; exec ./work split 60000'",
        );
        until("the command to run", || !bench.read("pid").is_empty());
        bench.sh(&format!("kill -{signal} {}", agent.0.id()));
        assert_eq!(agent.0.wait().unwrap().code(), Some(status));
        Stacks(bench.read("out.collapsed")).assert_share(&["_quarter"], &[], 0.8..=1.0);
        bench.sh("test ! -e /proc/$(cat pid)");
    }
}

#[test]
fn a_name_that_promises_another_format_is_refused_before_anything_runs() {
    let bench = Bench::new("");
    let ran = bench.try_sh("$AGENT profile -o out.json -- touch ran");
    assert!(ran.status.code() == Some(2) && String::from_utf8_lossy(&ran.stderr).contains("--format"));
    assert_eq!(bench.sh("ls -A"), "");
}

#[test]
fn samples_that_find_no_room_are_counted() {
    let said = Bench::new(CC)
        .sh("$AGENT profile -F 200 -o out -- sh -c 'kill -STOP $PPID; ./work huge 2000; kill -CONT $PPID'");
    let number =
        |before: &str| said.split(before).next().unwrap().rsplit([' ', '(']).next().unwrap().parse::<u64>().unwrap();
    let (kept, lost) = (number(" samples in"), number(": ring_full"));
    assert!(lost > 100 && (340..480).contains(&(kept + lost)), "{said}");
}

#[test]
fn the_flame_graph_zooms_searches_and_keeps_names_as_text() {
    let bench = Bench::new(CC);
    std::fs::write(bench.path("name"), HOSTILE).unwrap();
    bench.sh(r#"objcopy --redefine-sym "one_quarter=$(cat name)" work; mv work '<b>work'; $AGENT profile -F 499 -o graph.svg -- ./\<b\>work split 1000"#);
    bench.sh("cp graph.svg graph.html; cp $PROGRAMS/flamegraph.html test.html");
    for graph in ["graph.svg", "graph.html"] {
        let page = bench.sh(&format!(
            "chromium --headless --no-sandbox --disable-gpu --disable-background-networking --disable-component-update --no-first-run \
             --user-data-dir=chromium --allow-file-access-from-files --dump-dom \"file://$PWD/test.html#{graph}\" 2>chromium.log"
        ));
        let report = page.split_once("<pre>").and_then(|(_, rest)| rest.split_once("</pre>")).expect(&page).0;
        let report: serde_json::Value =
            serde_json::from_str(&percent_encoding::percent_decode_str(report).decode_utf8().unwrap()).expect(&page);
        let number = |key: &str| report[key].as_f64().expect(key);
        assert!(
            report["names"].as_array().unwrap().iter().filter(|name| *name == HOSTILE || *name == "<b>work").count()
                == 2,
            "{report}"
        );
        assert_eq!((&report["title"], number("strays")), (&"./<b>work".into(), 0.0));
        assert!(
            (0.6..0.9).contains(&number("before"))
                && number("zoomed") > 0.99
                && (number("reset") - number("before")).abs() < 0.001,
            "{report}"
        );
        assert!((number("matched") - 100.0 * number("before")).abs() < 1.0 && number("highlighted") == 1.0, "{report}");
    }
}

#[test]
fn a_command_outlives_the_duration_and_keeps_its_output_out_of_the_profile() {
    let bench = Bench::new(CC);
    let ran =
        bench.try_sh("$AGENT profile -o - --format folded -d 300ms -- sh -c './work split 900; echo done; exit 3'");
    let (profile, said) = (String::from_utf8_lossy(&ran.stdout), String::from_utf8_lossy(&ran.stderr));
    assert!(
        ran.status.code() == Some(3)
            && profile.contains("three_quarters")
            && !profile.contains("done")
            && said.contains("done"),
        "{said}"
    );
}

#[test]
fn a_full_disk_leaves_the_earlier_file_and_nothing_else() {
    let script = "mkdir disk; mount -t tmpfs -o size=4k tmpfs disk; echo earlier > disk/out.svg
        $AGENT profile -F 499 -o disk/out.svg -- ./work deep 200 || echo status $?; ls -A disk; cat disk/out.svg";
    let said = Bench::new(CC).sh(&format!("unshare --mount sh -ec '{script}'"));
    assert!(said.starts_with("status 2\nout.svg\nearlier\n"), "{said}");
    assert!(said.contains("writing disk/out.svg: No space left"), "{said}");
}

#[test]
fn a_full_device_is_an_error() {
    let ran = Bench::new(CC).try_sh("$AGENT profile -o /dev/full -- ./work split 100");
    assert!(!ran.status.success() && String::from_utf8_lossy(&ran.stderr).contains("writing /dev/full: No space left"));
}
