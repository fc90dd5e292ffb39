CARGO ?= cargo
TARGET_DIR := $(or $(CARGO_TARGET_DIR),target)

# The end-to-end tests mostly wait, so they run three to a core.
TEST_THREADS ?= $(shell echo $$((3 * $$(getconf _NPROCESSORS_ONLN))))
SEEDS ?= 0..200

.PHONY: test chaos demo

test:
	$(CARGO) test --locked --no-fail-fast -- --test-threads=$(TEST_THREADS)

chaos:
	TEARDOWN_CHAOS_SEEDS=$(SEEDS) $(CARGO) test --locked --test e2e chaos:: -- --nocapture

demo:
	$(CARGO) build --locked --bins
	$(TARGET_DIR)/debug/demo $(TARGET_DIR)/debug/terraform-provider-teardown
