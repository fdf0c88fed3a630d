"""Runs in an injected container. Prints, as JSON, how long programs take there without the library and with it."""

import json
import os
import statistics
import time

ROUNDS = 5
STARTS_IN_ROUND = 100
LIBRARY = "/binnacle-preload/libbinnacle.so"
# Both are `true`. The library takes the second for Python and does all its work, but no agent loads to hide that.
PROGRAMS = {"A program that is no runtime": ["/true/true"], "A runtime, until its agent loads": ["/true/python3"]}


def milliseconds(arguments, variables):
    started = time.perf_counter()
    _, status = os.waitpid(os.posix_spawn(arguments[0], arguments, variables), 0)
    assert status == 0, arguments
    return (time.perf_counter() - started) * 1000


def medians(arguments, environments):
    times = [[milliseconds(arguments, each) for each in environments] for _ in range(STARTS_IN_ROUND)]
    return [statistics.median(column) for column in zip(*times)]


assert os.path.exists(LIBRARY)
alone = dict(os.environ)
injected = {**alone, "LD_PRELOAD": LIBRARY}

rows = [[name, [medians(arguments, [alone, injected]) for _ in range(ROUNDS)]] for name, arguments in PROGRAMS.items()]
print(json.dumps(rows))
