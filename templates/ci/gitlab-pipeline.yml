include:
  - local: .gitlab/tracer-guard.yml
  # GitLab runs Auto DevOps by itself only in a project without this file.
  - template: Auto-DevOps.gitlab-ci.yml
    rules:
      - if: $AUTO_DEVOPS_EXPLICITLY_ENABLED == "1"
