# Written by ./write-rules. Edit ../prometheus/rules, and run it again.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: calibrant
spec:
  groups:
    - name: calibrant-operations
      rules:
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
          expr: max by (installation, suite, dimension) (calibrant_judge_calibration{state="failed"}) == 1
          for: 30m
          labels: {severity: info}
          annotations:
            summary: "{{ $labels.suite }}: the judge is not shown to agree on {{ $labels.dimension }}."

    - name: calibrant-teams
      rules:
        - alert: CalibrantScheduleBlocked
          expr: max by (installation, team, suite, schedule) (calibrant_schedule_blocked) == 1
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.suite }} did not pass its last run of {{ $labels.schedule }}."

        - alert: CalibrantScheduleOverdue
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
          expr: |
            max by (installation, team, suite, monitor, measure) (calibrant_monitor_coverage)
            < on (installation, team, suite, monitor) group_left
            0.8 * max by (installation, team, suite, monitor) (calibrant_monitor_rate{measure="answered"})
          for: 2h
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.suite }}: {{ $labels.measure }} leaves many answers of {{ $labels.monitor }} unscored, so a drop may go unseen."

        - alert: CalibrantMonitorDrifted
          expr: |
            max by (installation, team, suite, monitor, measure, calibration)
            (calibrant_monitor_drifted{calibration=~"not_judged|calibrated"}) == 1
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.suite }}: {{ $labels.measure }} has dropped in {{ $labels.monitor }}."

        - alert: CalibrantUncalibratedRateDrifted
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
    - name: calibrant-from-zero
      interval: 15s
      rules:
        - record: instance:calibrant_restarted
          expr: |
            last_over_time(process_start_time_seconds{job="calibrant"}[1h] offset 30s)
            != last_over_time(process_start_time_seconds{job="calibrant"}[1h] offset 45s)
        - record: from_zero:calibrant_calls_total
          expr: |
            0 * last_over_time(calibrant_calls_total[1h] offset 30s) and on (installation, instance) instance:calibrant_restarted
            or last_over_time(calibrant_calls_total[15s] offset 30s)
            or from_zero:calibrant_calls_total and last_over_time(calibrant_calls_total[1h] offset 30s)
            or 0 * calibrant_calls_total unless last_over_time(calibrant_calls_total[1h] offset 30s)
        - record: from_zero:calibrant_unpriced_calls_total
          expr: |
            0 * last_over_time(calibrant_unpriced_calls_total[1h] offset 30s) and on (installation, instance) instance:calibrant_restarted
            or last_over_time(calibrant_unpriced_calls_total[15s] offset 30s)
            or from_zero:calibrant_unpriced_calls_total and last_over_time(calibrant_unpriced_calls_total[1h] offset 30s)
            or 0 * calibrant_unpriced_calls_total unless last_over_time(calibrant_unpriced_calls_total[1h] offset 30s)
        - record: from_zero:calibrant_tokens_total
          expr: |
            0 * last_over_time(calibrant_tokens_total[1h] offset 30s) and on (installation, instance) instance:calibrant_restarted
            or last_over_time(calibrant_tokens_total[15s] offset 30s)
            or from_zero:calibrant_tokens_total and last_over_time(calibrant_tokens_total[1h] offset 30s)
            or 0 * calibrant_tokens_total unless last_over_time(calibrant_tokens_total[1h] offset 30s)
        - record: from_zero:calibrant_cost_usd_total
          expr: |
            0 * last_over_time(calibrant_cost_usd_total[1h] offset 30s) and on (installation, instance) instance:calibrant_restarted
            or last_over_time(calibrant_cost_usd_total[15s] offset 30s)
            or from_zero:calibrant_cost_usd_total and last_over_time(calibrant_cost_usd_total[1h] offset 30s)
            or 0 * calibrant_cost_usd_total unless last_over_time(calibrant_cost_usd_total[1h] offset 30s)
        - record: from_zero:calibrant_rows_total
          expr: |
            0 * last_over_time(calibrant_rows_total[1h] offset 30s) and on (installation, instance) instance:calibrant_restarted
            or last_over_time(calibrant_rows_total[15s] offset 30s)
            or from_zero:calibrant_rows_total and last_over_time(calibrant_rows_total[1h] offset 30s)
            or 0 * calibrant_rows_total unless last_over_time(calibrant_rows_total[1h] offset 30s)
        - record: from_zero:calibrant_checks_total
          expr: |
            0 * last_over_time(calibrant_checks_total[1h] offset 30s) and on (installation, instance) instance:calibrant_restarted
            or last_over_time(calibrant_checks_total[15s] offset 30s)
            or from_zero:calibrant_checks_total and last_over_time(calibrant_checks_total[1h] offset 30s)
            or 0 * calibrant_checks_total unless last_over_time(calibrant_checks_total[1h] offset 30s)
        - record: from_zero:calibrant_judge_scores_total
          expr: |
            0 * last_over_time(calibrant_judge_scores_total[1h] offset 30s) and on (installation, instance) instance:calibrant_restarted
            or last_over_time(calibrant_judge_scores_total[15s] offset 30s)
            or from_zero:calibrant_judge_scores_total and last_over_time(calibrant_judge_scores_total[1h] offset 30s)
            or 0 * calibrant_judge_scores_total unless last_over_time(calibrant_judge_scores_total[1h] offset 30s)
        - record: from_zero:calibrant_verdicts_total
          expr: |
            0 * last_over_time(calibrant_verdicts_total[1h] offset 30s) and on (installation, instance) instance:calibrant_restarted
            or last_over_time(calibrant_verdicts_total[15s] offset 30s)
            or from_zero:calibrant_verdicts_total and last_over_time(calibrant_verdicts_total[1h] offset 30s)
            or 0 * calibrant_verdicts_total unless last_over_time(calibrant_verdicts_total[1h] offset 30s)
        - record: from_zero:calibrant_episodes_total
          expr: |
            0 * last_over_time(calibrant_episodes_total[1h] offset 30s) and on (installation, instance) instance:calibrant_restarted
            or last_over_time(calibrant_episodes_total[15s] offset 30s)
            or from_zero:calibrant_episodes_total and last_over_time(calibrant_episodes_total[1h] offset 30s)
            or 0 * calibrant_episodes_total unless last_over_time(calibrant_episodes_total[1h] offset 30s)
        - record: from_zero:calibrant_solved_episodes_total
          expr: |
            0 * last_over_time(calibrant_solved_episodes_total[1h] offset 30s) and on (installation, instance) instance:calibrant_restarted
            or last_over_time(calibrant_solved_episodes_total[15s] offset 30s)
            or from_zero:calibrant_solved_episodes_total and last_over_time(calibrant_solved_episodes_total[1h] offset 30s)
            or 0 * calibrant_solved_episodes_total unless last_over_time(calibrant_solved_episodes_total[1h] offset 30s)
        - record: from_zero:calibrant_episode_steps_total
          expr: |
            0 * last_over_time(calibrant_episode_steps_total[1h] offset 30s) and on (installation, instance) instance:calibrant_restarted
            or last_over_time(calibrant_episode_steps_total[15s] offset 30s)
            or from_zero:calibrant_episode_steps_total and last_over_time(calibrant_episode_steps_total[1h] offset 30s)
            or 0 * calibrant_episode_steps_total unless last_over_time(calibrant_episode_steps_total[1h] offset 30s)
        - record: from_zero:calibrant_episode_turns_total
          expr: |
            0 * last_over_time(calibrant_episode_turns_total[1h] offset 30s) and on (installation, instance) instance:calibrant_restarted
            or last_over_time(calibrant_episode_turns_total[15s] offset 30s)
            or from_zero:calibrant_episode_turns_total and last_over_time(calibrant_episode_turns_total[1h] offset 30s)
            or 0 * calibrant_episode_turns_total unless last_over_time(calibrant_episode_turns_total[1h] offset 30s)
        - record: from_zero:calibrant_tool_errors_total
          expr: |
            0 * last_over_time(calibrant_tool_errors_total[1h] offset 30s) and on (installation, instance) instance:calibrant_restarted
            or last_over_time(calibrant_tool_errors_total[15s] offset 30s)
            or from_zero:calibrant_tool_errors_total and last_over_time(calibrant_tool_errors_total[1h] offset 30s)
            or 0 * calibrant_tool_errors_total unless last_over_time(calibrant_tool_errors_total[1h] offset 30s)
        - record: from_zero:calibrant_episode_cost_usd_total
          expr: |
            0 * last_over_time(calibrant_episode_cost_usd_total[1h] offset 30s) and on (installation, instance) instance:calibrant_restarted
            or last_over_time(calibrant_episode_cost_usd_total[15s] offset 30s)
            or from_zero:calibrant_episode_cost_usd_total and last_over_time(calibrant_episode_cost_usd_total[1h] offset 30s)
            or 0 * calibrant_episode_cost_usd_total unless last_over_time(calibrant_episode_cost_usd_total[1h] offset 30s)
        - record: from_zero:calibrant_unpriced_episodes_total
          expr: |
            0 * last_over_time(calibrant_unpriced_episodes_total[1h] offset 30s) and on (installation, instance) instance:calibrant_restarted
            or last_over_time(calibrant_unpriced_episodes_total[15s] offset 30s)
            or from_zero:calibrant_unpriced_episodes_total and last_over_time(calibrant_unpriced_episodes_total[1h] offset 30s)
            or 0 * calibrant_unpriced_episodes_total unless last_over_time(calibrant_unpriced_episodes_total[1h] offset 30s)
        - record: from_zero:calibrant_webhook_deliveries_total
          expr: |
            0 * last_over_time(calibrant_webhook_deliveries_total[1h] offset 30s) and on (installation, instance) instance:calibrant_restarted
            or last_over_time(calibrant_webhook_deliveries_total[15s] offset 30s)
            or from_zero:calibrant_webhook_deliveries_total and last_over_time(calibrant_webhook_deliveries_total[1h] offset 30s)
            or 0 * calibrant_webhook_deliveries_total unless last_over_time(calibrant_webhook_deliveries_total[1h] offset 30s)

    - name: calibrant-ledger
      interval: 15s
      rules:
        - record: team:calibrant_ledger_usd
          expr: |
            max by (installation, team) (calibrant_ledger_usd)
            or max by (installation, team) (last_over_time(calibrant_ledger_usd[1d]))
        - record: team:calibrant_month_spend_usd
          expr: max by (installation, team) (sum by (installation, team, instance) (calibrant_month_spend_usd))
