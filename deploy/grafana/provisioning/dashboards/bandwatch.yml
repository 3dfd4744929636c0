apiVersion: 1
providers:
  - name: bandwatch
    type: file
    options:
      path: /etc/grafana/dashboards
