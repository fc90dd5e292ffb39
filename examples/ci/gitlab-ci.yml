# Include from .gitlab-ci.yml. Set these CI/CD variables:
#   TEARDOWN_ZIP_URL, TEARDOWN_ZIP_SHA256  where you keep this provider's zip for linux_amd64, and its checksum
#   DEPLOY_IMAGE                           your image with tofu, curl, unzip and the cloud's credential plugin
destroy:
  stage: deploy
  image: $DEPLOY_IMAGE
  when: manual
  resource_group: destroy
  timeout: 90m
  variables:
    TEARDOWN_REPORT_DIR: $CI_PROJECT_DIR/teardown-reports
    TEARDOWN_PROGRESS: stderr
    TEARDOWN_DEADLINE: 30m
  before_script:
    - mkdir .teardown
    - curl --fail --silent --show-error --location --output .teardown/provider.zip "$TEARDOWN_ZIP_URL"
    - echo "$TEARDOWN_ZIP_SHA256  .teardown/provider.zip" | sha256sum -c
    - unzip -q .teardown/provider.zip -d .teardown
    - mv .teardown/terraform-provider-teardown_v* .teardown/terraform-provider-teardown
    - .teardown/terraform-provider-teardown install
  script:
    - mkdir -p "$TEARDOWN_REPORT_DIR"
    - tofu init -input=false
    # A pipe of the job's own is one that the provider may open, whichever user the image runs as.
    - set -o pipefail
    - tofu destroy -input=false -auto-approve 2>&1 | cat
  # GitLab has no job summary, so the receipt ends the log and is kept with the reports.
  after_script:
    - .teardown/terraform-provider-teardown report "$TEARDOWN_REPORT_DIR" -o markdown | tee "$TEARDOWN_REPORT_DIR/receipt.md"
    # It needs `aws` or `gcloud`, and credentials that may list.
    - .teardown/terraform-provider-teardown verify "$TEARDOWN_REPORT_DIR" --wait 3m -o markdown | tee "$TEARDOWN_REPORT_DIR/cloud.md"
  artifacts:
    when: always
    paths: [teardown-reports]
