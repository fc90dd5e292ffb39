# Copy to .github/workflows/destroy.yml. Set the repository variables TEARDOWN_ZIP_URL and TEARDOWN_ZIP_SHA256
# to where you keep this provider's zip for linux_amd64, and its checksum.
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
          TEARDOWN_ZIP_URL: ${{ vars.TEARDOWN_ZIP_URL }}
          TEARDOWN_ZIP_SHA256: ${{ vars.TEARDOWN_ZIP_SHA256 }}
        run: |
          mkdir "$RUNNER_TEMP/teardown" && cd "$RUNNER_TEMP/teardown"
          curl --fail --silent --show-error --location --output provider.zip "$TEARDOWN_ZIP_URL"
          echo "$TEARDOWN_ZIP_SHA256  provider.zip" | sha256sum -c
          unzip -q provider.zip
          mv terraform-provider-teardown_v* terraform-provider-teardown
          ./terraform-provider-teardown install
          echo "$PWD" >> "$GITHUB_PATH"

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
