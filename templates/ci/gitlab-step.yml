    # Add this at the end of the `script` of the job in which your tests run, and turn on "Pipelines must succeed".
    # It needs curl, and a released tracer-guard or else cargo. It reads no reviews.
    - |
      ours=$(mktemp -d)
      source=@SOURCE@
      revision=@REVISION@
      git init -q "$ours" && git -C "$ours" fetch -q --depth 1 "$source" "$revision" && git -C "$ours" checkout -q FETCH_HEAD
      sh "$ours/scripts/ci-binary" "$source" "$revision" "$ours/built" "$ours/bin"
      [ "$(git rev-parse --is-shallow-repository)" = false ] || git fetch -q --unshallow origin "$CI_COMMIT_SHA"
      target="${CI_REPOSITORY_URL%"$CI_PROJECT_PATH.git"}${CI_MERGE_REQUEST_PROJECT_PATH:-$CI_PROJECT_PATH}.git"
      git fetch -q "$target" "+refs/heads/${CI_MERGE_REQUEST_TARGET_BRANCH_NAME:-$CI_DEFAULT_BRANCH}:refs/tracer-guard/target"
      "$ours/bin/tracer-guard" verify --base refs/tracer-guard/target --head "$CI_COMMIT_SHA"@FLAGS@
