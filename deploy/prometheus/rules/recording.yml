# A series is born with its first event, and `increase` misses whatever it counted before its first
# scrape. That can be a whole run. Each rule makes a copy of a counter that starts at zero and
# follows it half a minute behind. `last_over_time` keeps a failed scrape from looking like a reset.
groups:
  - name: calibrant-from-zero
    interval: 15s
    rules:
      - record: from_zero:calibrant_calls_total
        expr: >-
          last_over_time(calibrant_calls_total[1h] offset 30s)
          or 0 * calibrant_calls_total
      - record: from_zero:calibrant_unpriced_calls_total
        expr: >-
          last_over_time(calibrant_unpriced_calls_total[1h] offset 30s)
          or 0 * calibrant_unpriced_calls_total
      - record: from_zero:calibrant_tokens_total
        expr: >-
          last_over_time(calibrant_tokens_total[1h] offset 30s)
          or 0 * calibrant_tokens_total
      - record: from_zero:calibrant_cost_usd_total
        expr: >-
          last_over_time(calibrant_cost_usd_total[1h] offset 30s)
          or 0 * calibrant_cost_usd_total
      - record: from_zero:calibrant_rows_total
        expr: >-
          last_over_time(calibrant_rows_total[1h] offset 30s)
          or 0 * calibrant_rows_total
      - record: from_zero:calibrant_checks_total
        expr: >-
          last_over_time(calibrant_checks_total[1h] offset 30s)
          or 0 * calibrant_checks_total
      - record: from_zero:calibrant_judge_scores_total
        expr: >-
          last_over_time(calibrant_judge_scores_total[1h] offset 30s)
          or 0 * calibrant_judge_scores_total
      - record: from_zero:calibrant_verdicts_total
        expr: >-
          last_over_time(calibrant_verdicts_total[1h] offset 30s)
          or 0 * calibrant_verdicts_total
      - record: from_zero:calibrant_episodes_total
        expr: >-
          last_over_time(calibrant_episodes_total[1h] offset 30s)
          or 0 * calibrant_episodes_total
      - record: from_zero:calibrant_solved_episodes_total
        expr: >-
          last_over_time(calibrant_solved_episodes_total[1h] offset 30s)
          or 0 * calibrant_solved_episodes_total
      - record: from_zero:calibrant_episode_steps_total
        expr: >-
          last_over_time(calibrant_episode_steps_total[1h] offset 30s)
          or 0 * calibrant_episode_steps_total
      - record: from_zero:calibrant_episode_turns_total
        expr: >-
          last_over_time(calibrant_episode_turns_total[1h] offset 30s)
          or 0 * calibrant_episode_turns_total
      - record: from_zero:calibrant_tool_errors_total
        expr: >-
          last_over_time(calibrant_tool_errors_total[1h] offset 30s)
          or 0 * calibrant_tool_errors_total
      - record: from_zero:calibrant_episode_cost_usd_total
        expr: >-
          last_over_time(calibrant_episode_cost_usd_total[1h] offset 30s)
          or 0 * calibrant_episode_cost_usd_total
      - record: from_zero:calibrant_unpriced_episodes_total
        expr: >-
          last_over_time(calibrant_unpriced_episodes_total[1h] offset 30s)
          or 0 * calibrant_unpriced_episodes_total
