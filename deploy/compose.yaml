# winnow with Redis and Jaeger, reachable from this machine only.
#
#   export WINNOW_UPSTREAM=https://api.openai.com/v1 WINNOW_ADMIN_TOKEN=$(openssl rand -hex 16)
#   docker compose -f deploy/compose.yaml up --build
name: winnow

services:
  winnow:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    environment:
      WINNOW_UPSTREAM: ${WINNOW_UPSTREAM:?set it to the base URL that the agent used before}
      WINNOW_ADMIN_TOKEN: ${WINNOW_ADMIN_TOKEN:?set it to a password for the dashboard}
      WINNOW_ADMIN_LISTEN: ":8485"
      WINNOW_BUDGET: ${WINNOW_BUDGET:-}
      WINNOW_POLICY: ${WINNOW_POLICY:-}
      WINNOW_OBSERVE: ${WINNOW_OBSERVE:-}
      WINNOW_STORE: redis://redis:6379
      OTEL_EXPORTER_OTLP_ENDPOINT: http://jaeger:4318
    ports:
      - 127.0.0.1:8484:8484 # agents
      - 127.0.0.1:8485:8485 # dashboard and metrics
    depends_on:
      redis:
        condition: service_healthy
      jaeger:
        condition: service_started
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    stop_grace_period: 10m20s # shutdown_timeout, and the last writes

  redis:
    image: redis:7.4-alpine
    command: [redis-server, --appendonly, "yes", --maxmemory, 1gb, --maxmemory-policy, volatile-lru]
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      retries: 30
    restart: unless-stopped

  jaeger:
    image: jaegertracing/jaeger:2.12.0 # keeps traces in memory
    ports:
      - 127.0.0.1:16686:16686
    restart: unless-stopped

volumes:
  redis:
