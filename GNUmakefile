CARGO ?= cargo
TARGET_DIR := $(or $(CARGO_TARGET_DIR),target)

# The end-to-end tests mostly wait, so they run three to a core.
TEST_THREADS ?= $(shell echo $$((3 * $$(getconf _NPROCESSORS_ONLN))))

.PHONY: test demo

test:
	$(CARGO) test --locked --no-fail-fast -- --test-threads=$(TEST_THREADS)

demo:
	$(CARGO) build --locked --bins
	$(TARGET_DIR)/debug/demo $(TARGET_DIR)/debug/terraform-provider-teardown
