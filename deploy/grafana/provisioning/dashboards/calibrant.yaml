apiVersion: 1
providers:
  - name: calibrant
    folder: Calibrant
    type: file
    options: {path: /etc/grafana/dashboards}
