# One night of samebits on each runner, gated against the last good night.
# Copy it to .github/workflows/ in a repository that holds samebits, and edit RUNNERS.
# With samebits installed on the runners, a copy of scripts/nightly is all that the repository needs.
name: samebits nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      accept:
        description: Make this run the baseline, even if it fails
        type: boolean
        default: false

permissions:
  contents: read

# Each night starts from the state that the one before left.
concurrency: samebits-nightly

defaults:
  run:
    shell: bash

jobs:
  plan:
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    permissions: {}
    outputs:
      runners: ${{ steps.plan.outputs.runners }}
      night: ${{ steps.plan.outputs.night }}
    steps:
      - id: plan
        env:
          # Each is a runner's label, and also that machine's name and label in the reports.
          RUNNERS: '["ubuntu-24.04", "ubuntu-22.04"]'
        run: |
          echo "runners=$RUNNERS" >>"$GITHUB_OUTPUT"
          echo "night=$(date -u +%F).$GITHUB_RUN_NUMBER" >>"$GITHUB_OUTPUT"

  run:
    needs: plan
    strategy:
      fail-fast: false
      matrix:
        runner: ${{ fromJSON(needs.plan.outputs.runners) }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 75
    env:
      NIGHT: ${{ needs.plan.outputs.night }}
      MACHINE: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Test this runner
        run: scripts/nightly run --night "$NIGHT" --name "$MACHINE" --label "$MACHINE"
      - name: Hand on the report, or the reason why there is none
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: node-${{ matrix.runner }}
          path: samebits-nights/nights/${{ env.NIGHT }}/nodes
          overwrite: true
          retention-days: 7

  gate:
    needs: [plan, run]
    # Also after a runner has failed: the gate then names it.
    if: ${{ !cancelled() && needs.plan.result == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    permissions:
      contents: read
      actions: read # for the state of an earlier run
    env:
      NIGHT: ${{ needs.plan.outputs.night }}
      TONIGHT: samebits-nights/nights/${{ needs.plan.outputs.night }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Fetch the baseline and the earlier nights
        id: state
        env:
          GH_TOKEN: ${{ github.token }}
        # Only this branch's own: a pull request from a fork can upload an artifact of any name.
        run: |
          earlier=$(gh api "repos/$GITHUB_REPOSITORY/actions/artifacts?name=samebits-state&per_page=100" |
            jq --arg branch "$GITHUB_REF_NAME" '[.artifacts[] | select(.expired | not)
              | select(.workflow_run | .head_branch == $branch and .head_repository_id == .repository_id)]
              | max_by(.created_at) | .workflow_run.id // empty')
          if [[ -n $earlier ]]; then
            gh run download "$earlier" --repo "$GITHUB_REPOSITORY" --name samebits-state --dir samebits-nights
          fi
          if [[ ! -f samebits-nights/baseline.json.zst ]]; then
            echo "::warning title=No baseline::No night has passed yet, or the state has expired or was deleted."
          fi
      - name: Fetch tonight's reports
        uses: actions/download-artifact@v5
        with:
          pattern: node-*
          merge-multiple: true
          path: ${{ env.TONIGHT }}/nodes
      - name: Gate
        env:
          EXPECTED: ${{ join(fromJSON(needs.plan.outputs.runners), ',') }}
          ACCEPT: ${{ inputs.accept }}
        run: |
          status=0
          scripts/nightly gate --night "$NIGHT" --expect "$EXPECTED" || status=$?
          cat "$TONIGHT/summary.md" >>"$GITHUB_STEP_SUMMARY"
          if [[ $ACCEPT == true && $status != 0 ]]; then
            scripts/nightly accept --night "$NIGHT"
            echo "**Accepted as the new baseline.**" >>"$GITHUB_STEP_SUMMARY"
            status=0
          fi
          exit "$status"
      - name: Keep the page, the JUnit file and the report
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: samebits-night
          path: ${{ env.TONIGHT }}
          overwrite: true
      - name: Keep the baseline and the history
        # If fetching the state failed, this would replace it with an empty one.
        if: ${{ !cancelled() && steps.state.outcome == 'success' }}
        uses: actions/upload-artifact@v4
        with:
          name: samebits-state
          path: |
            samebits-nights/baseline.json.zst
            samebits-nights/nights/*/report.json.zst
            samebits-nights/nights/*/result
          overwrite: true
