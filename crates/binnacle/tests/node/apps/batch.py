"""Fetches one URL and ends. It knows nothing of OpenTelemetry."""

import sys
import urllib.request

print(urllib.request.urlopen(sys.argv[1], timeout=30).read())
