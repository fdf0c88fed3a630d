"""Prints Python's version, and waits."""

import os
import platform
import time

# uWSGI sends what `print` writes to its log.
os.write(1, platform.python_version().encode() + b"\n")
time.sleep(120)
