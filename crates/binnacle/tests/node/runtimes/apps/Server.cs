// Answers with what its own startup hook left, and with the profiler's folder. It knows nothing of OpenTelemetry.
using System;
using System.IO;
using System.Net;
using System.Text;

var profiler = Path.GetFileName(Path.GetDirectoryName(Environment.GetEnvironmentVariable("CORECLR_PROFILER_PATH")));
var answer = Encoding.UTF8.GetBytes($"{AppContext.GetData("greeting")}, profiler {profiler}");
var listener = new HttpListener { Prefixes = { "http://*:8080/" } };
listener.Start();
while (true)
{
    listener.GetContext().Response.Close(answer, willBlock: false);
}
