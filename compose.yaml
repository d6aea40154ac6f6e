# docker compose up                      the embedded engine and Jaeger
# docker compose --env-file gpu.env up   vLLM too (the `gpu` profile), with Surya unless OCRMILL_MODEL names another
name: ocrmill

x-ocrmill: &ocrmill
  build:
    context: .
    args:
      EXTRA: ${OCRMILL_EXTRA:-}
  # --env-file stops Compose from reading .env, so that is named here. The second file lets the shell's values win.
  env_file: &settings
    - { path: .env, required: false }
    - compose.env

services:
  ocrmill:
    <<: *ocrmill
    init: true
    ports: ["127.0.0.1:8000:8000"]
    environment:
      OCRMILL_ALLOW_UNAUTHENTICATED: "true" # the port is published on loopback only
      OCRMILL_VLLM_URL: ${OCRMILL_VLLM_URL:-}
      OCRMILL_JAEGER_URL: http://localhost:16686
      OTEL_EXPORTER_OTLP_ENDPOINT: http://jaeger:4318
    volumes: ["data:/data"]
    stop_grace_period: 35s
    restart: unless-stopped

  jaeger:
    image: jaegertracing/jaeger:2.10.0
    ports: ["127.0.0.1:16686:16686"]
    restart: unless-stopped

  # This writes the command that suits the model and the card, so that vLLM starts as it does under ocrmill itself.
  vllm-command:
    <<: *ocrmill
    profiles: [gpu]
    entrypoint: [sh, -c, "ocrmill vllm-command --measure-at-start > /data/command"]
    healthcheck: { disable: true }
    volumes: ["launch:/data"]
    deploy: &gpu
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]

  vllm:
    profiles: [gpu]
    image: vllm/vllm-openai:v0.32.0 # the one pin of vLLM: scripts/install-vllm reads it too
    depends_on:
      vllm-command: { condition: service_completed_successfully }
    entrypoint: [sh, -c, 'eval "exec $$(cat /launch/command) --otlp-traces-endpoint=http://jaeger:4318/v1/traces"']
    env_file: *settings
    environment:
      OTEL_SERVICE_NAME: vllm
      OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: http/protobuf
    ipc: host
    volumes: ["models:/root/.cache/huggingface", "launch:/launch:ro"]
    deploy: *gpu
    restart: unless-stopped

volumes:
  data:
  launch:
  models:
