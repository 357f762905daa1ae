# Copy to .github/workflows/reprise.yml. The job only submits and waits; a fleet runs the tests.
# Set the repository variable REPRISE_DEB to the address of your copy of reprise's .deb package, and
# the secret REPRISE_JOIN to the output of `reprise token create --role submit --name ci`.
# Pull requests from forks get no secrets, so they do not reach the fleet.
name: reprise
on:
  pull_request:
  merge_group:
permissions:
  contents: read
concurrency:
  group: reprise-${{ github.ref }}
  cancel-in-progress: true
jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      actions: read
      contents: read
      security-events: write # For SARIF. Without code scanning, drop this and the last step.
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # The merge base must be there.
          persist-credentials: false
      - name: Install reprise
        env:
          PACKAGE: ${{ vars.REPRISE_DEB }}
        run: |
          curl -fsSL -o "$RUNNER_TEMP/reprise.deb" "$PACKAGE"
          sudo apt-get install -y "$RUNNER_TEMP/reprise.deb"
      - name: Check
        env:
          REPRISE_JOIN: ${{ secrets.REPRISE_JOIN }}
        # --python names the agents' version. With exec, cancelling reaches reprise at once.
        run: exec reprise check --python python3.11 --format "sarif=$RUNNER_TEMP/reprise.sarif"
      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() }}
        with:
          sarif_file: ${{ runner.temp }}/reprise.sarif
