//! Ruby, PHP and Perl. The oldest Ruby, PHP's FPM and one Perl are Debian's stripped builds.

use crate::support::*;

#[test]
fn ruby_has_its_methods_in_order_among_native_frames_with_and_without_the_jit() {
    let bench = Bench::new("cp -a $RUNTIMES/ruby-4.0/lib/libruby.so* .; strip libruby.so");
    let at = |function: &str, line: &str| format!("{function} {PROGRAMS}/work.rb:{line}");
    let stripped = "env LD_PRELOAD=./libruby.so RUBYLIB=$RUNTIMES/ruby-4.0/lib/ruby/4.0.0 $RUNTIMES/ruby-4.0/bin/ruby --disable-gems";
    for (ruby, under_c, leaf) in [
        ("/usr/bin/ruby", "rb_ary_each", ""),
        ("$RUNTIMES/ruby-4.0/bin/ruby --yjit", "enum_sort_by", "[Ruby JIT]"),
        (stripped, "rb_block_call", ""),
    ] {
        let stacks = bench.attach_to(&format!("exec {ruby} $PROGRAMS/work.rb 60000"));
        let burn = at("Work.burn", "");
        let larger = [&at("Work#run", "22;") as &str, &at("Work#three_quarters", "1"), &burn, leaf];
        let smaller = [&at("Work#run", "23;") as &str, &at("Work#one_quarter", "17;"), under_c, &burn, leaf];
        stacks.assert_known(&[&at("block in <main>", "28;")], [&larger, &smaller]);
    }
}

fn assert_php(stacks: &Stacks, host: &str) {
    let at = |function: &str, line: &str| format!("{function} {PROGRAMS}/work.php:{line}");
    let larger = [&at("Work::threeQuarters", "1") as &str, &at("burn", "")];
    let smaller = [&at("Work::oneQuarter", "15;array_map") as &str, "zend_call_function", host, &at("burn", "")];
    stacks.assert_known(&["php_execute_script", host, &at("{main}", "2")], [&larger, &smaller]);
}

#[test]
fn php_has_its_functions_in_order_among_native_frames_with_and_without_the_jit() {
    let bench = Bench::new("");
    let jit = "-d opcache.enable_cli=1 -d opcache.jit=tracing -d opcache.jit_buffer_size=16M -d opcache.file_update_protection=0";
    for (version, flags, host) in [("8.0", "", "execute_ex"), ("8.5", "", "execute_ex"), ("8.5", jit, "[PHP JIT]")] {
        let php = format!("MILLISECONDS=60000 exec $RUNTIMES/php-{version}/bin/php {flags} $PROGRAMS/work.php");
        assert_php(&bench.attach_to(&php), host);
    }
}

#[test]
fn a_worker_of_php_fpm_has_its_functions_with_the_jit_on() {
    let pool = "[global]\nerror_log = /dev/null\n[pool]\nlisten = $PWD/socket\npm = static\npm.max_children = 1";
    let bench = Bench::new(&format!("echo \"{pool}\" > fpm.conf"));
    let jit = "-d opcache.jit=tracing -d opcache.jit_buffer_size=16M -d opcache.file_update_protection=0";
    let request =
        "MILLISECONDS=60000 SCRIPT_FILENAME=$PROGRAMS/work.php REQUEST_METHOD=GET cgi-fcgi -bind -connect socket";
    // In a PID namespace of their own, the worker and the client end with the server.
    let server = format!(
        "(until [ -S socket ]; do sleep 0.1; done; {request}) & exec /usr/sbin/php-fpm?.? -F -R -y $PWD/fpm.conf {jit}"
    );
    assert_php(&bench.attach_to(&format!("exec unshare --pid --fork --kill-child sh -c '{server}'")), "[PHP JIT]");
}

#[test]
fn perl_has_its_subroutines_in_order_among_native_frames() {
    let bench = Bench::new("");
    let at = |function: &str, line: &str| format!("{function} {PROGRAMS}/work.pl:{line}");
    for perl in ["$RUNTIMES/perl-5.32/bin/perl", "/usr/bin/perl", "$RUNTIMES/perl-5.44/bin/perl"] {
        let stacks = bench.attach_to(&format!("exec {perl} $PROGRAMS/work.pl 60000"));
        let burn = at("Work::burn", "10;");
        let larger = [&at("<main>", "23;") as &str, &at("Work::three_quarters", "15;"), &burn];
        let smaller =
            [&at("Work::größe", "19;") as &str, "Perl_pp_entersub", "Perl_runops_standard", "Work::__ANON__", &burn];
        stacks.assert_known(&["perl_run", "Perl_runops_standard"], [&larger, &smaller]);
    }
}
