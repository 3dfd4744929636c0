# The Prometheus of compose.yaml. For one that you already run, see existing-prometheus.yml.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - bandwatch.rules.yml

scrape_configs:
  - job_name: bandwatch
    authorization:
      credentials_file: secrets/token
    static_configs:
      - targets: ["center:8580"]
