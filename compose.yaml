# docker compose up                      the embedded engine and Jaeger
# docker compose --env-file gpu.env up   Surya on vLLM too (the `gpu` profile)
name: ocrmill

services:
  ocrmill:
    build:
      context: .
      args:
        EXTRA: ${OCRMILL_EXTRA:-}
    init: true
    ports: ["127.0.0.1:8000:8000"]
    environment:
      OCRMILL_ALLOW_UNAUTHENTICATED: "true" # the port is published on loopback only
      OCRMILL_API_KEY: ${OCRMILL_API_KEY:-}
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

  vllm:
    profiles: [gpu]
    image: vllm/vllm-openai:v0.32.0 # the one pin of vLLM: scripts/install-vllm reads it too
    command:
      - ${OCRMILL_MODEL:-datalab-to/surya-ocr-2}
      - --scheduling-policy=priority
      - --otlp-traces-endpoint=http://jaeger:4318/v1/traces
      # Surya's own flags for a 24 GB card.
      - --max-model-len=18000
      - --max-num-seqs=32
      - --max-num-batched-tokens=8192
      - --gpu-memory-utilization=0.85
      - --enable-prefix-caching
      - '--mm-processor-kwargs={"min_pixels": 3136, "max_pixels": 6291456}'
      - '--speculative-config={"method": "mtp", "num_speculative_tokens": 2}'
    environment:
      OTEL_SERVICE_NAME: vllm
      OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: http/protobuf
      VLLM_NO_USAGE_STATS: "1"
      HF_HUB_DISABLE_TELEMETRY: "1"
      HF_TOKEN: ${HF_TOKEN:-}
    ipc: host
    volumes: ["models:/root/.cache/huggingface"]
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]
    restart: unless-stopped

volumes:
  data:
  models:
