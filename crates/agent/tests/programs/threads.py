"""Works on the oldest of a thousand threads, or with the argument `gevent` in greenlets that take turns."""

import random
import sys
import threading
import time


def burn():
    for _ in range(random.randrange(10_000, 30_000)):
        pass


def three_quarters():
    for _ in range(3):
        burn()


def one_quarter():
    burn()


def take_turns(work):
    while True:
        work()
        gevent.sleep(0)


if sys.argv[1:] == ["gevent"]:
    import gevent

    gevent.joinall([gevent.spawn(take_turns, work) for work in (three_quarters, one_quarter)])
else:
    for _ in range(1000):
        threading.Thread(target=time.sleep, args=[600], daemon=True).start()
    while True:
        three_quarters()
        one_quarter()
