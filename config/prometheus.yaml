# Merge this into prometheus.yml. Paths are relative to that file; docs/monitoring.md describes the three files.
rule_files:
  - podgc/alerts.yaml

scrape_configs:
  # Use one job per cluster, with a name that starts with podgc: the dashboard and the alerts rely on both.
  - job_name: podgc
    scrape_interval: 15s
    static_configs:
      - targets: [cp-1.example:10357, cp-2.example:10357, cp-3.example:10357]
    # On the agent's own host, use the target 127.0.0.1:10357 and omit the keys below.
    scheme: https
    tls_config:
      ca_file: podgc/tls.crt
      server_name: podgc
    authorization:
      credentials_file: podgc/token
