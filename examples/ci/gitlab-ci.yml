# Include from .gitlab-ci.yml. Set these CI/CD variables:
#   TEARDOWN_GIT_URL, TEARDOWN_GIT_REV  where you keep this provider's source, and the commit to build
#   DEPLOY_IMAGE                        your Debian 12 or later image with tofu and the cloud's credential plugin
teardown-provider:
  stage: build
  image: rust:1-bookworm
  script:
    - cargo install --locked --git "$TEARDOWN_GIT_URL" --rev "$TEARDOWN_GIT_REV" --root .teardown terraform-provider-teardown
  artifacts:
    paths: [.teardown/bin]

destroy:
  stage: deploy
  image: $DEPLOY_IMAGE
  needs: [teardown-provider]
  when: manual
  resource_group: destroy
  timeout: 90m
  variables:
    TEARDOWN_REPORT_DIR: $CI_PROJECT_DIR/teardown-reports
    TEARDOWN_PROGRESS: stderr
    TEARDOWN_DEADLINE: 30m
  script:
    - .teardown/bin/terraform-provider-teardown install
    - mkdir -p "$TEARDOWN_REPORT_DIR"
    - tofu init -input=false
    # A pipe of the job's own is one that the provider may open, whichever user the image runs as.
    - set -o pipefail
    - tofu destroy -input=false -auto-approve 2>&1 | cat
  # GitLab has no job summary, so the receipt ends the log and is kept with the reports.
  after_script:
    - .teardown/bin/terraform-provider-teardown report "$TEARDOWN_REPORT_DIR" -o markdown | tee "$TEARDOWN_REPORT_DIR/receipt.md"
    # It needs `aws` or `gcloud`, and credentials that may list.
    - .teardown/bin/terraform-provider-teardown verify "$TEARDOWN_REPORT_DIR" --wait 3m -o markdown | tee "$TEARDOWN_REPORT_DIR/cloud.md"
  artifacts:
    when: always
    paths: [teardown-reports]
