# promtool test rules deploy/prometheus/rules_test.yml
rule_files: [rules/recording.yml, rules/alerts.yml]
evaluation_interval: 15s
group_eval_order: [calibrant-from-zero, calibrant-operations, calibrant-calls, calibrant-judge]

tests:
  - name: a service is down when it has no replica left, or none that answers
    interval: 1m
    input_series:
      - {series: 'up{job="calibrant", service="api"}', values: 1x10}
      - {series: 'up{job="calibrant", service="runner", instance="a"}', values: 1x10}
      - {series: 'up{job="calibrant", service="runner", instance="b"}', values: 0x10}
      - {series: 'up{job="calibrant", service="grader"}', values: 0x10}
      - {series: 'up{job="calibrant", service="judge"}', values: 1 stale}
      - {series: 'up{job="calibrant", service="aggregator"}', values: 1x10}
      - {series: 'up{job="calibrant", service="gate"}', values: 0 0 1x8}
    alert_rule_test:
      - {eval_time: 2m, alertname: CalibrantServiceDown}
      - eval_time: 5m
        alertname: CalibrantServiceDown
        exp_alerts:
          - exp_labels: {severity: critical, service: grader}
            exp_annotations: {summary: No replica of grader answers.}
          - exp_labels: {severity: critical, service: judge, job: calibrant}
            exp_annotations: {summary: No replica of judge answers.}

  - name: the queues were last measured in the fifth minute
    interval: 1m
    input_series:
      - series: calibrant_queues_measured_timestamp_seconds{service="aggregator"}
        values: 0+60x5 300x10
    alert_rule_test:
      - {eval_time: 7m, alertname: CalibrantStoreOrBrokerUnreachable}
      - eval_time: 9m
        alertname: CalibrantStoreOrBrokerUnreachable
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: No aggregator can reach both PostgreSQL and RabbitMQ.}

  - name: a backlog is a stall only once rows stop being stored, and idleness is none
    interval: 1m
    input_series:
      - {series: 'calibrant_backlog_rows{stage="answer"}', values: 500x39 0x20}
      - {series: 'calibrant_rows_total{status="ok"}', values: 1+1x20 21x39}
    alert_rule_test:
      - {eval_time: 20m, alertname: CalibrantRunsStalled}
      - eval_time: 38m
        alertname: CalibrantRunsStalled
        exp_alerts: &stalled
          - exp_labels: {severity: critical}
            exp_annotations: {summary: 500 rows are waiting and none is being finished.}
      - {eval_time: 59m, alertname: CalibrantRunsStalled}

  - name: a run can stall before any row was ever stored
    interval: 1m
    input_series:
      - {series: 'calibrant_backlog_rows{stage="answer"}', values: 500x15}
    alert_rule_test:
      - {eval_time: 11m, alertname: CalibrantRunsStalled, exp_alerts: *stalled}

  - name: two aggregators report the same queues, which are not added up
    interval: 1m
    input_series:
      - {series: 'calibrant_queue_messages{queue="grader", instance="a"}', values: 150x20}
      - {series: 'calibrant_queue_messages{queue="grader", instance="b"}', values: 150x20}
      - {series: 'calibrant_queue_messages{queue="gate", instance="a"}', values: 60x20}
      - {series: 'calibrant_queue_messages{queue="gate", instance="b"}', values: 60x20}
      - {series: 'calibrant_dead_letters{instance="a"}', values: 0x9 2x10}
      - {series: 'calibrant_dead_letters{instance="b"}', values: 0x9 2x10}
    alert_rule_test:
      - {eval_time: 9m, alertname: CalibrantQueueBackedUp}
      - {eval_time: 9m, alertname: CalibrantDeadLetters}
      - eval_time: 16m
        alertname: CalibrantQueueBackedUp
        exp_alerts:
          - exp_labels: {severity: warning, queue: grader}
            exp_annotations: {summary: 150 messages wait in grader.}
      - eval_time: 16m
        alertname: CalibrantDeadLetters
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: 2 messages are parked in the dead-letter queue.}

  - name: one fault is not a pattern
    interval: 1m
    input_series:
      - {series: 'calibrant_faults_total{service="grader"}', values: 0+1x10}
      - {series: 'calibrant_faults_total{service="gate"}', values: 0x4 1x5}
    alert_rule_test:
      - eval_time: 10m
        alertname: CalibrantFaults
        exp_alerts:
          - exp_labels: {severity: warning, service: grader}
            exp_annotations: {summary: grader is logging unexpected errors.}

  - name: failing calls count by their share, once there are enough of them
    interval: 1m
    input_series:
      - {series: 'calibrant_calls_total{target="sick", role="target", status="ok"}', values: 0+30x20}
      - {series: 'calibrant_calls_total{target="sick", role="target", status="timeout"}', values: 0+10x20}
      - {series: 'calibrant_calls_total{target="busy", role="target", status="ok"}', values: 0+990x20}
      - {series: 'calibrant_calls_total{target="busy", role="target", status="error"}', values: 0+10x20}
      - {series: 'calibrant_calls_total{target="rare", role="target", status="error"}', values: 0+1x20}
    alert_rule_test:
      - eval_time: 20m
        alertname: CalibrantCallsFailing
        exp_alerts:
          - exp_labels: {severity: warning, target: sick, role: target}
            exp_annotations: {summary: 25% of calls to sick fail.}

  - name: what was spent before the first scrape counts, and a failed scrape adds nothing
    interval: 1m
    input_series:
      - {series: 'calibrant_cost_usd_total{target="a"}', values: _x5 30x10 stale _ 30x60}
      - {series: 'calibrant_cost_usd_total{target="b"}', values: _x30 25x50}
    alert_rule_test:
      - {eval_time: 29m, alertname: CalibrantSpendHigh}
      - eval_time: 35m
        alertname: CalibrantSpendHigh
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: Calls cost 55 USD in the last hour.}
      - {eval_time: 70m, alertname: CalibrantSpendHigh}

  - name: only a dimension's current state raises its alert
    interval: 1m
    input_series:
      - {series: 'calibrant_judge_calibration{suite="s", dimension="tone", state="stale"}', values: 1x35}
      - {series: 'calibrant_judge_calibration{suite="s", dimension="tone", state="failed"}', values: 0x35}
      - {series: 'calibrant_judge_calibration{suite="s", dimension="facts", state="stale"}', values: 0x35}
      - {series: 'calibrant_judge_calibration{suite="s", dimension="facts", state="failed"}', values: 1x35}
    alert_rule_test:
      - {eval_time: 20m, alertname: CalibrantJudgeStale}
      - eval_time: 31m
        alertname: CalibrantJudgeStale
        exp_alerts:
          - exp_labels: {severity: warning, suite: s, dimension: tone}
            exp_annotations: {summary: "s: the calibration of tone is stale."}
      - eval_time: 31m
        alertname: CalibrantJudgeDisagrees
        exp_alerts:
          - exp_labels: {severity: info, suite: s, dimension: facts}
            exp_annotations: {summary: "s: the judge is not shown to agree on facts."}
