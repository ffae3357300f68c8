# Alerts that look back a day. At the 15 s of rules_test.yml, they would take minutes.
rule_files: [rules/alerts.yml]
evaluation_interval: 30m

tests:
  - name: a monitor is silent after a day with no span on any replica, and a new one is not
    interval: 5m
    input_series:
      - {series: 'calibrant_monitor_refused{monitor="stopped", team="t"}', values: 0x300}
      - {series: 'calibrant_trace_spans_total{monitor="stopped"}', values: 0+9x5 45x295}
      - {series: 'calibrant_monitor_refused{monitor="never"}', values: 0x300}
      - {series: 'calibrant_trace_spans_total{monitor="never"}', values: 0x300}
      - {series: 'calibrant_monitor_refused{monitor="quiet"}', values: 0x300}
      - {series: 'calibrant_trace_spans_total{monitor="quiet", instance="a"}', values: 0x300}
      - {series: 'calibrant_trace_spans_total{monitor="quiet", instance="b"}', values: 0x99 3x200}
      - {series: 'calibrant_monitor_refused{monitor="new"}', values: _x100 0x200}
      - {series: 'calibrant_trace_spans_total{monitor="new"}', values: _x100 0x200}
    alert_rule_test:
      - eval_time: 25h
        alertname: CalibrantMonitorSilent
        exp_alerts:
          - exp_labels: {severity: warning, monitor: stopped, team: t}
            exp_annotations: {summary: "stopped gets no traces, so a drop would go unseen."}
          - exp_labels: {severity: warning, monitor: never}
            exp_annotations: {summary: "never gets no traces, so a drop would go unseen."}
