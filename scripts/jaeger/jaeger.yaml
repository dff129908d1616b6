# A throwaway Jaeger on the ports that ./run picks.
receivers:
  otlp:
    protocols:
      http:
        endpoint: 127.0.0.1:${env:HTTP_PORT}
      grpc:
        endpoint: 127.0.0.1:${env:GRPC_PORT}

exporters:
  jaeger_storage_exporter:
    trace_storage: scratch

extensions:
  jaeger_storage:
    backends:
      scratch:
        memory:
          max_traces: 2000
  jaeger_query:
    storage:
      traces: scratch
    http:
      endpoint: 127.0.0.1:${env:QUERY_PORT}
    grpc:
      endpoint: 127.0.0.1:${env:QUERY_GRPC_PORT}

service:
  extensions: [jaeger_storage, jaeger_query]
  pipelines:
    traces:
      receivers: [otlp]
      exporters: [jaeger_storage_exporter]
  telemetry:
    metrics:
      level: none
    logs:
      level: error
