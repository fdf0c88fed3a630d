"""Alternates between two functions every millisecond, on a second thread. One of them is called through C."""

import threading
import time


def burn():
    end = time.perf_counter() + 0.001
    while time.perf_counter() < end:
        pass


def direct():
    burn()


def schlüssel(_):
    burn()
    return 0


def through_c():
    sorted([1], key=schlüssel)


class Worker(threading.Thread):
    def run(self):
        while time.process_time() < 2:
            direct()
            through_c()


Worker().start()
