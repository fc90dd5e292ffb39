CARGO ?= cargo
TARGET_DIR := $(or $(CARGO_TARGET_DIR),target)

# The end-to-end tests mostly wait, so they run three to a core.
TEST_THREADS ?= $(shell echo $$((3 * $$(getconf _NPROCESSORS_ONLN))))
SEEDS ?= 0..200
# Each of these tests starts a control plane and a kubelet or two.
NODE_TEST_THREADS ?= $(shell echo $$((1 + $$(getconf _NPROCESSORS_ONLN))))

LONG := $(shell sed '/^\#/d' tests/e2e/long.txt)

.PHONY: test test-long test-nodes test-argocd test-kueue test-eks chaos chaos-sabotage docs golden bench demo playground

test:
	$(CARGO) test --locked --no-fail-fast -- --test-threads=$(TEST_THREADS) $(LONG:%=--skip %)

test-long:
	$(CARGO) test --locked --test e2e -- --test-threads=$(TEST_THREADS) $(LONG)

# Needs root. CASES picks some of the tests, such as CASES=hook.
test-nodes:
	$(CARGO) test --locked --test nodes -- --test-threads=$(NODE_TEST_THREADS) $(CASES)

# Needs root. TEARDOWN_TEST_ARGOCD picks another version, and CASES="--skip since_3" suits 2.x.
test-argocd:
	$(CARGO) test --locked --test argocd -- --test-threads=$(NODE_TEST_THREADS) $(CASES)

# Needs root, KUEUE_CHART and KUEUE_MANAGER.
test-kueue:
	$(CARGO) test --locked --test kueue -- --test-threads=$(NODE_TEST_THREADS) $(CASES)

# The EKS example against moto. Both tests mostly wait for the AWS provider's polls.
test-eks:
	$(CARGO) test --locked --test eks -- the_tools_are_installed
	unshare --net sh -ec 'ip link set lo up; $(CARGO) test --offline --locked --test eks -- --test-threads=2 $(CASES)'

chaos:
	TEARDOWN_CHAOS_SEEDS=$(SEEDS) $(CARGO) test --locked --test e2e chaos:: -- --nocapture

# FAULTS picks some of them, such as FAULTS="no-uid hangs".
chaos-sabotage:
	CARGO=$(CARGO) scripts/chaos-sabotage.sh $(FAULTS)

.PHONY: test-clean test-oracle

test-oracle:
	TEARDOWN_TEST_SEEDS=$(SEEDS) $(CARGO) test --locked --test e2e oracle::the_block -- --nocapture

test-clean:
	TEARDOWN_TEST_SEEDS=$(SEEDS) $(CARGO) test --locked --test e2e cluster::seeded:: -- --nocapture

# Rewrites the generated parts of the manual.
docs:
	TEARDOWN_WRITE_DOCS=1 $(CARGO) test --locked --lib docs::

# Records the reports and writes of the stories again, after a change that is meant.
golden:
	TEARDOWN_WRITE_GOLDEN=1 $(CARGO) test --locked --test e2e -- --test-threads=$(TEST_THREADS) stories:: cluster::example::

# CASES picks some of them, such as CASES="start 1000".
bench:
	$(CARGO) build --locked --release --package terraform-provider-teardown
	$(CARGO) bench --locked --package testbed --bench teardown -- $(abspath $(TARGET_DIR))/release/terraform-provider-teardown $(CASES)

demo:
	$(CARGO) build --locked --bins
	$(TARGET_DIR)/debug/demo $(TARGET_DIR)/debug/terraform-provider-teardown

# A shell in which to apply and destroy an example, such as EXAMPLE=kueue.
playground:
	$(CARGO) build --locked --bins
	$(TARGET_DIR)/debug/playground $(TARGET_DIR)/debug/terraform-provider-teardown $(EXAMPLE)

.PHONY: address dist test-dist test-matrix

# Such as ADDRESS=registry.terraform.io/example/teardown.
address:
	scripts/set-address.sh $(ADDRESS)

# GPG_FINGERPRINT signs it.
dist:
	scripts/dist.sh dist

.PHONY: cross-tools cross-check cross-link test-wine test-qemu

# For these three, TARGETS picks some of them, such as TARGETS=aarch64-apple-darwin.
cross-tools:
	scripts/cross.sh tools $(TARGETS)

cross-check:
	scripts/cross.sh check $(TARGETS)

cross-link:
	scripts/cross.sh link $(TARGETS)

# Needs Debian's wine and wine64.
test-wine:
	scripts/cross.sh wine $(CASES)

# Needs Debian's qemu-user.
test-qemu:
	scripts/cross.sh qemu $(CASES)

FROM_PACKAGE := $(CARGO) test --locked --test e2e

# `cargo install` builds the last commit.
test-dist: dist
	TEARDOWN_TEST_PACKAGE=$$(ls -t dist/*.zip | head -n 1) $(FROM_PACKAGE) dist::
	$(CARGO) install --locked --force --git file://$(CURDIR) --rev $$(git rev-parse HEAD) \
	  --target-dir $(TARGET_DIR)/installing --root $(TARGET_DIR)/installed terraform-provider-teardown
	TEARDOWN_TEST_PACKAGE=$(TARGET_DIR)/installed/bin/terraform-provider-teardown $(FROM_PACKAGE) dist::the_main_job

test-matrix:
	scripts/matrix.sh
