# One machine: Kafka, Redis, workers, the console, a replay of the sample, Prometheus and Grafana.
#   make .env && docker compose up --build
name: moodstream

x-server: &server
  restart: unless-stopped
  security_opt: [no-new-privileges:true]
  logging:
    driver: local

x-moodstream: &moodstream
  <<: *server
  build: .
  init: true
  cap_drop: [ALL]

x-kafka-login: &kafka-login
  MOODSTREAM_KAFKA: kafka:29092
  MOODSTREAM_KAFKA_SASL_MECHANISM: PLAIN
  MOODSTREAM_KAFKA_USERNAME: moodstream
  MOODSTREAM_KAFKA_PASSWORD: ${KAFKA_PASSWORD:?run `make .env` to generate the passwords}

services:
  kafka:
    <<: *server
    image: apache/kafka:4.4.0
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:29092,HOST://:9092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:29092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:SASL_PLAINTEXT,HOST:SASL_PLAINTEXT,CONTROLLER:SASL_PLAINTEXT
      KAFKA_SASL_ENABLED_MECHANISMS: PLAIN
      KAFKA_SASL_MECHANISM_INTER_BROKER_PROTOCOL: PLAIN
      KAFKA_SASL_MECHANISM_CONTROLLER_PROTOCOL: PLAIN
      # Every listener has the login, since any account on a Linux host can reach a container's own address.
      KAFKA_LISTENER_NAME_INSIDE_PLAIN_SASL_JAAS_CONFIG: &jaas >-
        org.apache.kafka.common.security.plain.PlainLoginModule required
        username="moodstream" password="${KAFKA_PASSWORD}" user_moodstream="${KAFKA_PASSWORD}";
      KAFKA_LISTENER_NAME_HOST_PLAIN_SASL_JAAS_CONFIG: *jaas
      KAFKA_LISTENER_NAME_CONTROLLER_PLAIN_SASL_JAAS_CONFIG: *jaas
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    configs:
      - source: kafka-client
        target: /etc/kafka-client.properties
    healthcheck:
      test:
        - CMD
        - /opt/kafka/bin/kafka-broker-api-versions.sh
        - --bootstrap-server=kafka:29092
        - --command-config=/etc/kafka-client.properties
      interval: 15s
      timeout: 30s
      start_period: 60s

  redis:
    <<: *server
    image: redis:8.8.0
    command: [redis-server, /etc/redis.conf]
    configs:
      - source: redis
        target: /etc/redis.conf
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run `make .env` to generate the passwords}
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s
      start_period: 60s

  worker:
    <<: *moodstream
    command: [worker]
    environment:
      <<: *kafka-login
      MOODSTREAM_REDIS: redis://:${REDIS_PASSWORD}@redis:6379/0
      # No port is published, so that replicas do not collide. Only this network reaches it.
      MOODSTREAM_METRICS_HOST: 0.0.0.0
      MOODSTREAM_METRICS_PORT: "9464"
    volumes: ["models:/data"]
    depends_on:
      kafka: {condition: service_healthy}
      redis: {condition: service_healthy}
    stop_grace_period: 30s
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9464/readyz', timeout=5)"]
      interval: 10s
      start_period: 120s

  console:
    <<: *moodstream
    # It listens on the container's addresses, and only loopback is published.
    command: [console, --host, 0.0.0.0, --port, "8470", --metrics-host, 0.0.0.0, --metrics-port, "8471"]
    environment:
      <<: *kafka-login
      MOODSTREAM_REDIS: redis://:${REDIS_PASSWORD}@redis:6379/0
      MOODSTREAM_CONSOLE_URL: ${CONSOLE_URL:-}
      MOODSTREAM_INTAKE_TOKEN: ${INTAKE_TOKEN:-}
    ports: ["127.0.0.1:8470:8470"]
    volumes: ["console:/data"]
    depends_on:
      kafka: {condition: service_healthy}
      redis: {condition: service_healthy}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8470/healthz', timeout=5)"]
      interval: 10s
      start_period: 60s

  # Put NOTIFY=URL in .env, then: docker compose --profile paging up -d
  pager:
    <<: *moodstream
    profiles: [paging]
    # The rows that it would print name subjects, and Docker would keep them as a log.
    entrypoint: [sh, -c, 'exec moodstream alerts --urgent > /dev/null']
    environment:
      <<: *kafka-login
      MOODSTREAM_CONSOLE_URL: ${CONSOLE_URL:-}
      MOODSTREAM_NOTIFY: ${NOTIFY:-put NOTIFY in .env}
    depends_on:
      kafka: {condition: service_healthy}

  replay:
    <<: *moodstream
    # The sample's two months take about four minutes, so that the dashboard has something to draw.
    command: [replay, /src/moodstream/sample/data, --speed, "20000"]
    environment: *kafka-login
    depends_on:
      worker: {condition: service_healthy}
      prometheus: {condition: service_healthy}
    restart: "no"

  prometheus:
    <<: *server
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./deploy/prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]
      interval: 10s
      start_period: 30s

  grafana:
    <<: *server
    image: grafana/grafana:12.1.1
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run `make .env` to generate the passwords}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/moodstream.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    depends_on:
      prometheus: {condition: service_healthy}
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]
      interval: 10s
      start_period: 60s

configs:
  kafka-client:
    content: |
      security.protocol=SASL_PLAINTEXT
      sasl.mechanism=PLAIN
      sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required username="moodstream" password="${KAFKA_PASSWORD}";
  redis:
    content: |
      requirepass ${REDIS_PASSWORD}
      appendonly yes
      maxmemory-policy noeviction

volumes:
  console:
  grafana:
  kafka:
  models:
  prometheus:
  redis:
