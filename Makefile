# Thin over CMake. Each target first installs the Debian or Ubuntu packages that it lacks.
BUILD ?= build
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
# An interpreter that has python/tests/requirements.txt. By default, `make test` makes an environment with them.
PYTHON ?= $(abspath $(BUILD))/venv/bin/python

needs := cli/packaging/install-dependencies
# CMake fetches NVIDIA's tools with pip where they are missing. All else works without them.
needs_pip := command -v nvdisasm >/dev/null || python3 -m pip --version >/dev/null 2>&1 || $(needs) pip || true
has_pytest = $(PYTHON) -c 'import nanobind, numpy, pytest' 2>/dev/null
warpcast := $(BUILD)/warpcast
# The tests' assertions cost time, so they have a folder of their own, and $(warpcast) never holds them.
folder = $(BUILD)
test: folder = $(BUILD)/checked
# The generator can only be chosen for a new folder.
generator = $$([ ! -f $(folder)/CMakeCache.txt ] && command -v ninja >/dev/null && echo -GNinja)
configure = cmake -S . -B $(folder) $(generator) --log-level=WARNING
compile = cmake --build $(folder) --parallel $(JOBS)

.PHONY: all demo test bench install package lint clean
.NOTPARALLEL:

all:
	@$(needs) build
	@$(needs_pip)
	@$(configure) $$([ -f $(BUILD)/CMakeCache.txt ] || echo -DWARPCAST_TESTS=OFF) $(CMAKE_FLAGS)
	@$(compile) --target warpcast

demo: all
	@cli/packaging/demo $(warpcast)

test:
	@$(needs) build test python
	@$(needs_pip)
	@$(has_pytest) || python/tests/make-environment $(BUILD)/venv || echo "The Python package is not tested"
	@$(configure) -DWARPCAST_TESTS=ON -DWARPCAST_CHECKED=ON -DPython_EXECUTABLE=$(PYTHON) \
	  -DWARPCAST_PYTHON=$$($(has_pytest) && echo ON || echo OFF) $(CMAKE_FLAGS)
	@$(compile)
	ctest --test-dir $(folder) --parallel $(JOBS) --output-on-failure --no-tests=error

bench:
	@$(needs) build test
	@$(configure) -DWARPCAST_TESTS=ON $(CMAKE_FLAGS)
	@$(compile) --target warpcast warpcast_benchmarks
	$(BUILD)/tests/warpcast_benchmarks $(BENCH_FLAGS)

install: all
	cmake --install $(BUILD) --strip $(if $(PREFIX),--prefix "$(PREFIX)")

package: all
	@$(needs) package
	cd $(BUILD) && cpack

lint:
	@.ci/lint

clean:
	rm -rf $(BUILD)
