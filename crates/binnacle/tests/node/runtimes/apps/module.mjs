// An ES module that answers with a setting of its own. It knows nothing of OpenTelemetry.
import { createServer } from "node:http";

createServer((_, response) => response.end(process.title)).listen(8080);
