# Add to .gitlab-ci.yml. The job only submits and waits; a fleet runs the tests.
# Set the CI/CD variable REPRISE_DEB to the address of your copy of reprise's .deb package, and the
# masked variable REPRISE_JOIN to the output of `reprise token create --role submit --name ci`.
reprise:
  image: buildpack-deps:bookworm-scm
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
    # --python names the agents' version.
    - id=$(reprise check --python python3.11 --detach)
    - echo "$id" > sweep-id
    - reprise watch "$id" --format junit=reprise/junit.xml --format html=reprise/report.html
  after_script:
    # Some executors kill a cancelled job with no signal that it could act on.
    - if [ -s sweep-id ]; then reprise cancel "$(cat sweep-id)" || true; fi
  artifacts:
    when: always
    paths: [reprise/]
    reports:
      junit: reprise/junit.xml
