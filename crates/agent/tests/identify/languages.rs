//! Two versions of each language, and each C library.

use crate::support::{Bench, DOTNET_SDK, GLIBC, conda};

/// Checks two commands, which must be of different versions.
#[track_caller]
fn check_both(bench: &Bench, language: &str, programs: [&str; 2], arguments: &str) {
    let [first, second] = programs.map(|program| bench.check(&format!("{program} {arguments}"), language, GLIBC));
    assert_ne!(first, second);
}

#[test]
fn java() {
    let old = conda("openjdk=8") + "/bin/java";
    check_both(&Bench::new(&format!("{old}c Wait.java")), "java", [&old, "java"], "-cp . Wait");
}

/// conda-forge's build has the runtime in `libnode.so`, as Debian's has.
#[test]
fn nodejs() {
    check_both(&Bench::new(""), "nodejs", [&(conda("nodejs=16") + "/bin/node"), "node"], "wait.js");
}

/// Only the newer one exports its version.
#[test]
fn python() {
    check_both(&Bench::new(""), "python", [&(conda("python=3.9") + "/bin/python"), "python3"], "wait.py");
}

#[test]
fn ruby() {
    let [old, new] = ["ruby=3.2", "ruby=3.4"].map(|package| conda(package) + "/bin/ruby");
    check_both(&Bench::new(""), "ruby", [&old, &new], "-e 'puts RUBY_VERSION; STDOUT.flush; sleep 120'");
}

#[test]
fn php() {
    let [old, new] = ["php=8.1", "php=8.5"].map(|package| conda(package) + "/bin/php");
    check_both(&Bench::new(""), "php", [&old, &new], "-r 'echo PHP_VERSION, PHP_EOL; sleep(120);'");
}

#[test]
fn perl() {
    let old = conda("perl=5.32") + "/bin/perl";
    check_both(&Bench::new(""), "perl", [&old, "/usr/bin/perl"], r#"-e '$| = 1; printf "%vd\n", $^V; sleep 120'"#);
}

#[test]
fn dotnet_by_its_command_and_by_each_host() {
    let [sdk, new] = [DOTNET_SDK, "dotnet-runtime=9"].map(|packages| conda(packages) + "/lib/dotnet");
    let bench = Bench::new(&format!("./publish.sh {sdk}"));
    check_both(&bench, "dotnet", [&format!("{sdk}/dotnet"), &format!("{new}/dotnet")], "Wait.dll");
    bench.check(&format!("env DOTNET_ROOT={new} ./apphost"), "dotnet", GLIBC);
    bench.check("single/Wait", "dotnet", GLIBC);
}

#[test]
fn go_however_it_is_linked() {
    let old = conda("go-nocgo=1.21") + "/bin/go";
    let bench = Bench::new(&format!(
        "export GOTOOLCHAIN=local CGO_ENABLED=0
        env -u GOROOT {old} build -o old wait.go
        go build -ldflags '-s -w' -o stripped wait.go
        CGO_ENABLED=1 CC=cc go build -buildmode pie -ldflags '-s -w -linkmode external' -o with-c wait.go"
    ));
    assert_ne!(bench.check("./old", "go", None), bench.check("./stripped", "go", None));
    bench.check("./with-c", "go", GLIBC);
}

#[test]
fn c_with_each_library_and_with_none() {
    let bench = Bench::new(
        "cc wait.c -o glibc; cc -static wait.c -o static-glibc
        musl-gcc wait.c -o musl; musl-gcc -static -s wait.c -o static-musl",
    );
    bench.check("./glibc", "native", GLIBC);
    bench.check("./musl", "native", Some("musl"));
    bench.check("./static-glibc", "native", None);
    bench.check("./static-musl", "native", None);
}
