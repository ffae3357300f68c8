# For compose.yaml. Docker's DNS gives an address for each replica of a service.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - rules/*.yml

scrape_configs:
  - job_name: calibrant
    dns_sd_configs:
      - names: [api, runner, grader, judge, aggregator, gate]
        type: A
        port: 8700
        refresh_interval: 10s
    relabel_configs:
      - source_labels: [__meta_dns_name]
        target_label: service
