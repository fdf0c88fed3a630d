"""A service to which one thing goes wrong. Its argument says which, and SIGUSR1 starts and ends it."""

import signal
import sys
import threading
import time

trouble = sys.argv[1]
is_troubled = threading.Event()
ledger = threading.Lock()


def toggle(*_):
    if is_troubled.is_set():
        is_troubled.clear()
    else:
        is_troubled.set()


def sell(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass


def compute_tax(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass


def post_to_ledger():
    with ledger:
        time.sleep(0.02 if is_troubled.is_set() else 0)


def serve():
    while True:
        if trouble == "convoy":
            post_to_ledger()
        else:
            sell(0.1 if is_troubled.is_set() else 0.002)
        if trouble == "release":
            compute_tax(0.02)
        time.sleep(0.05 if trouble == "convoy" else 0.02)


def train_model():
    while True:
        pass


signal.signal(signal.SIGUSR1, toggle)
if trouble == "hog":
    train_model()
for _ in range(8 if trouble == "convoy" else 1):
    threading.Thread(target=serve).start()
print("ready", flush=True)
while True:
    signal.pause()
