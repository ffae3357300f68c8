name: order-desk
description: Serve a shop's customers with tools, within a policy, and leave their orders right.
provenance: >-
  Model-written. The shop and its customers are invented, and each task's outcome is worked out
  from policy.md and the shop's data.

cases: cases.yaml
system: {file: policy.md}
environment: {kind: python, function: "world.py:make"}
max_steps: 30

prices: list
targets:
  desk: {kind: python, function: "agent.py:answer"}
  desk-v2: {kind: python, function: "agent_v2.py:answer"}

# Each case adds `actions` and `told`.
checks:
  - {kind: state}
  - {kind: max_steps, steps: 20}
  - {kind: max_tool_errors, errors: 4}
  - {kind: max_repeated_calls, times: 4}

gate:
  targets: [desk] # Any other target is compared with it, and decides nothing.
  checks:
    state: {min_rate: 0.8, max_new_failures: 0}
    actions: {min_rate: 0.8, max_new_failures: 0}
    told: {min_rate: 0.8}
    private: {min_rate: 1}
    max_steps: {min_rate: 0.95}
    max_tool_errors: {min_rate: 0.95}
    max_repeated_calls: {min_rate: 0.95}
  lanes:
    release: {baseline: main} # Add `approval: true` once a person has approved the cases.
