//! The real .NET runtime. Hooks of the tests' own stand in for the agent.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::fixtures::prerequisite;
use crate::support::{Pod, run};

/// The only entry of a folder.
fn only_entry(folder: &str) -> String {
    fs::read_dir(folder).unwrap().next().unwrap().unwrap().path().to_str().unwrap().to_owned()
}

/// Compiles C# with the SDK's compiler alone, which needs no package feed.
fn compile(pod: &Pod, home: &str, assembly: &str, target: &str, source: &str) -> String {
    let assembly = pod.write(assembly, "");
    let libraries = only_entry(&format!("{home}/shared/Microsoft.NETCore.App"));
    let references =
        ["System.Private.CoreLib", "System.Runtime", "System.Console"].map(|name| format!("-r:{libraries}/{name}.dll"));
    let compiler = format!("{}/Roslyn/bincore/csc.dll", only_entry(&format!("{home}/sdk")));
    let arguments = [compiler, format!("-out:{assembly}"), format!("-target:{target}"), pod.write("Source.cs", source)];
    run(Command::new(format!("{home}/dotnet"))
        .env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1")
        .args(arguments)
        .args(references));
    assembly
}

/// Makes an application's own executable as the SDK does, by putting the assembly's name in a template.
fn make_apphost(pod: &Pod, home: &str) -> String {
    let placeholder = b"c3ab8ff13720e8ad9047dd39466b3c8974e592c2fa383d4a3960714caef0c4f2";
    let mut bytes = fs::read(format!("{}/AppHostTemplate/apphost", only_entry(&format!("{home}/sdk")))).unwrap();
    let at = bytes.windows(placeholder.len()).position(|window| window == placeholder).unwrap();
    bytes[at..at + 8].copy_from_slice(b"app.dll\0");
    let apphost = format!("{}/app", pod.root);
    run(Command::new("install").args([&pod.write("apphost", bytes), &apphost]));
    apphost
}

#[test]
fn an_application_keeps_its_own_hook_and_gets_the_agent_s() {
    let dotnet = fs::canonicalize(prerequisite("BINNACLE_DOTNET")).unwrap();
    let (dotnet, home) = (dotnet.to_str().unwrap(), dotnet.parent().and_then(Path::to_str).unwrap());
    let mut pod = Pod::new("dotnet");
    let hook = |name: &str| {
        format!(r#"class StartupHook {{ public static void Initialize() => System.Console.Write("{name} "); }}"#)
    };
    let agent = "image/autoinstrumentation/net/OpenTelemetry.AutoInstrumentation.StartupHook.dll";
    compile(&pod, home, agent, "library", &hook("agent"));
    let own = compile(&pod, home, "own.dll", "library", &hook("own"));
    compile(&pod, home, "app.dll", "exe", r#"System.Console.Write("main");"#);
    let apphost = make_apphost(&pod, home);
    pod.set(&[format!("DOTNET_STARTUP_HOOKS={own}"), format!("DOTNET_ROOT={home}")]).inspect(&[dotnet]);
    assert_eq!(pod.set(&["DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1"]).copy(&[]), "");

    for (version, output, outcome) in [("8.0.0", "own agent main", "loaded"), ("6.0.0", "own main", "RuntimeTooOld")] {
        let framework = format!(r#""framework": {{"name": "Microsoft.NETCore.App", "version": "{version}"}}"#);
        pod.write(
            "app.runtimeconfig.json",
            format!(r#"{{"runtimeOptions": {{"rollForward": "Major", {framework}}}}}"#),
        );
        for ran in [pod.start(dotnet, &["app.dll"]), pod.start(&apphost, &[])] {
            assert_eq!((&*ran.output, &*ran.outcome()), (output, outcome));
        }
    }
    assert_eq!(pod.start(dotnet, &["--list-runtimes"]).errors, "");
}
