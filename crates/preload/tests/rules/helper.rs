//! The init containers: what they copy, and what they forecast.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use crate::fixtures::{HOOK, PROBE, PYTHON_ENTRY, uncopied};
use crate::support::compile;

#[test]
fn a_forecast_has_only_the_containers_that_will_stand_down() {
    let (mut pod, java) = uncopied("java");
    pod.inspect(&[]);
    pod.set(&["BINNACLE_CONTAINER=small", "BINNACLE_MEMORY_LIMIT=83886080"]).inspect(&[]);
    let forecast = pod.copy(&[]);
    let reason = "stood down (MemoryTooLow): the memory limit of 80Mi is less than 160Mi, which the agent needs";
    assert_eq!(forecast, format!("binnacle: java in container small: {reason}\n"));
    assert_eq!(pod.start(&java, &["Main"]).errors, forecast);
}

#[test]
fn node_s_version_is_held_against_the_agent_s_range() {
    for (version, floor) in
        [("16.20.2", "18.19.0"), ("18.19.0", ""), ("19.9.0", "20.6.0"), ("20.5.9", "20.6.0"), ("24.0.0", "")]
    {
        let (pod, _) = uncopied("nodejs");
        let parts = ["MAJOR", "MINOR", "PATCH"].into_iter().zip(version.split('.'));
        let header: String = parts.map(|(part, number)| format!("#define NODE_{part}_VERSION {number}\n")).collect();
        pod.write("include/node/node_version.h", header);
        pod.inspect(&[]);
        let forecast = pod.copy(&[]);
        let reason = format!("(RuntimeTooOld): Node.js {version} is older than {floor}, which the agent needs\n");
        assert!(
            if floor.is_empty() { forecast.is_empty() } else { forecast.ends_with(&reason) },
            "{version}: {forecast}"
        );
    }
}

#[test]
fn the_inspector_follows_the_command_to_its_interpreter() {
    let (pod, _) = uncopied("python");
    pod.script("bin/gunicorn", &format!("#!{}\n", pod.link(&PROBE, "venv/python3.9")));
    pod.link(&PROBE, "bin/python3.10");
    pod.script("bin/celery", "#!/usr/bin/env python3.10\n");

    pod.inspect(&["gunicorn"]);
    assert!(pod.copy(&[]).ends_with("(RuntimeTooOld): Python 3.9 is older than 3.10, which the agent needs\n"));
    for command in ["celery", "missing", "/"] {
        pod.inspect(&[command]);
        assert_eq!(pod.copy(&[]), "", "{command}");
    }
}

#[test]
fn dotnet_is_too_old_if_its_newest_runtime_is() {
    let (pod, _) = uncopied("dotnet");
    for (version, is_too_old) in [("6.0.36", true), ("10.0.1", false)] {
        pod.write(&format!("bin/shared/Microsoft.NETCore.App/{version}/a"), "");
        pod.inspect(&[]);
        assert_eq!(pod.copy(&[]).contains("RuntimeTooOld"), is_too_old);
    }
}

#[test]
fn a_static_runtime_is_forecast_since_the_library_cannot_tell() {
    let (pod, _) = uncopied("nodejs");
    pod.inspect(&[&pod.link(&compile("cc", "probe.c", "static-probe", &["-static"]), "static/node")]);
    assert!(pod.copy(&[]).contains("(UnsupportedRuntime): Node.js is linked statically"));
}

#[test]
fn a_bad_agent_is_a_stand_down_in_the_forecast_and_in_the_log() {
    let hook = format!("autoinstrumentation/{HOOK}");
    for (language, file, content, reason) in [
        ("java", "javaagent.jar", None, "the agent's image has no javaagent.jar"),
        ("java", "javaagent.jar", Some("<html>"), "the agent's javaagent.jar is damaged"),
        ("dotnet", &hook, Some(""), "StartupHook.dll is damaged"),
        ("nodejs", "autoinstrumentation/autoinstrumentation.js", None, "has no autoinstrumentation.js"),
        ("python", &format!("autoinstrumentation/{PYTHON_ENTRY}"), None, "has no sitecustomize.py"),
    ] {
        let (pod, runtime) = uncopied(language);
        let path = format!("{}/{file}", pod.image);
        content.map_or_else(|| fs::remove_file(&path), |content| fs::write(&path, content)).unwrap();
        pod.inspect(&[]);
        let forecast = pod.copy(&[]);
        assert!(forecast.contains("(AgentError)") && forecast.contains(reason), "{forecast}");
        assert_eq!(pod.start(&runtime, &["app.dll"]).errors, forecast);
    }
}

#[test]
fn an_agent_that_does_not_fit_leaves_its_volume_empty() {
    let (pod, node) = uncopied("nodejs");
    pod.write("image/autoinstrumentation/large", vec![0; 1 << 20]);
    pod.inspect(&[]);
    assert_eq!(pod.copy(&["--limit", "2000000"]), "");
    assert!(pod.copy(&["--limit", "1000000"]).contains("(AgentError): the agent's files could not be copied"));
    assert_eq!(fs::read_dir(&pod.agent).unwrap().count(), 0);
    assert_eq!(pod.start(&node, &["app.js"]).outcome(), "AgentError");
}

#[test]
fn a_copy_keeps_links_and_times_and_is_for_every_user() {
    let (pod, _) = uncopied("dotnet");
    let private = pod.write("image/autoinstrumentation/linux/private", "text");
    fs::set_permissions(&private, fs::Permissions::from_mode(0o600)).unwrap();
    fs::File::open(&private).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    std::os::unix::fs::symlink("linux", format!("{}/autoinstrumentation/linux-x64", pod.image)).unwrap();
    for _run in 0..2 {
        pod.copy(&[]);
        let copy = fs::metadata(format!("{}/linux-x64/private", pod.agent)).unwrap();
        assert_eq!((copy.mode() & 0o777, copy.mtime(), copy.len()), (0o644, 0, 4));
        assert!(fs::symlink_metadata(format!("{}/linux-x64", pod.agent)).unwrap().is_symlink());
    }
}

#[test]
fn only_the_builds_that_an_image_can_use_are_copied() {
    for (libcs, copied) in [("glibc", [true, false]), ("musl", [false, true]), ("glibc musl", [true, true])] {
        let (pod, _) = uncopied("python");
        pod.write(&format!("image/autoinstrumentation-musl/{PYTHON_ENTRY}"), "");
        // A real inspector would report this machine's C libraries.
        let first = libcs.split(' ').next().unwrap();
        pod.write("volume/web.python.findings", format!("\nimage_libcs={libcs}\nlibc={first}\n"));
        assert_eq!(pod.copy(&[]), "");
        assert_eq!(["glibc", "musl"].map(|libc| fs::exists(format!("{}/{libc}", pod.agent)).unwrap()), copied);
    }
}
