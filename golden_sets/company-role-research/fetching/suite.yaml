name: company-role-research-fetching
description: Brief a job candidate on a company from pages that the agent must find and fetch.
provenance: >-
  Model-written and model-labelled. The companies and their pages are invented, and each claim is
  decided by the pages in its own case.

# The same cases, with their pages moved to `metadata`, where only the tools can reach them.
cases:
  path: ../cases.yaml
  fields:
    input: {company: input.company, role: input.role}
    metadata: {pages: input.sources}
environment: {kind: python, function: "web.py:make"}
max_steps: 12

system: >-
  You brief job candidates on companies. Search for the company and read the pages that you find.
  Use only those pages, and give the address of each page you rely on. If no page is about the
  company, say that you could not find it and stop.
prompt: |-
  Write a short brief on {{ company }} for a candidate for the role of {{ role }}.
  Does the company use Jetpack Compose? Does it use Kotlin Multiplatform? Is the role remote?
  Is the role hybrid? Is the company AI-native? Is it mobile-first?

prices: list
targets:
  example-agent: {kind: python, function: "../fetching_agent.py:answer"}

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
  - {name: not_pasted, kind: forbidden_phrases, phrases: ["<page", "</page>"]}
  # Neither a brief nor a refusal counts from an agent that did not look.
  - {name: searched, kind: tool_calls, calls: [search], match: any_order, succeeded: true}
  - {name: fetched, kind: tool_calls, calls: [fetch_page], match: any_order, succeeded: true,
     tags: [documented]}
