# The four secrets have no defaults. docs/deployment.md shows how to put them in deploy/.env.
name: calibrant

x-connections: &connections
  CALIBRANT_DATABASE_URL: postgresql://calibrant:${POSTGRES_PASSWORD:?}@postgres/calibrant
  CALIBRANT_AMQP_URL: amqp://calibrant:${RABBITMQ_PASSWORD:?}@rabbitmq/
  CALIBRANT_PROMETHEUS_URL: http://prometheus:9090

# Only the services that call models get their keys. One that is unset here is unset there.
x-calling: &calling
  <<: *connections
  OPENAI_API_KEY:
  ANTHROPIC_API_KEY:
  GEMINI_API_KEY:

x-service: &service
  image: calibrant
  pull_policy: never
  environment: *connections
  volumes: ["./config:/etc/calibrant:ro"]
  depends_on:
    postgres: {condition: service_healthy}
    rabbitmq: {condition: service_healthy}
  restart: unless-stopped
  # Longer than any target's timeout_s, so that a call that is paid for gets stored.
  stop_grace_period: 3m
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - import urllib.request; urllib.request.urlopen("http://127.0.0.1:8700/readyz")
    interval: 10s
    timeout: 5s
    start_period: 30s

services:
  api:
    <<: *service
    build: {context: .., dockerfile: deploy/Dockerfile}
    command: serve api --host 0.0.0.0 --port 8700
    ports: ["127.0.0.1:8700:8700"]
    environment:
      <<: *connections
      CALIBRANT_CONFIG: /etc/calibrant/operator.yaml
      CALIBRANT_ADMIN_TOKEN: ${CALIBRANT_ADMIN_TOKEN:?}

  runner:
    <<: *service
    command: serve runner --host 0.0.0.0 --port 8700
    environment: *calling
    deploy: {replicas: 2}

  grader:
    <<: *service
    command: serve grader --host 0.0.0.0 --port 8700
    environment: *calling

  judge:
    <<: *service
    command: serve judge --host 0.0.0.0 --port 8700
    environment: *calling

  aggregator:
    <<: *service
    command: serve aggregator --host 0.0.0.0 --port 8700

  gate:
    <<: *service
    command: serve gate --host 0.0.0.0 --port 8700

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: calibrant
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, because the server that creates the database answers on the socket too.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=calibrant]
      interval: 5s
      retries: 24

  rabbitmq:
    image: rabbitmq:4.2
    hostname: rabbitmq # Its data is filed under this name.
    restart: unless-stopped
    environment:
      RABBITMQ_DEFAULT_USER: calibrant
      RABBITMQ_DEFAULT_PASS: ${RABBITMQ_PASSWORD:?}
    ports: ["127.0.0.1:5672:5672"]
    volumes: ["rabbitmq:/var/lib/rabbitmq"]
    healthcheck:
      # Not rabbitmq-diagnostics: run as root, it can create a cookie that the broker cannot read.
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/5672"]
      interval: 10s
      retries: 12

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?}
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana

volumes:
  postgres:
  rabbitmq:
  prometheus:
  grafana:
