//! Programs whose names or libraries mislead, and processes that cannot be read.

use serde_json::{Value, json};

use crate::support::{AGENT, Bench, GLIBC, conda, runtime_of};

#[test]
fn a_name_makes_no_language() {
    let bench = Bench::new("cc wait.c -o node; for name in python3.12 java dotnet; do cp node $name; done");
    for name in ["node", "python3.12", "java", "dotnet"] {
        bench.check(&format!("./{name}"), "native", GLIBC);
    }
    // Nor does the name of a library.
    bench.sh("cc -shared -fPIC wait.c -o libjvm.so");
    bench.check("env LD_PRELOAD=./libjvm.so ./java", "native", GLIBC);
}

#[test]
fn a_runtime_is_known_when_renamed_deleted_or_stripped_of_its_sections() {
    let python = conda("python=3.9");
    let bench = Bench::new(&format!("strip -o nginx {python}/bin/python3.9"));
    let line = format!("env PYTHONHOME={python} LD_LIBRARY_PATH={python}/lib ./nginx wait.py");
    bench.check(&line, "python", GLIBC);

    // With no count of sections in its header, only its constants tell, as in a static program.
    bench.sh("head -c 4 /dev/zero | dd of=nginx bs=1 seek=60 conv=notrunc");
    let running = bench.start(&line);
    bench.sh("rm nginx");
    assert_eq!(runtime_of(running.pid()), json!({"language": "python", "version": running.version, "libc": "glibc"}));
}

#[test]
fn an_embedded_python_counts_only_if_the_program_is_there_to_run_it() {
    let python = conda("python=3.9");
    let link = format!("-L{python}/lib -Wl,-rpath,{python}/lib,--no-as-needed -lpython3.9");
    let bench = Bench::new(&format!(
        "cc embed.c -o starter {link}; cc -DLARGE embed.c -o editor {link}; cc wait.c -o linked {link}"
    ));
    let run = |program| format!("env PYTHONHOME={python} ./{program} 'import sys; sys.path += [\".\"]; import wait'");
    bench.check(&run("starter"), "python", GLIBC);
    bench.check(&run("editor"), "native", GLIBC);
    bench.check("./linked", "native", GLIBC);
}

#[test]
fn a_program_is_known_behind_the_dynamic_loader() {
    let line = r#"/lib*/ld-linux-*.so.? /usr/bin/perl -e '$| = 1; printf "%vd\n", $^V; sleep 120'"#;
    Bench::new("").check(line, "perl", GLIBC);
}

/// This test needs root, to become another user.
#[test]
fn a_user_may_identify_their_own_processes_and_no_others() {
    let as_nobody = "setpriv --reuid 65534 --regid 65534 --clear-groups";
    let bench = Bench::new(&format!("chmod 755 .; cp {AGENT} agent; chmod 755 agent"));
    let identify = |pid: u32| {
        let line = bench.sh(&format!("{as_nobody} ./agent identify --pid {pid} 2>said"));
        (serde_json::from_str::<Value>(&line).unwrap()["runtime"].take(), bench.sh("cat said"))
    };
    bench.sh("javac Wait.java; chmod 644 Wait.class");
    let own = bench.start(&format!("{as_nobody} sh -c 'java -XX:-UsePerfData -cp . Wait; exit'"));
    let expected = json!({"language": "java", "version": own.version, "libc": "glibc"});
    assert_eq!(identify(own.pid()), (expected, String::new()));

    let (runtime, said) = identify(std::process::id());
    assert!(runtime.is_null() && said.contains("only root may read"), "{runtime} {said}");
}
