"""Keeps the agent's packages from displacing the application's. It runs only on a Python that the agent supports."""

from __future__ import annotations

import os
import re
import sys
import zipimport
from collections.abc import Iterable, Iterator
from importlib.machinery import EXTENSION_SUFFIXES, PathFinder
from typing import NamedTuple

# These keep the agent's state, so a second copy of them would not work with the first.
STATEFUL = ("opentelemetry", "wrapt")
# Other agents, as the name of the distribution and that of its module.
OTHER_AGENTS = {"ddtrace": "ddtrace", "newrelic": "newrelic", "elastic-apm": "elasticapm", "instana": "instana"}
# With the value `patch_all`, the agent applies gevent's patches before it imports anything.
GEVENT_VARIABLE = "OTEL_PYTHON_AUTO_INSTRUMENTATION_EXPERIMENTAL_GEVENT_PATCH"


class Package(NamedTuple):
    """An installed distribution."""

    version: str
    metadata_file: str


def normalized(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def is_archive(path: str) -> bool:
    """Whether Python can import from a file, as from those that zipapp and pex make."""
    try:
        zipimport.zipimporter(path)
    except (ImportError, EOFError, OSError):
        return False
    return True


def script_folder() -> str | None:
    """Returns the folder or archive that Python is going to put first on the path, if there is one."""
    script = (getattr(sys, "argv", None) or [None])[0]
    if script and (os.path.isdir(script) or is_archive(script)):
        return os.path.abspath(script)
    if script is None or getattr(sys.flags, "safe_path", False):
        return None
    return os.getcwd() if script in ("", "-", "-c", "-m") else os.path.dirname(os.path.realpath(script))


def installed_in(folders: Iterable[str | None]) -> dict[str, Package]:
    """Returns the packages in some folders by name. Of two with one name, the first is the one that gets imported."""
    packages: dict[str, Package] = {}
    for folder in folders:
        if not folder or not os.path.isdir(folder) or not os.access(folder, os.R_OK):
            continue
        for entry in os.listdir(folder):
            match = re.fullmatch(r"([\w.]+)-(\d[\w.!+]*)(-.*)?\.(dist|egg)-info", entry)
            if match:
                packages.setdefault(normalized(match[1]), Package(match[2], os.path.join(folder, entry, "METADATA")))
    return packages


def requirements_of(package: Package) -> Iterator[str]:
    with open(package.metadata_file, encoding="utf-8", errors="replace") as file:
        for line in file:
            if line == "\n":
                return
            if line.startswith("Requires-Dist:"):
                yield line.partition(":")[2].strip()


def find_conflict(own: dict[str, Package], agent: str) -> str | None:
    """Describes a package of the application's that the agent would have to use, and cannot."""
    for name, package in sorted(installed_in([agent]).items()):
        # The agent skips a library's instrumentation that does not fit, and the application's own copy is the one used.
        if name in own or name.startswith("opentelemetry-instrumentation-"):
            continue
        for text in requirements_of(package):
            needed = normalized(re.split(r"[^\w.-]", text)[0])
            if needed not in own:
                continue
            from packaging.requirements import Requirement

            requirement = Requirement(text)
            if requirement.specifier.contains(own[needed].version, prereleases=True):
                continue
            if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
                return (
                    f"the application has {needed} {own[needed].version}, and the agent needs {requirement.specifier}"
                )
    return None


def find_late_patcher(own: dict[str, Package]) -> str | None:
    """Describes a package that patches `ssl` and threads, which works only before the agent has used them.

    Patched later, each HTTPS request of the application ends in a RecursionError.
    """
    if "gevent" in own and os.environ.get(GEVENT_VARIABLE) != "patch_all":
        return f"the application has gevent, which must patch Python before the agent: set {GEVENT_VARIABLE}=patch_all"
    if "eventlet" in own:
        return "the application has eventlet, which cannot patch Python after the agent has started"
    return None


def find_other_agent(own: dict[str, Package]) -> str | None:
    """Names the package by which the application traces itself, if there is one."""
    for name, module in OTHER_AGENTS.items():
        # A .pth file or the application's own sitecustomize may have started it.
        if module in sys.modules:
            return name
        # The application's code has not run yet, so this is the only sign that it is going to start one.
        if name in own:
            return f"{name} among its packages"
    return "an OpenTelemetry SDK" if "opentelemetry-sdk" in own else None


def find_objection(agent: str) -> tuple[str, str] | None:
    """Returns the code and the reason for which the application's packages rule the agent out, if they do."""
    own = installed_in(folder for folder in sys.path if folder != agent)
    other = find_other_agent(own)
    if other and os.environ.get("BINNACLE_ALLOW_OTHER_AGENT") != "true":
        return "OtherAgent", f"the application already has {other}"
    conflict = find_late_patcher(own) or find_conflict(own, agent)
    return ("DependencyConflict", conflict) if conflict else None


def forget(names: set[str], agent: str, is_loaded: bool) -> None:
    """Takes modules that were imported for the agent out of Python's cache, where they would hide the application's.

    The application may yet add folders to the path. The agent keeps its references, and so goes on with its own copies.
    """
    files = {name: getattr(sys.modules[name], "__dict__", {}).get("__file__") or "" for name in names}
    from_agent = {top_level(name) for name, file in files.items() if file.startswith(agent + os.sep)}
    if is_loaded:
        # Native code cannot be relied on to load twice.
        native = {top_level(name) for name, file in files.items() if file.endswith(tuple(EXTENSION_SUFFIXES))}
        from_agent -= native.union(STATEFUL)
    else:
        # Even the application's own copy of the API may be left half configured.
        from_agent.add("opentelemetry")

    folder = script_folder()
    for top in {top_level(name) for name in names}:
        # A folder without __init__.py has no origin, and hides nothing.
        spec = PathFinder.find_spec(top, [folder]) if folder and top in names else None
        hides_script = spec and spec.has_location and spec.origin != files[top] and top not in sys.builtin_module_names
        if top in from_agent or hides_script:
            for name in names:
                if top_level(name) == top:
                    del sys.modules[name]


def top_level(module: str) -> str:
    return module.partition(".")[0]
