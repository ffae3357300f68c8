# All that a request may choose from. Paths are relative to this file.
suites: [] # folders with a suite.yaml; the bundled suites are always there
targets: {} # models and agents that any suite may be run against
tokens:
  - {name: admin, token_env: CALIBRANT_ADMIN_TOKEN, scopes: [admin]}
