//! The runtimes that compile to frames on the native stack.

use crate::support::*;

#[test]
fn hotspot_has_its_interpreted_compiled_and_inlined_methods() {
    let bench = Bench::new("$RUNTIMES/openjdk-8/bin/javac -d . $PROGRAMS/Work.java");
    let root = ["start_thread", "JavaMain", "[call_stub];Work.main Work.java:"];
    let lambda =
        "Work.oneQuarter Work.java:26;Work$$Lambda.run;Work.lambda$oneQuarter$0 Work.java:25;Work.burn Work.java:1";
    for (release, flags) in [(8, ""), (25, ""), (25, "-Xint")] {
        let stacks = bench.attach_to(&format!("exec $RUNTIMES/openjdk-{release}/bin/java {flags} Work 60000"));
        stacks.assert_known(&root, [&["Work.threeQuarters Work.java:", ";Work.burn Work.java:1"], &[lambda]]);
    }
    for release in [8, 25] {
        let stacks = bench.attach_to(&format!("exec $RUNTIMES/openjdk-{release}/bin/java Work 60000 compress"));
        let compress = [&root[..], &["Work.compress"]].concat();
        stacks.assert_share(&compress, &[], 0.95..=1.0);
        stacks.assert_share(
            &[&compress[..], &["java.util.zip.Deflater.deflate", "Java_java_util_zip_Deflater"]].concat(),
            &[],
            0.1..=0.95,
        );
        stacks.assert_share(&[&compress[..], &["[StubRoutines"]].concat(), &[], 0.03..=0.9);
    }
}

#[test]
fn nodejs_has_its_bytecode_baseline_optimized_and_inlined_functions() {
    let bench = Bench::new("");
    let file = |function: &str, line: &str| format!("{function} {PROGRAMS}/work.js:{line}");
    for (version, always_optimized, unoptimized) in
        [(18, "--always-opt", "--no-opt"), (24, "--always-turbofan", "--no-opt --no-maglev")]
    {
        // Only optimized code always has the line of a call. The others may have that of their function, and with no
        // flags the processor's speed decides which of them runs.
        for (flags, line) in [
            (String::new(), "1"),
            (format!("{always_optimized} --turbo-filter=oneQuarter"), "12;"),
            (format!("--no-sparkplug {unoptimized}"), "1"),
            (format!("--always-sparkplug {unoptimized}"), "11;"),
        ] {
            let stacks =
                bench.attach_to(&format!("exec $RUNTIMES/nodejs-{version}/bin/node {flags} $PROGRAMS/work.js 60000"));
            let (larger, smaller, burn) = (file("threeQuarters", ""), file("oneQuarter", line), file("burn", ""));
            stacks.assert_known(
                &["_start", "node::Start", "Module._compile node:"],
                [&[&larger, &burn], &[&smaller, &burn]],
            );
        }
    }
}

#[test]
fn dotnet_has_its_compiled_and_precompiled_methods() {
    let invariant = "export DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1";
    let bench = Bench::new(&format!(
        "{invariant}; $PROGRAMS/compile-csharp.sh $RUNTIMES/dotnet-sdk-8/lib/dotnet Work $PROGRAMS/Work.cs"
    ));
    let (root, burn) = (["__libc_start_main", "Shop.Work.Main Work.dll"], "Shop.Work+Inner.Burn Work.dll");
    let for_each = "System.Collections.Generic.List`1.ForEach System.Private.CoreLib.dll";
    for runtime in ["dotnet-sdk-8", "dotnet-runtime-10"] {
        let dotnet = format!("exec $RUNTIMES/{runtime}/lib/dotnet/dotnet Work.dll 60000");
        let stacks = bench.attach_to(&format!("{invariant}; {dotnet}"));
        stacks.assert_known(&root, [&["Shop.Work.ThreeQuarters", burn], &["Shop.Work.OneQuarter", burn]]);
        // With a count of calls that is never reached, the list of strings keeps its precompiled code, and loops are replaced as they run.
        let stacks = bench.attach_to(&format!("{invariant} DOTNET_TC_CallCountThreshold=ffff; {dotnet}"));
        stacks.assert_known(
            &root,
            [&["Shop.Work.ThreeQuarters", burn], &["Shop.Work.OneQuarter", for_each, for_each, burn]],
        );
    }
}
