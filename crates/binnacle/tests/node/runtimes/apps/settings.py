"""Answers with what it got through PYTHONPATH and LD_PRELOAD. It knows nothing of OpenTelemetry."""

import ctypes

import requests
import urllib3
from flask import Flask

preloaded = hasattr(ctypes.CDLL(None), "own_library")
answer = f"requests {requests.__version__}, urllib3 {urllib3.__version__}, preloaded {preloaded}"

app = Flask(__name__)
app.add_url_rule("/", "settings", lambda: answer)
app.run(host="0.0.0.0", port=8080)
