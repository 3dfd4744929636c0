# A center, Prometheus and Grafana: docker compose -f deploy/compose.yaml up -d --build
# The page and Grafana listen on this machine only. BANDWATCH_BIND=0.0.0.0 opens them to the network.
name: bandwatch

x-confined: &confined
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local

x-built-here: &built-here
  build:
    context: ..
    dockerfile: deploy/Dockerfile

services:
  center:
    <<: [*confined, *built-here]
    init: true
    read_only: true
    tmpfs: [/tmp]
    stop_grace_period: 30s
    ulimits:
      nofile: 65536
    ports:
      - "5580:5580"
      - "5581:5581"
      - "${BANDWATCH_BIND:-127.0.0.1}:8580:8580"
    volumes:
      - center:/data

  secrets:
    <<: [*confined, *built-here]
    restart: "no"
    user: root
    cap_add: [DAC_READ_SEARCH]
    network_mode: none
    command: [share-secrets.sh, /data, /for-prometheus, /for-grafana]
    healthcheck:
      disable: true
    volumes:
      - center:/data:ro
      - prometheus-secrets:/for-prometheus
      - grafana-secrets:/for-grafana
    depends_on:
      center:
        condition: service_healthy

  # It has no password, so it has no published port.
  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=90d
      - --storage.tsdb.retention.size=5GB
    volumes:
      - ./prometheus/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./prometheus/bandwatch.rules.yml:/etc/prometheus/bandwatch.rules.yml:ro
      - prometheus-secrets:/etc/prometheus/secrets:ro
      - prometheus:/prometheus
    depends_on:
      secrets:
        condition: service_completed_successfully

  grafana:
    <<: *confined
    image: grafana/grafana:12.2.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /secrets/password
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/bandwatch.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    ports:
      - "${BANDWATCH_BIND:-127.0.0.1}:3000:3000"
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/bandwatch.json:/etc/grafana/dashboards/bandwatch.json:ro
      - grafana-secrets:/secrets:ro
      - grafana:/var/lib/grafana
    depends_on:
      secrets:
        condition: service_completed_successfully

volumes:
  center:
  prometheus:
  prometheus-secrets:
  grafana:
  grafana-secrets:
