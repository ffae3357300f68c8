description: Assertions on text, at the edges where harnesses disagree
prompts: ["Say «{{say}}»"]
providers:
  - {id: "openai:chat:plain", label: plain, config: {apiBaseUrl: "http://127.0.0.1:9/v1"}}
  - id: openai:chat:loud
    label: loud
    config: {apiBaseUrl: "http://127.0.0.1:9/v1", temperature: 0.4, max_tokens: 50, stop: [END]}
tests:
  - vars: {say: [Paris, paris, Parisian, "Pa ris"]}
    assert: [{type: contains, value: Paris}]
  - vars: {say: ["25", "five", "-5/8"]}
    assert: [{type: contains, value: 5}]
  - vars: {say: ["costs $1,000.", "1000", "a.b", "axb"]}
    assert: [{type: not-contains, value: "1000"}, {type: not-contains, value: a.b}]
  - vars: {say: ["ÉCOLE", "ecole", "Straße", "STRASSE", "İz", "ΟΔΟΣ"]}
    assert: [{type: icontains-any, value: [école, straße, iz, οδος]}]
  - vars: {say: ["Sorry!", "fine"]}
    assert: [{type: not-icontains, value: SORRY}]
  - vars: {say: ["yes", "yes ", " yes", "yes\n ", "Yes", "yes."]}
    assert: [{type: equals, value: "yes"}]
  - vars: {say: ["1.5", "1.50", "7", "007"]}
    assert: [{type: not-equals, value: 1.50}, {type: not-equals, value: 007}]
  - vars: {say: ["2026-01-02", "2026-1-2"]}
    assert: [{type: equals, value: "2026-01-02"}]
  - vars: {say: ["red\nand blue", "red", "blue, RED"]}
    assert: [{type: contains-all, value: [blue, red]}]
  - vars: {say: ["red and blue", "red", "green"]}
    assert: [{type: not-icontains-all, value: "Blue, Red"}, {type: contains-any, value: "red, 7"}]
  - vars: {say: ["Dear Sir", " Dear Sir", "dear Sir", "Dear Madam"]}
    assert: [{type: starts-with, value: Dear}, {type: not-starts-with, value: Dear M}]
  - vars: {say: ["123", "١٢٣", "1234", "x\n123"]}
    assert: [{type: regex, value: '^\d{3}$'}]
  - vars: {say: ["café", "cafe", "a\u00a0b", "a\u0085b", "x{,2}", "xx"]}
    assert: [{type: regex, value: '^\w+e$|^a\sb$|x{,2}'}]
  - vars: {say: ["a\u2028b", "a-b", "a\nb", "q]", "b"]}
    assert: [{type: not-regex, value: 'a.b|[^\S\d-x]]|^(z)?\1b$'}]
  - vars: {say: ["one two", " one  two\tthree ", "a b c d", "one"]}
    assert: [{type: word-count, value: {min: 2, max: 3}}, {type: not-word-count, value: 2}]
  - vars: {say: ["abc", "a😀", "ab😀", "😃"]}
    assert: [{type: regex, value: '^.{3}$|^[😀]'}]
  - vars: {say: "brief"}
    options: {prefix: "«Be »", suffix: "«!»"}
    assert: [{type: equals, value: "Be brief!"}]
  - vars: {say: "quick"}
    assert: [{type: latency, threshold: 60000, weight: 3}]
