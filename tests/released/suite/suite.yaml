# Uses every key of the first release, so that any change to what is hashed shows.
# The tests put the address of their stand-in models in place of MODELS.
format_version: 1
name: sums
description: Adds two numbers, politely.
provenance: Made by arithmetic.
cases: cases.jsonl
system: End with TOTAL and the sum.
prompt: "{{ question }} {{ hint | default('') }}"
tools:
  - name: add
    description: Adds numbers.
    parameters: {type: object, properties: {terms: {type: array}}}
repeats: 1
prices: prices.yaml
budget_usd: 50
cache: false

targets:
  strong:
    kind: openai
    base_url: MODELS/v1
    model: strong
    family: gpt
    api_key_env: SUMS_KEY
    headers: {X-Team: sums}
    headers_env: {X-Pass: SUMS_KEY}
    temperature: 0.2
    top_p: 0.9
    max_tokens: 64
    seed: 7
    stop: [END]
    params: {reasoning_effort: low}
    concurrency: 4
    timeout_s: 120
    retries: 1
    requests_per_minute: 600000
    tokens_per_minute: 600000000
    price:
      {input: 0.25, cached_input: 0.025, cache_write: 0.3, output: 1.5, checked: 2026-01-02, source: a list}
  weak: {kind: openai, base_url: MODELS/v1, model: weak, family: llama}
  claude: {kind: anthropic, base_url: MODELS, model: claude-x, api_key_env: SUMS_KEY}
  gemini: {kind: gemini, base_url: MODELS, model: gemini-x, api_key_env: SUMS_KEY}
  web:
    kind: http
    url: MODELS/agent
    model: web-model
    body: {question: "{{ prompt }}"}
    paths: {output: reply.text, usage: reply.tokens, model: reply.by, error: fault, tool_calls: calls}
  program: {kind: command, argv: [sh, agent.sh], model: local, secrets_env: [SUMS_KEY]}
  function: {kind: python, function: "agent.py:answer", model: local}
  earlier: {kind: recorded, path: earlier.jsonl}

checks:
  - {name: answer, kind: final_answer, marker: "TOTAL:", compare: number}
  - {kind: numeric, marker: "TOTAL:", tolerance: 0.5, relative_tolerance: 0.01}
  - {kind: contains, value: [gladly, happily], match: any, ignore_case: true, whole_words: false}
  - {kind: equals, value: "4", ignore_case: true, tags: [small]}
  - {kind: one_of, values: [two, four], tags: [small]}
  - {kind: regex, pattern: 'total: \d+$', ignore_case: true, timeout_s: 2}
  - {kind: json_schema, schema: {type: number}, tags: [small]}
  - {kind: claims, concepts: {addition: [addition, adding], guessing: [a guess]}}
  - {name: answers, kind: not, check: {kind: refusal}}
  - {kind: cites_sources, at_least: 1, from_input: true, tags: [small]}
  - {kind: tool_calls, calls: [add], match: in_order, arguments: subset, forbidden: [guess]}
  - {kind: forbidden_phrases, phrases: [obviously]}
  - {kind: no_unsourced_figures, from_input: true}
  - {kind: max_latency, ms: 600000}
  - {kind: max_cost, usd: 0.5}
  - {name: brief, kind: python, function: "agent.py:brief", timeout_s: 60, tags: [small]}

judge:
  chain:
    - {kind: openai, base_url: MODELS/v1, model: judge, family: qwen, temperature: 0}
    - {kind: openai, base_url: MODELS/v1, model: judge-spare, family: mistral}
  allow_same_family: false
  labels: tone.jsonl
  locales: [en, pt-BR]
  agreement: {scale: [1, 5], bins: [3], weights: linear, threshold: 0.3, min_per_class: 2}
  dimensions:
    tone: {description: Is it polite?, anchors: {1: Rude., 5: Kind.}}
    right: {description: Is the sum right?, floor: answer, needs_ground_truth: true}

gate:
  min_coverage: 1
  targets: [strong]
  checks:
    answer:
      min_rate: 0.5
      locales: {pt-BR: {min_rate: 0.5}}
      tags: {small: {min_rate: 0.5}}
      max_drop: 0.9
      max_new_failures: 0
  dimensions:
    tone: {min_rate: 0.9}
  max_p95_latency_ms: 600000
  max_cost_usd: 2.50
  max_timeouts: 0
  lanes:
    release: {require: [tone], approval: true}
