# docs/runbook.md says what to do about each. They expect job="calibrant" and a `service` label.
groups:
  - name: calibrant-operations
    rules:
      - alert: CalibrantServiceDown
        expr: |
          max by (service) (up{job="calibrant"}) == 0
          or absent(up{job="calibrant", service="api"})
          or absent(up{job="calibrant", service="runner"})
          or absent(up{job="calibrant", service="grader"})
          or absent(up{job="calibrant", service="judge"})
          or absent(up{job="calibrant", service="aggregator"})
          or absent(up{job="calibrant", service="gate"})
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No replica of {{ $labels.service }} answers.

      - alert: CalibrantStoreOrBrokerUnreachable
        expr: time() - max(calibrant_queues_measured_timestamp_seconds{service="aggregator"}) > 60
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No aggregator can reach both PostgreSQL and RabbitMQ.

      - alert: CalibrantRunsStalled
        expr: |
          max(calibrant_backlog_rows) > 0
          unless sum(increase(from_zero:calibrant_rows_total[5m])) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} rows are waiting and none is being finished."

      - alert: CalibrantQueueBackedUp
        expr: max by (queue) (calibrant_queue_messages) > 100
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} messages wait in {{ $labels.queue }}."

      - alert: CalibrantDeadLetters
        expr: max(calibrant_dead_letters) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} messages are parked in the dead-letter queue."

      - alert: CalibrantFaults
        expr: sum by (service) (increase(calibrant_faults_total[10m])) > 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service }} is logging unexpected errors."

  - name: calibrant-calls
    rules:
      - alert: CalibrantCallsFailing
        expr: |
          sum by (target, role) (increase(from_zero:calibrant_calls_total{status=~"timeout|error"}[15m]))
          / (sum by (target, role) (increase(from_zero:calibrant_calls_total[15m])) > 20)
          > 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls to {{ $labels.target }} fail."

      - alert: CalibrantSpendHigh
        # USD an hour. Set it to your own budget.
        expr: sum(increase(from_zero:calibrant_cost_usd_total[1h])) > 50
        labels: {severity: warning}
        annotations:
          summary: Calls cost {{ $value | printf "%.0f" }} USD in the last hour.

  - name: calibrant-judge
    rules:
      - alert: CalibrantJudgeStale
        expr: max by (suite, dimension) (calibrant_judge_calibration{state="stale"}) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.suite }}: the calibration of {{ $labels.dimension }} is stale."

      - alert: CalibrantJudgeDisagrees
        # An advisory dimension may be known to fail, so this one is not meant to wake anyone.
        expr: max by (suite, dimension) (calibrant_judge_calibration{state="failed"}) == 1
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.suite }}: the judge is not shown to agree on {{ $labels.dimension }}."
