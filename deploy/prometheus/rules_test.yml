# promtool test rules deploy/prometheus/rules_test.yml
rule_files: [rules/recording.yml, rules/alerts.yml]
evaluation_interval: 15s
group_eval_order: [calibrant-from-zero, calibrant-ledger, calibrant-operations, calibrant-calls, calibrant-judge, calibrant-teams]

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
    promql_expr_test:
      - expr: round(sum(increase(from_zero:calibrant_cost_usd_total[1h])))
        eval_time: 35m
        exp_samples: [{labels: '{}', value: 55}]

  - name: spend is the ledger's, through a replica that lags and a time with no api
    interval: 1m
    input_series:
      - {series: 'calibrant_ledger_usd{team="t", instance="a"}', values: 900x5 930x4 stale}
      - {series: 'calibrant_ledger_usd{team="t", instance="b"}', values: 900x5 929x4 929 930 stale}
      - {series: 'calibrant_ledger_usd{team="t", instance="c"}', values: _x30 950x40}
      - {series: 'calibrant_ledger_usd{instance="c"}', values: _x30 0 5x40}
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

  - name: what two processes spent at one address is added up, however the second begins
    interval: 15s
    input_series:
      - {series: 'process_start_time_seconds{job="calibrant", instance="a"}', values: 1x19 300x300}
      - {series: 'process_start_time_seconds{job="calibrant", instance="b"}', values: 1x19 stale _x7 420x300}
      - {series: 'process_start_time_seconds{job="calibrant", instance="c"}', values: 1x19 300x2 345x300}
      - {series: 'calibrant_cost_usd_total{instance="a", target="higher"}', values: _x19 11 20x300}
      - {series: 'calibrant_cost_usd_total{instance="a", target="equal"}', values: _x5 11x315}
      - {series: 'calibrant_cost_usd_total{instance="a", target="lower"}', values: _x5 11x14 5x300}
      - {series: 'calibrant_cost_usd_total{instance="a", target="later"}', values: _x5 11x14 stale _x40 20x260}
      - {series: 'calibrant_cost_usd_total{instance="a", target="never"}', values: _x5 11x14 stale}
      - {series: 'calibrant_cost_usd_total{instance="b", target="after a gap"}', values: _x5 11x14 stale _x7 20x300}
      - {series: 'calibrant_cost_usd_total{instance="c", target="twice"}', values: _x5 11x14 20x2 30x300}
      - {series: 'calibrant_cost_usd_total{instance="a", installation="other", target="no restart"}', values: _x5 11x315}
    promql_expr_test:
      - expr: round(sum by (target) (increase(from_zero:calibrant_cost_usd_total[2h])))
        eval_time: 75m
        exp_samples:
          - {labels: '{target="higher"}', value: 31}
          - {labels: '{target="equal"}', value: 22}
          - {labels: '{target="lower"}', value: 16}
          - {labels: '{target="later"}', value: 31}
          - {labels: '{target="never"}', value: 11}
          - {labels: '{target="after a gap"}', value: 31}
          - {labels: '{target="twice"}', value: 61}
          - {labels: '{target="no restart"}', value: 11}

  - name: one installation's health does not hide another's trouble
    interval: 1m
    input_series:
      - {series: 'up{job="calibrant", installation="a", service="api"}', values: 1x20}
      - {series: 'up{job="calibrant", installation="a", service="runner"}', values: 1x20}
      - {series: 'up{job="calibrant", installation="a", service="grader"}', values: 1x20}
      - {series: 'up{job="calibrant", installation="a", service="judge"}', values: 1x20}
      - {series: 'up{job="calibrant", installation="a", service="aggregator"}', values: 1x20}
      - {series: 'up{job="calibrant", installation="a", service="gate"}', values: 1x20}
      - {series: 'up{job="calibrant", installation="b", service="api"}', values: 1x20}
      - {series: 'up{job="calibrant", installation="b", service="runner"}', values: 1x20}
      - {series: 'up{job="calibrant", installation="b", service="grader"}', values: 0x20}
      - {series: 'up{job="calibrant", installation="b", service="judge"}', values: 1x20}
      - {series: 'up{job="calibrant", installation="b", service="aggregator"}', values: 1x20}
      - {series: 'calibrant_backlog_rows{installation="a"}', values: 900x20}
      - {series: 'calibrant_backlog_rows{installation="b"}', values: 500x20}
      - {series: 'calibrant_rows_total{installation="a"}', values: 1+1x20}
      - {series: 'calibrant_ledger_usd{installation="a"}', values: 0 30x20}
      - {series: 'calibrant_ledger_usd{installation="b"}', values: 0 30x20}
    alert_rule_test:
      - eval_time: 5m
        alertname: CalibrantServiceDown
        exp_alerts:
          - exp_labels: {severity: critical, installation: b, service: grader}
            exp_annotations: {summary: No replica of grader answers.}
          - exp_labels: {severity: critical, installation: b, service: gate, job: calibrant}
            exp_annotations: {summary: No replica of gate answers.}
      - eval_time: 15m
        alertname: CalibrantRunsStalled
        exp_alerts:
          - exp_labels: {severity: critical, installation: b}
            exp_annotations: {summary: 500 rows are waiting and none is being finished.}
      - {eval_time: 20m, alertname: CalibrantSpendHigh}

  - name: an installation that loses every target is missed, and one that is given a name is not
    interval: 1m
    input_series:
      - {series: 'up{job="calibrant", service="api"}', values: _x5 1x4 stale}
      - {series: 'up{job="calibrant", installation="a", service="api"}', values: _x10 1x4 stale}
    promql_expr_test:
      - expr: &down count by (installation) (ALERTS{alertname="CalibrantServiceDown", alertstate="firing"})
        eval_time: 4m
        exp_samples: [{labels: '{}', value: 6}]
      - {expr: *down, eval_time: 14m, exp_samples: [{labels: '{installation="a"}', value: 5}]}
      - {expr: *down, eval_time: 30m, exp_samples: [{labels: '{installation="a"}', value: 6}]}

  - name: a schedule is blocked until it passes, and overdue after two hours
    interval: 1m
    input_series:
      - {series: 'calibrant_schedule_blocked{schedule="nightly", suite="s", team="t", instance="a"}', values: 1x4 0x5}
      - {series: 'calibrant_schedule_blocked{schedule="nightly", suite="s", team="t", instance="b"}', values: 1x4 0x5}
      - {series: 'calibrant_schedule_overdue_seconds{schedule="nightly", suite="s", team="t"}', values: 6900+60x10}
    alert_rule_test:
      - eval_time: 1m
        alertname: CalibrantScheduleBlocked
        exp_alerts:
          - exp_labels: {severity: warning, schedule: nightly, suite: s, team: t}
            exp_annotations: {summary: s did not pass its last run of nightly.}
      - {eval_time: 6m, alertname: CalibrantScheduleBlocked}
      - {eval_time: 4m, alertname: CalibrantScheduleOverdue}
      - eval_time: 6m
        alertname: CalibrantScheduleOverdue
        exp_alerts:
          - exp_labels: {severity: warning, schedule: nightly, suite: s, team: t}
            exp_annotations: {summary: "s has no verdict for nightly, due 2h 1m 0s ago."}

  - name: a monitor is stuck when refused or an hour behind, and unread only with no episode
    interval: 1m
    input_series:
      - {series: 'calibrant_monitor_refused{monitor="a"}', values: 1x20}
      - {series: 'calibrant_monitor_overdue_seconds{monitor="b"}', values: 3000+60x20}
      - {series: 'calibrant_monitor_waiting_traces{monitor="a", kind="unread"}', values: 50x20}
      - {series: 'calibrant_monitor_waiting_traces{monitor="a", kind="episode"}', values: 0x20}
      - {series: 'calibrant_monitor_waiting_traces{monitor="b", kind="unread"}', values: 50x20}
      - {series: 'calibrant_monitor_waiting_traces{monitor="b", kind="episode"}', values: 1x20}
    alert_rule_test:
      - eval_time: 10m
        alertname: CalibrantMonitorStuck
        exp_alerts:
          - &refused
            exp_labels: {severity: warning, monitor: a}
            exp_annotations: {summary: "The traces of a wait, and are not being scored."}
      - eval_time: 18m
        alertname: CalibrantMonitorStuck
        exp_alerts:
          - *refused
          - exp_labels: {severity: warning, monitor: b}
            exp_annotations: {summary: "The traces of b wait, and are not being scored."}
      - eval_time: 18m
        alertname: CalibrantMonitorUnread
        exp_alerts:
          - exp_labels: {severity: warning, monitor: a}
            exp_annotations: {summary: a gets only traces that hold no episode.}

  - name: a judge that stays down is an alert, and a short outage or the agent's crashes are not
    interval: 1m
    input_series:
      - {series: 'calibrant_monitor_rate{monitor="a", suite="s", measure="answered"}', values: 1x130}
      - {series: 'calibrant_monitor_coverage{monitor="a", suite="s", measure="judge:tone"}', values: 0x130}
      - {series: 'calibrant_monitor_coverage{monitor="a", suite="s", measure="judge:brief"}', values: 0x60 1x70}
      - {series: 'calibrant_monitor_rate{monitor="b", suite="s", measure="answered"}', values: 0.5x130}
      - {series: 'calibrant_monitor_coverage{monitor="b", suite="s", measure="judge:tone"}', values: 0.5x130}
    alert_rule_test:
      - eval_time: 125m
        alertname: CalibrantMonitorUnscored
        exp_alerts:
          - exp_labels: {severity: warning, monitor: a, suite: s, measure: "judge:tone"}
            exp_annotations: {summary: "s: judge:tone leaves many answers of a unscored, so a drop may go unseen."}

  - name: many unread or late traces are an alert beside good ones, and health checks and repeats are not
    interval: 1m
    input_series:
      - {series: 'calibrant_traces_total{monitor="a", result="episode"}', values: 0+10x60}
      - {series: 'calibrant_traces_total{monitor="a", result="no_root"}', values: 0+3x60}
      - {series: 'calibrant_traces_total{monitor="b", result="episode"}', values: 0+100x60}
      - {series: 'calibrant_traces_total{monitor="b", result="no_root"}', values: 0+3x60}
      - {series: 'calibrant_traces_total{monitor="b", result="no_model_call"}', values: 0+100x60}
      - {series: 'calibrant_trace_drops_total{monitor="a", reason="scored_in_part"}', values: 0+1x60}
      - {series: 'calibrant_trace_drops_total{monitor="b", reason="late"}', values: 0+9x60}
    alert_rule_test:
      - eval_time: 50m
        alertname: CalibrantMonitorOftenUnread
        exp_alerts:
          - exp_labels: {severity: warning, monitor: a}
            exp_annotations: {summary: "Over a tenth of the traces of a cannot be read, and are in no rate."}
      - eval_time: 50m
        alertname: CalibrantMonitorLateSpans
        exp_alerts:
          - exp_labels: {severity: warning, monitor: a}
            exp_annotations: {summary: a reads traces before all their spans have come.}

  - name: a suite that is broken only while it is edited raises nothing
    interval: 1m
    input_series:
      - {series: 'calibrant_suite_broken{suite="s", team="t"}', values: 1x10}
      - {series: 'calibrant_suite_broken{suite="edited", team="t"}', values: 0x4 1 1 0x4}
    alert_rule_test:
      - eval_time: 6m
        alertname: CalibrantSuiteBroken
        exp_alerts:
          - exp_labels: {severity: warning, suite: s, team: t}
            exp_annotations: {summary: "s cannot be loaded, and its runs are refused."}

  - name: a webhook fails when its events grow old, and not when it is busy
    interval: 1m
    input_series:
      - {series: 'calibrant_webhook_oldest_pending_seconds{webhook="dead"}', values: 0+60x20}
      - {series: 'calibrant_webhook_oldest_pending_seconds{webhook="busy"}', values: 20x20}
      - {series: 'calibrant_webhook_deliveries_total{webhook="dead", result="given_up"}', values: 0x17 1x2}
      - {series: 'calibrant_webhook_deliveries_total{webhook="busy", result="failed"}', values: 0+1x20}
    alert_rule_test:
      - {eval_time: 16m, alertname: CalibrantWebhookGivenUp}
      - eval_time: 20m
        alertname: CalibrantWebhookGivenUp
        exp_alerts:
          - exp_labels: {severity: warning, webhook: dead}
            exp_annotations: {summary: Events for the webhook dead were given up.}
      - {eval_time: 14m, alertname: CalibrantWebhookFailing}
      - eval_time: 16m
        alertname: CalibrantWebhookFailing
        exp_alerts:
          - exp_labels: {severity: warning, webhook: dead}
            exp_annotations: {summary: An event has waited 16m 0s for the webhook dead.}

  - name: a drift alerts once whatever the replicas, and only informs if its judge is not calibrated
    interval: 1m
    input_series:
      - {series: 'calibrant_monitor_drifted{team="t", suite="s", monitor="live", measure="answered", calibration="not_judged", instance="a"}', values: 0 1 1 0}
      - {series: 'calibrant_monitor_drifted{team="t", suite="s", monitor="live", measure="answered", calibration="not_judged", instance="b"}', values: 0 1 1 0}
      - {series: 'calibrant_monitor_drifted{team="t", suite="s", monitor="live", measure="judge:safe", calibration="calibrated"}', values: 0 0 0 1}
      - {series: 'calibrant_monitor_drifted{team="t", suite="s", monitor="live", measure="judge:tone", calibration="stale"}', values: 0 1 1 0}
    alert_rule_test:
      - {eval_time: 0m, alertname: CalibrantMonitorDrifted}
      - eval_time: 1m
        alertname: CalibrantMonitorDrifted
        exp_alerts:
          - exp_labels: {severity: warning, team: t, suite: s, monitor: live, measure: answered, calibration: not_judged}
            exp_annotations: {summary: "s: answered has dropped in live."}
      - eval_time: 1m
        alertname: CalibrantUncalibratedRateDrifted
        exp_alerts:
          - exp_labels: {severity: info, team: t, suite: s, monitor: live, measure: "judge:tone", calibration: stale}
            exp_annotations: {summary: "s: judge:tone has dropped in live, by a judge whose calibration is stale."}
      - eval_time: 3m
        alertname: CalibrantMonitorDrifted
        exp_alerts:
          - exp_labels: {severity: warning, team: t, suite: s, monitor: live, measure: "judge:safe", calibration: calibrated}
            exp_annotations: {summary: "s: judge:safe has dropped in live."}
      - {eval_time: 3m, alertname: CalibrantUncalibratedRateDrifted}

  - name: a budget counts every model once, whatever the replicas, and starts anew each month
    interval: 1m
    input_series:
      - {series: 'calibrant_month_budget_usd{team="t", instance="a"}', values: 100x3}
      - {series: 'calibrant_month_budget_usd{team="t", instance="b"}', values: 100x3}
      - {series: 'calibrant_month_spend_usd{team="t", model="m", instance="a"}', values: 40 55 70 stale}
      - {series: 'calibrant_month_spend_usd{team="t", model="m", instance="b"}', values: 40 54 70 stale}
      - {series: 'calibrant_month_spend_usd{team="t", model="n", instance="a"}', values: 30 30 30 stale}
      - {series: 'calibrant_month_spend_usd{team="t", model="m", installation="other"}', values: 500x3}
    alert_rule_test:
      - {eval_time: 0m, alertname: CalibrantBudgetNearlySpent}
      - eval_time: 1m
        alertname: CalibrantBudgetNearlySpent
        exp_alerts:
          - exp_labels: {severity: warning, team: t}
            exp_annotations: {summary: t has spent 85% of this month's budget.}
      - {eval_time: 1m, alertname: CalibrantBudgetSpent}
      - {eval_time: 2m, alertname: CalibrantBudgetNearlySpent}
      - eval_time: 2m
        alertname: CalibrantBudgetSpent
        exp_alerts:
          - exp_labels: {severity: critical, team: t}
            exp_annotations: {summary: t has spent this month's budget.}
      - {eval_time: 3m, alertname: CalibrantBudgetSpent}
