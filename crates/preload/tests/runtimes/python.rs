use std::process::Command;
use std::sync::LazyLock;

use crate::fixtures::{pod_with, prerequisite, real_agent, stands_down};
use crate::support::{Pod, Ran, SCRATCH, run};

static AGENT: LazyLock<String> = LazyLock::new(|| real_agent("python"));

/// A Python with no packages of its own.
static PYTHON: LazyLock<String> = LazyLock::new(|| {
    let folder = format!("{}/venv", *SCRATCH);
    run(Command::new("python3").args(["-m", "venv", "--without-pip", &folder]));
    format!("{folder}/bin/python")
});

const REQUEST: &str = "
import os, urllib.request
print('path=' + os.environ['PYTHONPATH'])
try:
    urllib.request.urlopen('http://127.0.0.1:1/')
except OSError:
    pass
";
const PRINT_STATE: &str = "
import os, sys
print(sys.path, sorted(item for item in os.environ.items() if item[0] != 'LD_PRELOAD'))
print([name for name in sys.modules if name.startswith('opentelemetry')], getattr(sys, 'customized', False))
";

fn pod() -> Pod {
    let mut pod = pod_with("python", &AGENT);
    pod.write("own/sitecustomize.py", "import sys; sys.customized = True");
    pod.set(&["PYTHONPATH=own"]);
    pod
}

