# Copy to .github/workflows/calibrant.yml. docs/ci.md explains it.
name: Calibrant

on:
  pull_request:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read
  actions: read # to fetch the baseline

concurrency:
  group: calibrant-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

env:
  PACKAGE: calibrant @ git+https://github.com/YOUR-ORG/calibrant@COMMIT
  SUITE: evals
  LANE: default

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: pip install "$PACKAGE"

      - name: Fetch the baseline
        if: github.event_name == 'pull_request'
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          # A fork's branch can be called main too, so runs for pull requests are left out.
          id=$(gh run list --workflow calibrant.yml --branch main --status success --limit 100 \
            --json databaseId,event --jq 'map(select(.event != "pull_request"))[0].databaseId // ""')
          if [ -n "$id" ]; then
            gh run download "$id" --name calibrant --dir "$RUNNER_TEMP/baseline"
          else
            echo "::warning::No run on main has passed yet, so regressions are not checked."
          fi

      - name: Evaluate
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: |
          options=(--lane "$LANE" --subject "$GITHUB_SHA")
          if [ -d "$RUNNER_TEMP/baseline" ]; then options+=(--baseline "$RUNNER_TEMP/baseline"); fi
          # A run that is to be the baseline needs every case.
          if [ "$GITHUB_EVENT_NAME" != pull_request ]; then options+=(--no-stop-early); fi
          # The scorecard quotes answers, and the log would obey a line that starts with "::".
          evaluate() { calibrant run "$@" --out "$RUNNER_TEMP/out" >/dev/null; }

          status=0
          evaluate "$SUITE" "${options[@]}" || status=$?
          if [ "$status" = 3 ]; then
            # Ask again for the rows that timed out or erred, and only for those.
            # The agent's own crashes and timeouts stay on the record.
            status=0
            evaluate --resume latest || status=$?
          fi

          if [ -f "$RUNNER_TEMP/out/scorecard.md" ]; then
            cat "$RUNNER_TEMP/out/scorecard.md" >>"$GITHUB_STEP_SUMMARY"
          fi
          case "$status" in
            0) ;;
            1) echo "::error title=Blocked::The job summary has the reasons." ;;
            3) echo "::error title=Inconclusive::Too little was measured. See the job summary." ;;
            *) echo "::error title=Not evaluated::The log has the error." ;;
          esac
          exit "$status"

      # From a run on main that passed, this is the next baseline.
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: calibrant
          path: ${{ runner.temp }}/out
          overwrite: true
