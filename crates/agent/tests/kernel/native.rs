//! Compiled programs, none with frame pointers but Go's.

use crate::support::*;

const ROOT: &str = "work;_start;";

#[test]
fn c_has_its_known_stacks_however_it_is_linked() {
    for build in [
        CC.into(),
        format!("{CC} -static"),
        format!("{CC} -no-pie"),
        CC.replacen("cc", "clang", 1).replace("-O2", "-O2 -w -Dnoipa=noinline"),
    ] {
        let stacks = Bench::new(&build).profile("-- ./work split 1000");
        stacks.assert_split(ROOT, [";main;run;three_quarters;burn;spin", ";main;run;one_quarter;burn;spin"]);
    }
}

#[test]
fn stacks_are_whole_through_whatever_lies_between() {
    let bench = Bench::new(CC);
    let deep = format!(";main;run;{}burn", "deep;".repeat(100));
    for (mode, parts) in [
        ("deep", &[ROOT, &deep][..]),
        ("large", &[ROOT, ";main;run;descend;descend;descend;burn"]),
        ("libc", &[ROOT, ";main;run;sort;", "qsort", ";compare;burn"]),
        ("signal", &[ROOT, ";main;run;interrupt;", "raise", ";[signal];handler;burn"]),
        ("vdso", &[ROOT, ";main;run;tell_time;clock_gettime;"]),
        ("orphan", &[";run;", "_quarter", ";burn"]),
    ] {
        let stacks = bench.profile(&format!("-- ./work {mode} 600"));
        stacks.assert_share(parts, &[], 0.7..=1.0);
        stacks.assert_share(&["[cut off]"], &[], 0.0..=0.02);
    }
    bench.profile("-- ./work kernel 600").assert_share(
        &[ROOT, ";call_kernel;syscall;", "do_syscall_64_[k]"],
        &[],
        0.15..=1.0,
    );
}

#[test]
fn a_stack_too_large_to_copy_is_marked() {
    Bench::new(CC).profile("-- ./work huge 400").assert_share(&["work;[cut off];descend;burn"], &[], 0.8..=1.0);
}

#[test]
fn musl_has_no_tables_and_still_gives_whole_stacks() {
    for linking in ["musl-gcc", "musl-gcc -static"] {
        let bench = Bench::new(&format!("{}; {linking} -O2 $PROGRAMS/copy.c -o copy", CC.replacen("cc", linking, 1)));
        let split = bench.profile("-- ./work split 600");
        split.assert_split("work;", [";main;run;three_quarters;burn", ";main;run;one_quarter;burn"]);
        split.assert_share(&["[cut off]"], &[], 0.0..=0.02);
        for (command, parts) in [
            ("./work libc 500", &[";main;run;sort;", ";compare;burn"][..]),
            ("./work signal 500", &[";main;run;interrupt;raise;", ";handler;burn"]),
            ("sh -c 'timeout 0.5 ./copy || true'", &[";copy;memcpy"]),
        ] {
            let stacks = bench.profile(&format!("-- {command}"));
            stacks.assert_share(parts, &[], 0.9..=1.0);
            stacks.assert_share(&["[cut off]"], &[], 0.0..=0.02);
        }
    }
}

#[test]
fn tables_and_symbols_are_found_wherever_a_build_has_put_them() {
    let split_off = "objcopy --only-keep-debug work names; strip work";
    for build in [
        format!("{CC} -fno-asynchronous-unwind-tables -gz"),
        format!(
            "{CC} -Wl,--build-id=none; {split_off}; mkdir .debug; objcopy --add-gnu-debuglink=names work; mv names .debug"
        ),
        format!(
            "{CC}; {split_off}; strip --strip-debug names; xz names; objcopy --add-section .gnu_debugdata=names.xz work"
        ),
        // This header says that it has no table.
        format!(
            "{CC}; printf '\\1\\33\\377\\377\\0\\0\\0\\0' > header; objcopy --update-section .eh_frame_hdr=header work"
        ),
        format!("{CC} $PROGRAMS/move_code.c"),
    ] {
        let stacks = Bench::new(&build).profile("-- ./work split 500");
        stacks.assert_split(ROOT, [";main;run;three_quarters;burn", ";main;run;one_quarter;burn"]);
    }
}

#[test]
fn compressed_debug_information_gives_the_same_lines_as_plain() {
    // The last unit can be skipped. Link-time optimization refers to later units, and clang writes no index.
    let units = "-c -Dmain=other $PROGRAMS/copy.c; $cc -c $PROGRAMS/work.c $PROGRAMS/move_code.c";
    for compiler in ["cc", "cc -gdwarf-4", "cc -gdwarf64", "cc -flto", "clang -w -Dnoipa=noinline"] {
        let bench = Bench::new(&format!(
            "cc='{compiler} -O2 -g'; $cc {units}; $cc copy.o work.o move_code.o -o plain
             for format in zlib zlib-gnu zstd; do objcopy --compress-debug-sections=$format plain $format; done"
        ));
        // The second list has `_start` too, for which there is no debug information.
        for functions in ["burn|sort|run", ".*"] {
            let symbols = bench.sh(&format!("nm -t d plain | grep -E ' [Tt] ({functions})$' | cut -d ' ' -f 1"));
            let starts = symbols.lines().map(|line| line.parse::<u64>().unwrap());
            let addresses = Vec::from_iter(starts.flat_map(|start| start..start + 16).map(|each| each.to_string()));
            let lines_in = |file| bench.sh(&format!("$AGENT read-dwarf 100000000 {} < {file}", addresses.join(" ")));
            let expected = lines_in("plain");
            assert!(expected.contains("spin"), "{compiler}: {expected}");
            for format in ["zlib", "zlib-gnu", "zstd"] {
                assert_eq!(lines_in(format), expected, "{compiler}, {format}");
            }
        }
    }
}

