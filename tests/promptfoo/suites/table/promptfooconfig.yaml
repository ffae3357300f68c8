description: Tests from CSV, prompts from files, and a default for every test
prompts: [file://prompts.txt, file://careful.md]
providers:
  - openai:chat:plain:
      label: plain
      config: {apiBaseUrl: "http://127.0.0.1:9/v1", apiKey: "{{ env.STUB_KEY }}", seed: 7}
  - id: openrouter:some/model
    label: routed
    config: {apiBaseUrl: "http://127.0.0.1:9/v1", apiKeyEnvar: STUB_KEY, passthrough: {top_k: 5}}
defaultTest:
  vars: {shop: Fernhill}
  assert:
    - {type: not-icontains, value: "{{ shop }} is closed"}
tests: file://tests.csv
