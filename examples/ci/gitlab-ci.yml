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
    TEARDOWN_PROGRESS: $CI_PROJECT_DIR/teardown-progress.log
    TEARDOWN_DEADLINE: 30m
  script:
    - .teardown/bin/terraform-provider-teardown install
    - touch "$TEARDOWN_PROGRESS"
    - tail --follow --pid $$ "$TEARDOWN_PROGRESS" &
    - tofu init -input=false
    - tofu destroy -input=false -auto-approve
  artifacts:
    when: always
    paths: [teardown-reports]