#[test]
fn the_kernel_names_its_frames_without_its_table() {
    let bench = Bench::new(CC);
    // The table is cut down to its first line, which only shows that addresses are visible.
    let said = bench.sh(
        "head -1 /proc/kallsyms > table
         unshare --mount sh -ec 'mount --bind table /proc/kallsyms; $AGENT profile -F 397 -o stacks.folded -- ./work kernel 600'",
    );
    assert!(said.contains(" 0 lost"), "{said}");
    Stacks(bench.read("stacks.folded")).assert_share(&[";syscall;", "do_syscall_64_[k]"], &[], 0.15..=1.0);
}

#[test]
fn a_library_that_takes_anothers_place_has_its_own_names() {
    let libraries = "for name in one two six; do cc -shared -fPIC -DWORK=in_$name $PROGRAMS/swap.c -o $name.so; done";
    let stacks = Bench::new(&format!("{libraries}; cc $PROGRAMS/swap.c -o swap"))
        .profile("-- ./swap ./one.so ./two.so ./six.so");
    for name in [";entry;in_one", ";entry;in_two", ";entry;in_six"] {
        stacks.assert_share(&[name], &[], 0.2..=0.45);
    }
}

#[test]
fn a_stripped_program_is_whole_and_shows_addresses() {
    let stacks = Bench::new(&format!("{CC} -s")).profile("-- ./work deep 400");
    stacks.assert_share(&["work;work+0x", "libc", "work+0x"], &[], 0.9..=1.0);
    stacks.assert_share(&["[cut off]"], &[], 0.0..=0.02);
}

#[test]
fn rust_is_demangled_with_its_inlined_frames() {
    let stacks =
        Bench::new("rustc -O -g -C force-frame-pointers=no --edition 2024 $PROGRAMS/work.rs").profile("-- ./work");
    stacks.assert_split(
        ROOT,
        [";work::main;work::three_quarters;work::burn;", ";work::main;work::one_quarter;work::burn;"],
    );
    stacks.assert_share(&["work::burn;", "for_each"], &[], 0.8..=1.0);
}

#[test]
fn go_is_named_when_stripped_and_across_its_stack_switches() {
    for flags in ["", "-ldflags='-s -w'", "-buildmode=pie -ldflags='-s -w'"] {
        let bench = Bench::new(&format!("go build {flags} -o work $PROGRAMS/work.go"));
        let root = "work;runtime.goexit;runtime.main;main.main;";
        bench.profile_at(997, "-- ./work").assert_whole_beside_runtime(
            root,
            ["main.threeQuarters;main.burn;main.inlined", "main.oneQuarter;main.burn;main.inlined"],
        );
        if flags.is_empty() {
            let stacks = bench.profile_at(997, "-- ./work litter");
            stacks.assert_share(&["runtime.goexit;", "runtime.systemstack;"], &[], 0.03..=1.0);
            stacks.assert_share(&["[cut off]"], &[], 0.0..=0.01);
        }
    }
}

#[test]
fn a_program_is_named_for_the_link_that_started_it() {
    let bench = Bench::new(&format!("{CC}; ln work link"));
    let stacks = bench.profile("-- sh -c './work split 400 & sleep 0.1; ./link split 400; wait'");
    stacks.assert_share(&["link;_start;"], &[], 0.35..=0.65);
}

#[test]
fn files_are_reached_in_another_mount_namespace_and_after_deletion() {
    let bench = Bench::new(&format!("{CC}; {CC}.so -shared -fPIC; mkdir hidden"));
    let inside = "mount -t tmpfs tmpfs hidden; cp work work.so hidden; exec hidden/work load 1000 hidden/work.so";
    bench.profile(&format!("-- unshare --mount sh -ec '{inside}'")).assert_share(
        &[ROOT, ";main;three_quarters;burn"],
        &[],
        0.6..=1.0,
    );
}

#[test]
fn a_broken_file_costs_only_its_own_names() {
    // Loading reads neither the section table nor the debug information.
    let bench = Bench::new(&format!(
        "{CC}; cp work no-sections; printf '\\377\\377\\377\\377\\377\\377\\377\\177' | dd of=no-sections bs=1 seek=40 conv=notrunc
         head -c 20000 /dev/zero | tr '\\0' '\\17' > noise; objcopy --update-section .debug_info=noise work bad-dwarf"
    ));
    let stacks = bench.profile("-- sh -c './no-sections split 300; ./bad-dwarf split 300; ./work split 300'");
    stacks.assert_share(&["no-sections;", "no-sections+0x"], &["no-sections;"], 0.9..=1.0);
    stacks.assert_share(&["bad-dwarf;_start;", ";run;", ";burn"], &["bad-dwarf;"], 0.8..=1.0);
    stacks.assert_share(&[ROOT, ";burn;spin"], &["work;"], 0.8..=1.0);
}

#[test]
fn the_first_sample_of_a_short_lived_process_is_whole() {
    let bench = Bench::new(CC);
    bench.sh(
        "$AGENT profile --frequency 49 -o stacks.folded -- sh -c 'for each in $(seq 150); do ./work split 20; done'",
    );
    Stacks(bench.read("stacks.folded")).assert_share(&[ROOT, ";main;run;"], &["work;"], 0.75..=1.0);
}
