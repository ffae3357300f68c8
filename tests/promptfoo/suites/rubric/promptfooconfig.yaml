description: Rubrics beside rules, on a conversation of several turns
prompts:
  - >-
    [{"role": "system", "content": "You help {{ name }}."},
    {"role": "user", "content": "My parcel is late."},
    {"role": "assistant", "content": "Let me look."},
    {"role": "user", "content": "Say «{{ say }}»"}]
providers:
  - {id: "openai:plain", label: plain, config: {apiBaseUrl: "http://127.0.0.1:9/v1"}}
defaultTest:
  vars: {name: Odile}
  options:
    provider: {id: "openai:chat:grader", config: {apiBaseUrl: "http://127.0.0.1:9/v1"}}
  assert:
    - {type: llm-rubric, value: Mentions sorry, metric: Apology}
tests:
  - vars: {say: ["So sorry.", "Tough luck."]}
  - vars: {say: ['sorry, "Odile"', "sorry, friend"]}
    assert: [{type: llm-rubric, value: "Mentions {{ name }}"}]
  - vars: {say: ["sorry, take a refund", "sorry, it comes Monday", "sorry, soon"]}
    assert:
      - {type: not-llm-rubric, value: Mentions refund}
      - {type: regex, value: "Monday|refund"}
