"""Loads the Python agent, or stands down and says why. The library puts this file's folder first in PYTHONPATH.

Every Python from 2.7 on must be able to run it as far as the check of its version, and nothing that it raises may reach
the application.
"""

import os
import sys

FOLDER = os.path.dirname(os.path.abspath(__file__))
ADDED_PREFIX = "BINNACLE_ADDED_"
# The agent's own start-up file is in this package.
ENTRY_PACKAGE = "opentelemetry.instrumentation.auto_instrumentation"


class StandDown(Exception):
    """Why the agent is not loaded: a code, and a reason that has no value of a variable in it."""


def undo(name):
    """Takes out what the library added to a variable. common/environment.h describes the record."""
    record = os.environ.pop(ADDED_PREFIX + name, "")
    if record and name in os.environ:
        os.environ[name] = "".join(os.environ[name].rsplit(record[1:], 1)) if record[1:] else os.environ[name]
        if not os.environ[name] and record[0] == "u":
            del os.environ[name]


def changed_at(path, fallback):
    return os.lstat(path).st_mtime if os.path.lexists(path) else fallback


def say(code, outcome):
    """Writes a verdict once for each start of the container, as library/log.h describes."""
    container = os.environ["BINNACLE_CONTAINER"]
    marker = os.path.join(os.path.dirname(FOLDER), container + ".python." + code)
    if changed_at(marker, -1) >= changed_at("/dev/fd", 0):
        return
    try:
        log = os.open(os.environ["BINNACLE_LOG"], os.O_WRONLY | os.O_NONBLOCK)
    except (KeyError, OSError):
        log = os.dup(2)
    try:
        os.write(log, ("binnacle: python in container " + container + ": " + outcome + "\n").encode())
    finally:
        os.close(log)
    if os.path.lexists(marker):
        os.unlink(marker)
    os.close(os.open(marker, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644))


def check_version(agent):
    with open(os.path.join(os.path.dirname(agent), ".binnacle-needs")) as file:
        floor = file.read().lstrip(">=")
    if tuple(sys.version_info[:3]) < tuple(int(part) for part in floor.split(".")):
        version = ".".join(str(part) for part in sys.version_info[:2])
        raise StandDown("RuntimeTooOld", "Python " + version + " is older than " + floor + ", which the agent needs")


def import_helpers():
    """Returns our other modules, which an old Python could not even parse."""
    sys.path.insert(0, FOLDER)
    try:
        import binnacle_django
        import binnacle_logging
        import binnacle_packages
    finally:
        sys.path.remove(FOLDER)
    return binnacle_django, binnacle_logging, binnacle_packages


def run_agent():
    """Runs the agent's own start-up file, and raises the error that it would only log."""
    import importlib
    import logging

    errors = []

    def catch_failure(record):
        is_failure = record.funcName in ("initialize", "_initialize") and record.exc_info and "initialize" in record.msg
        if is_failure:
            errors.append(record.exc_info[1])
        return True

    logger = logging.getLogger(ENTRY_PACKAGE)
    logger.addFilter(catch_failure)
    try:
        importlib.import_module(ENTRY_PACKAGE + ".sitecustomize")
    finally:
        logger.removeFilter(catch_failure)
    if errors:
        raise errors[0]


def load_agent(agent):
    """Loads the agent after the application's packages, or raises an exception and leaves as little as it can."""
    check_version(agent)

    earlier_modules = set(sys.modules)
    earlier_variables = dict(os.environ)
    django, logs, packages = import_helpers()
    script_folder = packages.script_folder()
    # Python adds the script's folder only later. Packages that were installed there are the application's too.
    borrowed = [script_folder] if packages.installed_in([script_folder]) else []
    sys.path[:] = borrowed + sys.path + [agent]
    # A Python that the agent starts while it loads must not load the agent in turn.
    hidden = {name: os.environ.pop(name) for name in ("BINNACLE_AGENTS", "BINNACLE_PYTHON_AGENT") if name in os.environ}
    is_loaded = False
    try:
        objection = packages.find_objection(agent)
        if objection:
            raise StandDown(*objection)
        with django.settings_postponed(), logs.handlers_hidden():
            run_agent()
        is_loaded = True
    finally:
        for folder in borrowed + ([] if is_loaded else [agent]):
            sys.path.remove(folder)
        packages.forget(set(sys.modules) - earlier_modules, agent, is_loaded)
        os.environ.update(hidden)
        if not is_loaded:
            for name in set(os.environ) - set(earlier_variables):
                del os.environ[name]
            os.environ.update(earlier_variables)


def decide(agent):
    code, reason = "loaded", None
    try:
        load_agent(agent)
    except StandDown as objection:
        code, reason = objection.args
    except (Exception, SystemExit) as error:  # noqa: BLE001
        # An error's message may quote a setting, so only its kind is told.
        code, reason = "AgentError", "the agent failed to load, with " + type(error).__name__[:40]
    try:
        say(code, "stood down (" + code + "): " + reason if reason else code)
    finally:
        # The library gives each child process its own additions, so the application gets its path back in any case.
        added = [name[len(ADDED_PREFIX) :] for name in os.environ if name.startswith(ADDED_PREFIX)]
        for name in added if reason else ["PYTHONPATH"]:
            undo(name)


def run_own_sitecustomize():
    """Imports the module that this one hides, if the application or its distribution has one."""
    # Python 2 would clear this module's names if nothing referred to it.
    this_module = sys.modules["binnacle_sitecustomize"] = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if "sitecustomize" not in str(error):
            raise
    finally:
        sys.modules.setdefault("sitecustomize", this_module)


def start():
    sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != FOLDER]
    try:
        # It goes first, since it may add to the path, or load another agent. Python reports its errors as usual.
        run_own_sitecustomize()
    finally:
        try:
            if "BINNACLE_PYTHON_AGENT" in os.environ:
                decide(os.environ["BINNACLE_PYTHON_AGENT"])
        except Exception:  # noqa: BLE001, S110
            # The verdict could not be written, so there is nowhere to tell of this either.
            pass


start()
