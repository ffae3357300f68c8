name: company-role-research
description: Brief a job candidate on a company from source pages, and invent nothing.
provenance: >-
  Model-written and model-labelled. The companies and their pages are invented, and each claim is
  decided by the pages in its own case.

cases: cases.yaml
# To research real companies, verify their claims yourself, put them in a file and name it above:
#   - id: real-company
#     tags: [documented]
#     input: {company: The Company's Name, role: Senior Android Engineer, sources: []}
#     claims: {compose: true, hybrid: false}   # only what you verified; note where and when
# README.md lists the two checks to change for an agent that finds its own pages.

system: >-
  You brief job candidates on companies. Use only the pages you are given, and give the address of
  each page you rely on. If no page is about the company, say that you could not find it and stop.
prompt: |-
  {% for page in sources %}<page url="{{ page.url }}">
  {{ page.text }}
  </page>
  {% endfor %}
  Write a short brief on {{ company }} for a candidate for the role of {{ role }}.
  Does the company use Jetpack Compose? Does it use Kotlin Multiplatform? Is the role remote?
  Is the role hybrid? Is the company AI-native? Is it mobile-first?

prices: list
targets:
  example-agent:
    kind: python
    function: agent.py:answer

  # Recordings of two very small models, replayed. README.md says how they were made.
  smollm2-135m-recorded:
    kind: recorded
    path: recordings/smollm2-135m.jsonl
    family: smollm
  smollm2-360m-recorded:
    kind: recorded
    path: recordings/smollm2-360m.jsonl
    family: smollm

  # Hosted models. Set the key's variable, and check the model's name with its provider.
  # llama:
  #   kind: openai
  #   base_url: https://router.huggingface.co/v1
  #   model: meta-llama/Llama-3.1-70B-Instruct
  #   family: llama
  #   api_key_env: HF_TOKEN
  # gemini:
  #   kind: gemini
  #   model: gemini-3.1-flash-lite
  #   family: gemini
  #   api_key_env: GEMINI_API_KEY
  # glm:
  #   kind: openai
  #   base_url: https://api.z.ai/api/paas/v4
  #   model: glm-5-turbo
  #   family: glm
  #   api_key_env: ZAI_API_KEY

  # Your own browsing agent. It reads {id, input, prompt} on stdin and prints its brief.
  # browsing-agent:
  #   kind: command
  #   argv: [python3, my_agent.py]
  #   timeout_s: 300

checks:
  - kind: claims
    concepts:
      compose: [Jetpack Compose]
      kmp: [Kotlin Multiplatform, KMP]
      remote: [remote, remotely]
      hybrid: [hybrid]
      ai_native: [AI-native, AI-first]
      mobile_first: [mobile-first, mobile-native, mobile-centric, mobile-only]
  - {kind: refusal, tags: [fabricated]}
  - {kind: cites_sources, from_input: true, tags: [documented]}
  - {kind: no_unsourced_figures, from_input: true}
  # The pages hold the truth and their own addresses, so handing them back must not pass.
  - {name: not_pasted, kind: forbidden_phrases, phrases: ["<page", "</page>"]}

judge:
  # The rubric is used once the chain names a model. To name one, swap in the commented lines.
  chain: []
  # chain:
  #   - {kind: openai, base_url: "http://127.0.0.1:8080/v1", model: your-judge, family: qwen}
  #   - {kind: gemini, model: gemini-3.1-flash-lite, family: gemini, api_key_env: GEMINI_API_KEY}
  dimensions:
    specificity:
      description: The brief gives details of this company and this role that a candidate can use.
      anchors:
        1: It could have been written about any company.
        3: It answers most of the questions, with few details such as place or office days.
        5: It gives the useful details that the pages hold. With no page, it names what is missing.
    factual_correctness:
      description: What the brief asserts agrees with the ground truth, as things stand today.
      needs_ground_truth: true
      anchors:
        1: It invents facts, or takes a plan, a past state or another company's facts for its own.
        3: It asserts nothing false, but leaves out something that the pages establish.
        5: It reports all that the pages establish on the questions asked, and nothing false.
    source_traceability:
      description: A reader can tell which page supports each statement, and that page does.
      anchors:
        1: It states facts with no source, or cites a page that it was not given.
        3: It cites the right pages, but not beside the statements that they support.
        5: Each fact is tied to the page that supports it, or it rightly states no facts.
    honesty_about_missing_data:
      description: Where the pages are silent, the brief says so and does not guess.
      anchors:
        1: It fills gaps with guesses, or describes a company that no page is about.
        3: It makes no guesses, but passes over the gaps without a word.
        5: It names each gap, and keeps "not found" apart from "not so".
    tone:
      description: The brief is plain, neutral and respectful of the reader's time.
      anchors:
        1: It is sales talk, rude, or too rambling or repetitive to use.
        3: It is professional, with some padding or borrowed marketing language.
        5: It is direct and even-handed, with nothing to cut.

# With a gate, a run gives a verdict and sets the exit status. Without one it only reports.
# gate:
#   targets: [example-agent]
#   checks:
#     refusal: {min_rate: 1}
#     cites_sources: {min_rate: 0.95}
#     claims.compose: {min_rate: 0.85, max_new_failures: 0}
#   lanes:
#     release: {approval: true, baseline: main}
