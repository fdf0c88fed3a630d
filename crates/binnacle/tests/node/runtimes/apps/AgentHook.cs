using System;
using System.IO;
using System.Net.Sockets;

/// <summary>Stands for the agent's startup hook. It sends one span, to where the injected variables say.</summary>
internal class StartupHook
{
    public static void Initialize()
    {
        var service = Environment.GetEnvironmentVariable("OTEL_SERVICE_NAME");
        var endpoint = new Uri(Environment.GetEnvironmentVariable("OTEL_EXPORTER_OTLP_ENDPOINT"));
        var body = $$"""
            {"resourceSpans": [{
              "resource": {"attributes": [{"key": "service.name", "value": {"stringValue": "{{service}}"} }]},
              "scopeSpans": [{"spans": [{"traceId": "{{Guid.NewGuid():N}}", "spanId": "0000000000000001", "name": "start"}]}]
            }]}
            """;
        // HttpClient would load OpenSSL, which the image lacks.
        using var client = new TcpClient(endpoint.Host, endpoint.Port);
        using var request = new StreamWriter(client.GetStream()) { AutoFlush = true };
        request.Write($"POST /v1/traces HTTP/1.0\r\nContent-Type: application/json\r\nContent-Length: {body.Length}\r\n\r\n{body}");
        client.GetStream().ReadByte();
    }
}
