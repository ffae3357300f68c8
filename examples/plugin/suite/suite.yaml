name: shop
cases: cases.jsonl
targets:
  keywords:
    kind: faq
    answers: {open: We open at 9., return: You have 30 days.}
checks:
  - {kind: contains}
  - {kind: word_count, most: 20}
gate:
  checks: {word_count: {min_rate: 1}}
