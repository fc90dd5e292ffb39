# Copy to .github/workflows/destroy.yml. Set the repository variables TEARDOWN_GIT_URL and TEARDOWN_GIT_REV
# to where you keep this provider's source, and the commit to build.
name: destroy

on: workflow_dispatch

permissions:
  contents: read

# Never cancel a destroy for a newer one.
concurrency: destroy

jobs:
  destroy:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    env:
      TEARDOWN_REPORT_DIR: ${{ github.workspace }}/teardown-reports
      TEARDOWN_PROGRESS: stderr
      TEARDOWN_DEADLINE: 30m
    steps:
      - uses: actions/checkout@v4

      - uses: opentofu/setup-opentofu@v1
        with:
          tofu_wrapper: false

      - name: Install the provider
        env:
          URL: ${{ vars.TEARDOWN_GIT_URL }}
          REV: ${{ vars.TEARDOWN_GIT_REV }}
        run: |
          cargo install --locked --git "$URL" --rev "$REV" terraform-provider-teardown
          terraform-provider-teardown install

      # Sign in to your cloud here.

      - name: Destroy
        run: |
          tofu init -input=false
          # A pipe of the job's own is one that the provider may open, whichever user the job runs as.
          set -o pipefail
          tofu destroy -input=false -auto-approve 2>&1 | cat

      # Add --fail-on-leak to fail the job if something may still bill.
      - name: Put the receipt in the summary
        if: always()
        run: |
          mkdir -p "$TEARDOWN_REPORT_DIR"
          terraform-provider-teardown report "$TEARDOWN_REPORT_DIR" -o markdown >> "$GITHUB_STEP_SUMMARY"

      # It needs `aws` or `gcloud`, and credentials that may list.
      - name: Ask the cloud what is left
        if: always()
        run: terraform-provider-teardown verify "$TEARDOWN_REPORT_DIR" --wait 5m -o markdown >> "$GITHUB_STEP_SUMMARY"

      - name: Keep the reports
        if: always()
        uses: actions/upload-artifact@v4
        with:
          name: teardown-reports
          path: teardown-reports
          if-no-files-found: ignore
