description: Chat prompts for Anthropic and OpenAI, with loops, files and nested variables
prompts:
  - {id: "file://brief.json", label: brief}
  - file://listed.yaml
providers:
  - id: anthropic:messages:claude-stub
    label: claude
    config: {apiBaseUrl: "http://127.0.0.1:9", max_tokens: 200}
  - id: anthropic:claude-opus-4-7
    label: newer
    config: {apiBaseUrl: "http://127.0.0.1:9"}
  - id: anthropic:messages:claude-stub
    label: sampled
    config: {apiBaseUrl: "http://127.0.0.1:9", top_p: 0.9, stop_sequences: [END]}
  - id: openai:chat:gpt-5-stub
    label: reasoner
    config: {apiBaseUrl: "http://127.0.0.1:9/v1", reasoning_effort: low, max_completion_tokens: 64}
defaultTest: file://defaults.yaml
tests:
  - file://tests/*.yaml
  - file://more.csv
  - vars: {say: "file://policy.txt"}
    assert: [{type: equals, value: "file://policy.txt"}]
