# docs/runbook.md says what to do about each. They expect job="calibrant" and a `service` label.
# Each keeps the label `installation`, where targets have one.
groups:
  - name: calibrant-operations
    rules:
      # Those that have a target, and the named ones that had one within a day. There is at least one.
      - record: installation:calibrant_expected
        expr: |
          group by (installation, job) (
            up{job="calibrant"} or last_over_time(up{job="calibrant", installation!=""}[1d])
          )
          or on () absent(up{job="calibrant"})

      - alert: CalibrantServiceDown
        expr: |
          max by (installation, service) (up{job="calibrant"}) == 0
          or (
            label_replace(installation:calibrant_expected, "service", "api", "", "")
            or label_replace(installation:calibrant_expected, "service", "runner", "", "")
            or label_replace(installation:calibrant_expected, "service", "grader", "", "")
            or label_replace(installation:calibrant_expected, "service", "judge", "", "")
            or label_replace(installation:calibrant_expected, "service", "aggregator", "", "")
            or label_replace(installation:calibrant_expected, "service", "gate", "", "")
          ) unless on (installation, service) up{job="calibrant"}
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No replica of {{ $labels.service }} answers.

      - alert: CalibrantStoreOrBrokerUnreachable
        expr: time() - max by (installation) (calibrant_queues_measured_timestamp_seconds{service="aggregator"}) > 60
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No aggregator can reach both PostgreSQL and RabbitMQ.

      - alert: CalibrantRunsStalled
        expr: |
          max by (installation) (calibrant_backlog_rows) > 0
          unless sum by (installation) (increase(from_zero:calibrant_rows_total[5m])) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} rows are waiting and none is being finished."

      - alert: CalibrantQueueBackedUp
        expr: max by (installation, queue) (calibrant_queue_messages) > 100
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} messages wait in {{ $labels.queue }}."

      - alert: CalibrantDeadLetters
        expr: max by (installation) (calibrant_dead_letters) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} messages are parked in the dead-letter queue."

      - alert: CalibrantFaults
        expr: sum by (installation, service) (increase(calibrant_faults_total[10m])) > 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service }} is logging unexpected errors."

  - name: calibrant-calls
    rules:
      - alert: CalibrantCallsFailing
        expr: |
          sum by (installation, target, role) (increase(from_zero:calibrant_calls_total{status=~"timeout|error"}[15m]))
          / (sum by (installation, target, role) (increase(from_zero:calibrant_calls_total[15m])) > 20)
          > 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls to {{ $labels.target }} fail."

      - alert: CalibrantSpendHigh
        # USD an hour. Set it to your own budget.
        expr: sum by (installation) (team:calibrant_ledger_usd - min_over_time(team:calibrant_ledger_usd[1h])) > 50
        labels: {severity: warning}
        annotations:
          summary: Calls cost {{ $value | printf "%.0f" }} USD in the last hour.

  - name: calibrant-judge
    rules:
      - alert: CalibrantJudgeStale
        expr: max by (installation, suite, dimension) (calibrant_judge_calibration{state="stale"}) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.suite }}: the calibration of {{ $labels.dimension }} is stale."

      - alert: CalibrantJudgeDisagrees
        # An advisory dimension may be known to fail, so this one is not meant to wake anyone.
        expr: max by (installation, suite, dimension) (calibrant_judge_calibration{state="failed"}) == 1
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.suite }}: the judge is not shown to agree on {{ $labels.dimension }}."

  # Every replica reads these gauges from the store, hence `max`. Route them by `team`.
  - name: calibrant-teams
    rules:
      - alert: CalibrantScheduleBlocked
        expr: max by (installation, team, suite, schedule) (calibrant_schedule_blocked) == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.suite }} did not pass its last run of {{ $labels.schedule }}."

      - alert: CalibrantScheduleOverdue
        # Set it above the time that your longest scheduled run takes.
        expr: max by (installation, team, suite, schedule) (calibrant_schedule_overdue_seconds) > 7200
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.suite }} has no verdict for {{ $labels.schedule }}, due {{ $value | humanizeDuration }} ago."

      - alert: CalibrantMonitorStuck
        expr: |
          max by (installation, team, suite, monitor) (calibrant_monitor_refused) == 1
          or max by (installation, team, suite, monitor) (calibrant_monitor_overdue_seconds) > 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The traces of {{ $labels.monitor }} wait, and are not being scored."

      - alert: CalibrantMonitorSilent
        # Every monitor has this gauge, which gives the alert its team. Set both days to your longest quiet spell.
        expr: |
          max by (installation, team, suite, monitor) (calibrant_monitor_refused)
          and on (installation, monitor) last_over_time(calibrant_monitor_refused[1h] offset 1d)
          unless on (installation, monitor) increase(calibrant_trace_spans_total[1d]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.monitor }} gets no traces, so a drop would go unseen."

      - alert: CalibrantMonitorUnread
        expr: |
          max by (installation, team, suite, monitor) (calibrant_monitor_waiting_traces{kind="unread"}) >= 20
          unless max by (installation, team, suite, monitor) (calibrant_monitor_waiting_traces{kind="episode"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.monitor }} gets only traces that hold no episode."

      - alert: CalibrantMonitorOftenUnread
        # An agent that is killed sends no root, so these may be its failures. Health checks are not.
        expr: |
          (sum by (installation, monitor) (increase(calibrant_traces_total{result!~"episode|no_model_call"}[1h])) >= 20)
          / sum by (installation, monitor) (increase(calibrant_traces_total{result!="no_model_call"}[1h])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Over a tenth of the traces of {{ $labels.monitor }} cannot be read, and are in no rate."

      - alert: CalibrantMonitorLateSpans
        expr: |
          sum by (installation, monitor)
          (increase(calibrant_trace_drops_total{reason=~"late_spans|scored_in_part"}[1h])) >= 5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.monitor }} reads traces before all their spans have come."

      - alert: CalibrantMonitorUnscored
        # Crashes leave rows unscored too, and are the business of the rate `answered`.
        expr: |
          max by (installation, team, suite, monitor, measure) (calibrant_monitor_coverage)
          < on (installation, team, suite, monitor) group_left
          0.8 * max by (installation, team, suite, monitor) (calibrant_monitor_rate{measure="answered"})
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.suite }}: {{ $labels.measure }} leaves many answers of {{ $labels.monitor }} unscored, so a drop may go unseen."

      - alert: CalibrantMonitorDrifted
        # The detector has already waited for enough evidence, so there is no `for`.
        expr: |
          max by (installation, team, suite, monitor, measure, calibration)
          (calibrant_monitor_drifted{calibration=~"not_judged|calibrated"}) == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.suite }}: {{ $labels.measure }} has dropped in {{ $labels.monitor }}."

      - alert: CalibrantUncalibratedRateDrifted
        # The judge is not shown to agree with people, so this one is not meant to wake anyone.
        expr: |
          max by (installation, team, suite, monitor, measure, calibration)
          (calibrant_monitor_drifted{calibration!~"not_judged|calibrated"}) == 1
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.suite }}: {{ $labels.measure }} has dropped in {{ $labels.monitor }}, by a judge whose calibration is {{ $labels.calibration }}."

      - alert: CalibrantSuiteBroken
        expr: max by (installation, team, suite) (calibrant_suite_broken) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.suite }} cannot be loaded, and its runs are refused."

      - alert: CalibrantWebhookFailing
        expr: max by (installation, webhook) (calibrant_webhook_oldest_pending_seconds) > 900
        labels: {severity: warning}
        annotations:
          summary: "An event has waited {{ $value | humanizeDuration }} for the webhook {{ $labels.webhook }}."

      - alert: CalibrantWebhookGivenUp
        expr: sum by (installation, webhook) (increase(from_zero:calibrant_webhook_deliveries_total{result="given_up"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: Events for the webhook {{ $labels.webhook }} were given up.

      - alert: CalibrantBudgetNearlySpent
        expr: |
          team:calibrant_month_spend_usd / max by (installation, team) (calibrant_month_budget_usd)
          >= 0.8 < 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.team }} has spent {{ $value | humanizePercentage }} of this month's budget."

      - alert: CalibrantBudgetSpent
        expr: |
          team:calibrant_month_spend_usd >= max by (installation, team) (calibrant_month_budget_usd)
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.team }} has spent this month's budget."
