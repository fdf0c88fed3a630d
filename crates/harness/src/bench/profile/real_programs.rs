//! How well programs that others wrote are profiled, each as its users start it.

use anyhow::Result;

use super::completeness::count_samples;
use super::workspace::Workspace;

/// Compiles the JDK's own `java.util`. `$JDK` is the folder of the JDK.
pub const JAVAC: &str =
    "$JDK/bin/javac $FLAGS -nowarn -proc:none -d classes --patch-module java.base=jdk/java.base @sources";
/// Checks the types of all of TypeScript's own declarations. `$NODE` is the program.
pub const TSC: &str = "$NODE $FLAGS node_modules/typescript/lib/tsc.js --noEmit --allowJs --lib esnext,dom node_modules/typescript/lib/{typescript.d.ts,_tsc.js}";
/// Fetches and unpacks what those two work on.
pub const PREPARE: &str = "[ ! -e sources ] || exit 0
    cp -r $RUNTIMES/typescript/node_modules .
    unzip -q $RUNTIMES/openjdk-25/lib/jvm/lib/src.zip 'java.base/java/util/*' -d jdk
    find jdk -name '*.java' > sources";

const SQL: &str = "create table t(a); with recursive n(i) as (select 1 union all select i + 1 from n limit 2000000)
    insert into t select hex(randomblob(40)) from n; create index by_a on t(a);";

struct Program {
    name: &'static str,
    /// A line of shell that sets the variables that `command` needs, and makes its input.
    setup: &'static str,
    command: &'static str,
    /// A frame that marks the threads that run the program, and not the runtime's compilers and collectors.
    own_thread: &'static str,
    /// A name of the program's.
    own_name: &'static str,
}

const PROGRAMS: &[Program] = &[
    Program { name: "javac, JDK 25", setup: "JDK=$RUNTIMES/openjdk-25", command: JAVAC, own_thread: ";JavaMain;", own_name: ";com.sun.tools.javac." },
    Program {
        name: "javac, JDK 8",
        setup: "unzip -q $RUNTIMES/openjdk-8/src.zip 'java/util/*' -d jdk8; mkdir -p classes",
        command: "$RUNTIMES/openjdk-8/bin/javac -nowarn -XDignore.symbol.file -d classes $(find jdk8 -name '*.java')",
        own_thread: ";JavaMain;",
        own_name: ";com.sun.tools.javac.",
    },
    Program { name: "tsc, Node.js 24", setup: "NODE=$RUNTIMES/nodejs-24/bin/node", command: TSC, own_thread: ";node::Start;", own_name: ";executeCommandLine;" },
    Program { name: "tsc, Node.js 18", setup: "NODE=$RUNTIMES/nodejs-18/bin/node", command: TSC, own_thread: ";node::Start;", own_name: ";executeCommandLine;" },
    Program {
        name: "SQLite, musl",
        setup: "echo 'int main(int n, char **a) { void *db; sqlite3_open(\":memory:\", &db); return sqlite3_exec(db, a[1], 0, 0, 0); }' > main.c
            musl-gcc -O1 -w main.c ${CARGO_HOME:-~/.cargo}/registry/src/*/libsqlite3-sys-*/sqlite3/sqlite3.c -o sqlite",
        command: "./sqlite \"$SQL\"",
        own_thread: "sqlite;",
        own_name: ";main;sqlite3_exec;",
    },
    Program {
        name: "tabnanny, CPython 3.8",
        setup: "",
        command: "$RUNTIMES/python-3.8/bin/python -m tabnanny -q $RUNTIMES/python-3.8/lib/python3.8/",
        own_thread: "python3.8;",
        own_name: ";check",
    },
    Program {
        name: "tabnanny, CPython 3.15",
        setup: "",
        command: "$RUNTIMES/python-3.15/bin/python -m tabnanny -q $RUNTIMES/python-3.1[1-5]/lib/python3.1[1-5]/",
        own_thread: "python3.15;",
        own_name: ";check",
    },
    Program {
        name: "csc, .NET 8",
        setup: "for each in $(seq 1500); do sed \"s/Shop/Shop$each/; s/Main/Run/\" $PROGRAMS/Work.cs > $each.cs; done",
        command: "$PROGRAMS/compile-csharp.sh $RUNTIMES/dotnet-sdk-8/lib/dotnet Many -target:library *.cs",
        own_thread: ";System.",
        own_name: ";Microsoft.CodeAnalysis.",
    },
    Program {
        name: "RDoc, Debian's Ruby 3.1",
        setup: "",
        command: "/usr/bin/rdoc -q -O -o rdoc3 /usr/lib/ruby/3.1.0/{net,rubygems}",
        own_thread: "ruby3.1;",
        own_name: ";RDoc::RDoc#document;",
    },
    Program {
        name: "RDoc, Ruby 4.0 with YJIT",
        setup: "",
        command: "$RUNTIMES/ruby-4.0/bin/ruby --yjit $RUNTIMES/ruby-4.0/bin/rdoc -q -O -o rdoc4 /usr/lib/ruby/3.1.0/{net,rubygems,bundler}",
        own_thread: "ruby;",
        own_name: ";RDoc::RDoc#document;",
    },
    Program {
        name: "PHP_CodeSniffer, Debian's PHP 8.2 with the JIT",
        setup: "",
        command: "php -d opcache.enable_cli=1 -d opcache.jit_buffer_size=64M /usr/bin/phpcs --standard=Squiz --report=summary /usr/share/php/PHP",
        own_thread: "php8.2;",
        own_name: ";PHP_CodeSniffer\\Runner::run",
    },
    Program {
        name: "pod2text, Debian's Perl 5.36",
        setup: "find $RUNTIMES/perl-5.44/ -name 'perl*.pod' -exec cat {} + > all.pod",
        command: "/usr/bin/pod2text --errors=none all.pod all.txt",
        own_thread: "perl;",
        own_name: ";Pod::Simple::",
    },
    Program {
        name: "gofmt, Go 1.27",
        setup: "",
        command: "$RUNTIMES/go-1.27/bin/gofmt -l $RUNTIMES/go-1.27/src/{cmd/compile,net,runtime,crypto}",
        own_thread: ";main.",
        own_name: ";main.",
    },
];

/// Prints each program's summary, and the share of its own samples that are whole and have its names.
///
/// A stack that is cut off counts as the program's own, since it does not show its thread.
pub async fn coverage(workspace: &Workspace) -> Result<()> {
    workspace.run(PREPARE).await?;
    for Program { name, setup, command, own_thread, own_name } in PROGRAMS {
        // Some of them exit with an error for what they find in their input.
        let profile = format!("$AGENT profile -F 99 -o out.folded -- {command} 2>&1 >/dev/null | grep '^Wrote'");
        let summary = workspace.run(&format!("SQL='{SQL}'\n{setup}\n{profile}")).await?;
        let folded = workspace.run("cat out.folded").await?;
        let is_cut_off = |stack: &str| stack.contains("[cut off]");
        let own = count_samples(&folded, |stack| stack.contains(own_thread) || is_cut_off(stack));
        let is_good = |stack: &str| !is_cut_off(stack) && !stack.contains("[unread ") && stack.contains(own_name);
        let good = count_samples(&folded, |stack| stack.contains(own_thread) && is_good(stack));
        println!(
            "{name}: {:.1}% of {own} own samples are whole, with its names\n  {}",
            100.0 * good / own,
            summary.trim()
        );
    }
    Ok(())
}
