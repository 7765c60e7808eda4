      # Add this at the end of the job in which your tests run, and make that job a required check.
      # For approval by review, the job also needs `permissions: pull-requests: read`, and a new run after the review.
      - run: @FETCH@
      - uses: @ACTION@
        if: github.event.pull_request || github.event.merge_group
        with:
          shard: 1/1
          trust-unsigned: @TRUST@
