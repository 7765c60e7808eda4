# Judges each merge request by the notes, pins and owners of its target branch.
# Turn on "Pipelines must succeed", and have code owners review this file.
# Set the CI variable TRACER_GUARD_GIT to the git URL of tracer-guard's source, and TRACER_GUARD_REV to a commit of it.
tracer-guard:
  stage: test
  image: rust:1
  # For more machines, add `parallel: 3`.
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
    GIT_SUBMODULE_STRATEGY: recursive
  before_script:
    # Outside the checkout, so that the merge request has no say in what gets built.
    - (cd / && cargo install --locked --no-default-features --rev "${TRACER_GUARD_REV:-v@VERSION@}" --git "${TRACER_GUARD_GIT:?set this variable}")
    # Install what the boundary tests need. Adapt this line to your project.
    - if grep -qs pytest SECURITY_NOTES.md; then apt-get update && apt-get install -y python3-pytest; fi
  script:
    # From the target project: in a fork's pipeline, `origin` is the fork.
    - git fetch "${CI_REPOSITORY_URL%"$CI_PROJECT_PATH.git"}$CI_MERGE_REQUEST_PROJECT_PATH.git" "+refs/heads/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME:refs/tracer-guard/target"
    - tracer-guard verify --base refs/tracer-guard/target --head "$CI_COMMIT_SHA" --shard "${CI_NODE_INDEX:-1}/${CI_NODE_TOTAL:-1}"@FLAGS@ --format junit >tracer-guard.xml || { cat tracer-guard.xml; false; }
  artifacts:
    when: always
    reports:
      junit: tracer-guard.xml
