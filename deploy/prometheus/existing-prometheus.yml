# Merge this into your prometheus.yml, and put bandwatch.rules.yml beside it.
rule_files:
  - bandwatch.rules.yml

# One job for each center, as each has its own token. The rules find them by names that begin with "bandwatch".
scrape_configs:
  # A center on the same machine needs no token.
  - job_name: bandwatch
    scrape_interval: 15s
    static_configs:
      - targets: ["127.0.0.1:8580"]

  # A center elsewhere. Copy the file `token` from its data folder.
  - job_name: bandwatch-north
    scrape_interval: 15s
    authorization:
      credentials_file: bandwatch-north.token
    static_configs:
      - targets: ["north.example.org:8580"]
