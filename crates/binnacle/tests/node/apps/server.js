// It knows nothing of OpenTelemetry.
require("http").createServer((_, response) => response.end("hello")).listen(8080);
