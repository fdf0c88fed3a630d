"""Alternates between two functions every millisecond, on a second thread. One of them is called through C."""

import random
import threading
import time


def burn():
    # A fixed length could fall in step with the sampling.
    end = time.perf_counter() + random.uniform(0.0005, 0.0015)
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
        while time.process_time() < 60:
            direct()
            through_c()


Worker().start()
