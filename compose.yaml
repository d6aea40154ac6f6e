# docker compose up                      the embedded engine and Jaeger
# docker compose --env-file gpu.env up   vLLM too (the `gpu` profile), with Surya unless OCRMILL_MODEL names another
# docker compose up balancer             two replicas behind nginx, with PostgreSQL and SeaweedFS (the `replicas` profile)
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

# The database and the bucket publish no port, so their password has a default.
x-bucket-access: &bucket-access
  AWS_ENDPOINT_URL: http://seaweedfs:8333
  AWS_ACCESS_KEY_ID: ocrmill
  AWS_SECRET_ACCESS_KEY: &password ${STORE_PASSWORD:-not-a-secret}
  AWS_DEFAULT_REGION: us-east-1
  AWS_EC2_METADATA_DISABLED: "true"

x-replica: &replica
  profiles: [replicas]
  build: &replica-build
    context: .
    args:
      EXTRA: postgres,s3,${OCRMILL_EXTRA:-}
  env_file: *settings
  init: true
  depends_on:
    postgres: { condition: service_healthy }
    make-bucket: { condition: service_completed_successfully }
    jaeger: { condition: service_started }
  environment:
    <<: *bucket-access
    OCRMILL_DATABASE_URL: postgresql://ocrmill:${STORE_PASSWORD:-not-a-secret}@postgres/ocrmill
    OCRMILL_FILES_URL: s3://ocrmill/files
    OCRMILL_ALLOW_UNAUTHENTICATED: "true" # the balancer's port is published on loopback only
    OCRMILL_VLLM_URL: ${OCRMILL_VLLM_URL:-}
    OCRMILL_JAEGER_URL: http://localhost:16686
    OTEL_EXPORTER_OTLP_ENDPOINT: http://jaeger:4318
  stop_grace_period: 35s
  restart: unless-stopped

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

  # Each gets a /data of its own from the image, and keeps nothing there that must last.
  replica-1: *replica
  replica-2: *replica

  balancer:
    profiles: [replicas]
    image: nginx:1.28-alpine
    # nginx looks the replicas up only as it starts, so it restarts with them.
    depends_on:
      replica-1: { condition: service_healthy, restart: true }
      replica-2: { condition: service_healthy, restart: true }
    ports: ["127.0.0.1:8080:8000"]
    volumes: ["./deploy/nginx.conf:/etc/nginx/conf.d/default.conf:ro"]
    restart: unless-stopped

  postgres:
    profiles: [replicas]
    image: postgres:18
    environment:
      POSTGRES_USER: ocrmill
      POSTGRES_PASSWORD: *password
    # This asks over TCP, since the server that first makes the database answers on the socket.
    healthcheck: { test: [CMD, pg_isready, --host=127.0.0.1, --username=ocrmill], interval: 2s, retries: 60 }
    volumes: ["database:/var/lib/postgresql"]
    restart: unless-stopped

  seaweedfs:
    profiles: [replicas]
    image: chrislusf/seaweedfs:4.18
    entrypoint: [weed] # the image's own would preallocate gigabytes
    command:
      - server
      - -s3
      - -dir=/data
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=256
      - -volume.max=0 # as many as the disk holds
      - -volume.preStopSeconds=0
      # Only the S3 port asks for a key, so the rest stays on loopback.
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
    environment: # it takes these as its one identity
      AWS_ACCESS_KEY_ID: ocrmill
      AWS_SECRET_ACCESS_KEY: *password
    healthcheck: { test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"], interval: 2s, retries: 60 }
    volumes: ["bucket:/data"]
    restart: unless-stopped

  make-bucket:
    profiles: [replicas]
    build: *replica-build
    depends_on:
      seaweedfs: { condition: service_healthy }
    entrypoint:
      - python
      - -c
      - |
        import botocore.session
        s3 = botocore.session.Session().create_client("s3")
        if "ocrmill" not in [bucket["Name"] for bucket in s3.list_buckets().get("Buckets", [])]:
            s3.create_bucket(Bucket="ocrmill")
    environment: *bucket-access
    healthcheck: { disable: true }

volumes:
  bucket:
  data:
  database:
  launch:
  models:
