# GitLab starts no pipeline for tracer-guard's jobs alone. Delete this job once you have one of your own.
start-pipeline:
  stage: @STAGE@
  inherit:
    default: [tags]
  variables:
    GIT_STRATEGY: none
  script: ["true"]