fn request(pod: &Pod, before: &str) -> Ran {
    let ran = pod.start(&PYTHON, &[&pod.write("app/main.py", format!("{before}\n{REQUEST}"))]);
    assert_eq!((ran.get("path"), &*ran.outcome()), (Some("own"), "loaded"), "{}", ran.errors);
    assert!(ran.output.contains("SpanKind.CLIENT") && ran.output.contains(r#""service.name": "cart""#), "{ran:?}");
    ran
}

#[test]
fn an_application_keeps_its_path_and_its_sitecustomize() {
    request(&pod(), "import sys, sitecustomize; assert sys.customized and '/own/' in sitecustomize.__file__");
}

#[test]
fn a_child_gets_the_agent_too() {
    let pod = pod();
    pod.write("child.py", REQUEST);
    let ran = request(&pod, "import subprocess, sys; subprocess.run([sys.executable, 'child.py'], check=True)");
    assert_eq!(ran.output.matches("SpanKind.CLIENT").count(), 2);
}

#[test]
fn the_application_s_modules_win_wherever_they_are() {
    let mut pod = pod();
    // With this exporter, the agent imports requests and all that it needs.
    pod.set(&["OTEL_TRACES_EXPORTER=console,otlp", "OTEL_EXPORTER_OTLP_TIMEOUT=0.1"]);
    for path in ["own/certifi.py", "app/requests.py", "app/uuid.py", "later/urllib3.py"] {
        pod.write(path, "is_own = True\ndef where(): return ''");
    }
    let check = "import sys; sys.path.insert(0, 'later'); import certifi, requests, urllib3, uuid
assert certifi.is_own and requests.is_own and urllib3.is_own and uuid.is_own";
    request(&pod, check);
}

#[test]
fn a_folder_or_an_archive_that_is_run_keeps_its_modules() {
    let pod = pod();
    pod.write("app/uuid.py", "is_own = True");
    pod.write("app/__main__.py", "import uuid; assert uuid.is_own");
    run(pod.alone(&*PYTHON).args(["-m", "zipapp", "app"]));
    for application in ["app", "app.pyz"] {
        assert_eq!(pod.start(&PYTHON, &[application]).outcome(), "loaded");
    }
}

#[test]
fn an_application_s_log_reaches_both_standard_error_and_the_agent() {
    let mut pod = pod();
    pod.set(&["OTEL_LOGS_EXPORTER=console", "OTEL_PYTHON_LOGGING_AUTO_INSTRUMENTATION_ENABLED=true"]);
    let main = "import logging; logging.getLogger('a').warning('first'); logging.warning('second')
quiet = logging.getLogger('quiet'); quiet.propagate = False; quiet.warning('third')";
    let ran = pod.start(&PYTHON, &["-c", main]);
    assert!(ran.errors.ends_with("loaded\nfirst\nWARNING:root:second\nthird\n"), "{ran:?}");
    let sent = ["first", "second", "third"].map(|body| ran.output.matches(&format!(r#""body": "{body}""#)).count());
    assert_eq!(sent, [1, 1, 0], "{ran:?}");
}

#[test]
fn an_application_with_only_the_api_sends_its_own_spans() {
    let pod = pod();
    let copy = r#"mkdir own/opentelemetry && cd "$0" && cp -r opentelemetry_api-* "$1" &&
        cut -d, -f1 opentelemetry_api-*/RECORD | grep '^opentelemetry/.*py$' | xargs cp --parents -t "$1""#;
    let folders = [format!("{}/glibc", *AGENT), format!("{}/own", pod.root)];
    run(Command::new("sh").current_dir(&pod.root).args(["-c", copy]).args(folders));
    let span = "from opentelemetry import trace; assert '/own/' in trace.__file__
trace.get_tracer('app').start_span('checkout').end()";
    assert!(request(&pod, span).output.contains("checkout"));
}

#[test]
fn django_keeps_its_settings_and_sends_spans() {
    let settings = "import os; SECRET_KEY = os.environ['SET_BY_MAIN']; ALLOWED_HOSTS = ['*']; ROOT_URLCONF = 'urls'
MIDDLEWARE = ('django.middleware.clickjacking.XFrameOptionsMiddleware',)";
    let urls = "from django import http, urls; urlpatterns = [urls.path('', lambda _: http.HttpResponse())]";
    let main = "import os; os.environ['SET_BY_MAIN'] = 'key'; os.environ.setdefault('DJANGO_SETTINGS_MODULE', 'shop')
import django.test; django.setup()
for _ in range(2): print('frames=' + django.test.Client().get('/')['X-Frame-Options'])";
    // The settings are named by the script alone, named before they can be found, and named where they can be found.
    for (own, folder) in [("A=", "app"), ("DJANGO_SETTINGS_MODULE=shop", "app"), ("DJANGO_SETTINGS_MODULE=shop", "own")]
    {
        let mut pod = pod();
        pod.set(&[own, &format!("PYTHONPATH=own:{}", prerequisite("BINNACLE_DJANGO"))]);
        pod.write(&format!("{folder}/shop.py"), settings);
        pod.write("app/urls.py", urls);
        let ran = pod.start(&PYTHON, &[&pod.write("app/manage.py", main)]);
        assert_eq!((ran.get("frames"), &*ran.outcome()), (Some("DENY"), "loaded"), "{ran:?}");
        assert_eq!(ran.output.matches("SpanKind.SERVER").count(), 2, "{ran:?}");
    }
}

#[test]
fn packages_that_the_agent_cannot_live_with_are_a_stand_down() {
    for (package, expected) in [
        ("own/protobuf-3.20.3", "(DependencyConflict): the application has protobuf 3.20.3, and the agent needs "),
        ("app/opentelemetry_api-1.20.0", "(DependencyConflict): the application has opentelemetry-api 1.20.0"),
        ("own/opentelemetry_sdk-1.20.0", "(OtherAgent): the application already has an OpenTelemetry SDK"),
        ("own/gevent-25.5.1", "(DependencyConflict): the application has gevent"),
        ("own/eventlet-0.40.0", "(DependencyConflict): the application has eventlet"),
        ("own/ddtrace-3.1.0", "(OtherAgent): the application already has ddtrace among its packages"),
        ("own/elastic_apm-6.23.0", "(OtherAgent): the application already has elastic-apm among its packages"),
    ] {
        let pod = pod();
        pod.write(&format!("{package}.dist-info/METADATA"), "");
        let ran = stands_down(&pod, &PYTHON, &[&pod.write("app/main.py", PRINT_STATE)]);
        assert!(ran.errors.contains(expected), "{}", ran.errors);
    }
}

#[test]
fn gevent_is_no_conflict_if_the_agent_applies_its_patches() {
    let mut pod = pod();
    pod.write("own/gevent-25.5.1.dist-info/METADATA", "");
    pod.write("own/gevent/monkey.py", "import sys\ndef patch_all(): sys.patched = True");
    pod.set(&["BINNACLE_DEFAULT_OTEL_PYTHON_AUTO_INSTRUMENTATION_EXPERIMENTAL_GEVENT_PATCH=patch_all"]);
    request(&pod, "import sys; assert sys.patched");
}

#[test]
fn an_old_python_runs_as_it_would_alone() {
    let pod = pod();
    for python in prerequisite("BINNACLE_OLD_PYTHONS").split_whitespace() {
        let ran = stands_down(&pod, python, &["-c", PRINT_STATE]);
        assert_eq!((&*ran.outcome(), ran.errors.lines().count()), ("RuntimeTooOld", 1), "{python}");
    }
}

#[test]
fn a_failure_that_the_agent_only_logs_is_a_stand_down() {
    let mut pod = pod();
    pod.set(&["OTEL_TRACES_EXPORTER=secret"]);
    assert_eq!(stands_down(&pod, &PYTHON, &["-c", PRINT_STATE]).outcome(), "AgentError");
}

#[test]
fn an_agent_that_raises_is_caught() {
    let spawn = "import subprocess, sys; subprocess.run([sys.executable, '-c', '']); 1 / 0";
    for agent in
        ["import os; os.environ['A'] = '1'; raise ValueError('secret')", "raise SystemExit(1)", "not Python!", spawn]
    {
        let mut pod = Pod::new("python");
        pod.write(
            "image/autoinstrumentation/opentelemetry/instrumentation/auto_instrumentation/sitecustomize.py",
            agent,
        );
        pod.set(&["BINNACLE_DEFAULT_OTEL_SERVICE_NAME=cart"]).copy(&[]);
        assert_eq!(stands_down(&pod, &PYTHON, &["-c", PRINT_STATE]).outcome(), "AgentError", "{agent}");
    }
}
