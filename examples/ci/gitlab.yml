# Add to .gitlab-ci.yml. It runs the tests on the job's own machine.
# Set the CI/CD variable REPRISE_DEB to the address of your copy of reprise's .deb package.
reprise:
  image: python:3.12-bookworm
  interruptible: true
  timeout: 30m
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0" # The merge base must be there.
  before_script:
    - curl -fsSL -o /tmp/reprise.deb "$REPRISE_DEB"
    - apt-get update && apt-get install -y /tmp/reprise.deb
  script:
    # --setup gives each tree its own dependencies.
    - reprise check --setup "pip install -r requirements.txt pytest"
      --format junit=reprise/junit.xml --format html=reprise/report.html
  artifacts:
    when: always
    paths: [reprise/]
    reports:
      junit: reprise/junit.xml
