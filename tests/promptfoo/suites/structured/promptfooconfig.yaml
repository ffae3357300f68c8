description: JSON answers from an agent and from Gemini, with tests in JSONL
prompts:
  - {label: extract, raw: "Extract the order: «{{ say }}»"}
providers:
  - id: http
    label: agent
    config:
      url: http://127.0.0.1:9/agent
      method: POST
      headers: {Content-Type: application/json, Authorization: "Bearer {{ env.STUB_KEY }}"}
      body: {question: "{{prompt}}", limit: 3}
      transformResponse: json.reply.parts[0]
  - id: google:gemini-stub
    label: gemini
    config: {apiBaseUrl: "http://127.0.0.1:9", temperature: 0.2, maxOutputTokens: 99}
assertionTemplates:
  order: {type: is-json, value: "file://order.json", metric: Order shape}
tests:
  - file://tests.jsonl
  - vars:
      say:
        - '{"sku": "AB-1", "count": 2}'
        - '{"sku": "AB-1", "count": 2.0}'
        - '{"sku": "AB-١", "count": 2}'
        - '{"sku": "AB-1\n", "count": 2}'
        - '{"sku": "AB-1", "count": true}'
        - '{"sku": "AB-1", "count": 0, "count": 1}'
        - '{"sku": "AB-1"}'
    assert: [{$ref: "#/assertionTemplates/order"}]
  - vars: {say: ['{"b": [1.0], "a": null}', '{"a": null, "b": [true]}', "no"]}
    assert: [{type: equals, value: {a: null, b: [1]}}]
  - vars: {say: ['{"a": 1}', '{"a": 2}', "no"]}
    assert: [{type: not-equals, value: {a: 1}}]
  - vars: {say: ["[1]", "{}", "no"]}
    assert: [{type: not-is-json, value: {type: array}}]
