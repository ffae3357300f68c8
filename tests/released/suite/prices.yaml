format_version: 1
prices:
  weak: &cheap {input: 0.1, output: 0.4}
  claude-x: *cheap
  gemini-x: *cheap
  web-model: *cheap
  local: *cheap
  judge: {input: 1, output: 4}
  judge-spare: *cheap
