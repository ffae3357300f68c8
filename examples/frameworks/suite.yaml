name: carts
description: Agents that run their own tools, and report the conversation and the cart.
cases: cases.jsonl
system: You keep a customer's shopping cart. Change it only through your tools.
targets:
  pydantic-ai: {kind: python, function: "with_pydantic_ai.py:answer"}
  langgraph: {kind: python, function: "with_langgraph.py:answer"}
checks:
  - {kind: state}
gate:
  checks:
    state: {min_rate: 1}
