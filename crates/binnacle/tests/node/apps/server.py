"""It knows nothing of OpenTelemetry."""

from flask import Flask

app = Flask(__name__)
app.add_url_rule("/", "hello", lambda: "hello")
app.run(host="0.0.0.0", port=8080)
