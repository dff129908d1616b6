# winnow's config file. docs/configuration.md lists every key.
upstream: https://api.openai.com/v1

listen: ":8484"
admin_listen: ":8485"
admin_token: ${ADMIN_TOKEN}
metrics_token: ${METRICS_TOKEN}
tls_cert: /etc/winnow-tls/tls.crt
tls_key: /etc/winnow-tls/tls.key
store: redis://:${REDIS_PASSWORD}@winnow-redis:6379
max_in_flight: 256MiB
