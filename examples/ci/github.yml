# Copy to .github/workflows/reprise.yml. It runs the tests on the job's own machine.
# Set the repository variable REPRISE_DEB to the address of your copy of reprise's .deb package.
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
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # The merge base must be there.
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install reprise
        env:
          PACKAGE: ${{ vars.REPRISE_DEB }}
        run: |
          curl -fsSL -o "$RUNNER_TEMP/reprise.deb" "$PACKAGE"
          sudo apt-get install -y "$RUNNER_TEMP/reprise.deb"
      - name: Check
        # --setup gives each tree its own dependencies. With exec, cancelling reaches reprise at once.
        run: >-
          exec reprise check --setup "pip install -r requirements.txt pytest"
          --format "junit=$RUNNER_TEMP/reprise/junit.xml"
          --format "html=$RUNNER_TEMP/reprise/report.html"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: reprise
          path: ${{ runner.temp }}/reprise
