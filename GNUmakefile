CARGO ?= cargo
TARGET_DIR := $(or $(CARGO_TARGET_DIR),target)

# The end-to-end tests mostly wait, so they run three to a core.
TEST_THREADS ?= $(shell echo $$((3 * $$(getconf _NPROCESSORS_ONLN))))
SEEDS ?= 0..200

.PHONY: test chaos docs bench demo

test:
	$(CARGO) test --locked --no-fail-fast -- --test-threads=$(TEST_THREADS)

chaos:
	TEARDOWN_CHAOS_SEEDS=$(SEEDS) $(CARGO) test --locked --test e2e chaos:: -- --nocapture

# Rewrites the generated parts of the manual.
docs:
	TEARDOWN_WRITE_DOCS=1 $(CARGO) test --locked --test e2e docs::

# CASES picks some of them, such as CASES="start 1000".
bench:
	$(CARGO) build --locked --release --package terraform-provider-teardown
	$(CARGO) bench --locked --bench teardown --target-dir $(TARGET_DIR)/bench -- $(abspath $(TARGET_DIR))/release/terraform-provider-teardown $(CASES)

demo:
	$(CARGO) build --locked --bins
	$(TARGET_DIR)/debug/demo $(TARGET_DIR)/debug/terraform-provider-teardown
