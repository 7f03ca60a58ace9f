# A thin front over the CMake presets. Each target installs what it needs; `make help` lists them.

DEMO := examples/demo
ifndef MODEL
  MODEL := $(DEMO)/model.tflite
  LABELS ?= $(DEMO)/labels.txt
endif
INPUT ?= $(DEMO)/star.png

BIG_FIVE := build/big_five
SPEED_SET ?= ../shared/models/speed_set.txt
FIELD_DIR ?= build-field
FIELD_SET ?= convnext_tiny efficientnet_b0 magika minilm_16 minilm_128 minilm_int8_128 mobilenet_v3_large ocr_detect ocr_read piper_tts resnet50 silero_vad vit_b_32
FIELD_FILES := $(FIELD_SET:%=$(FIELD_DIR)/%/model.onnx)
BENCH_SETS = --set "speed set" $(BIG_FIVE) $(wildcard $(SPEED_SET)) $(if $(FIELD_FILES),--set "field set" $(FIELD_FILES))

FUZZ_SECONDS ?= 600
# The likeliest to have a finding run first.
FUZZ_TARGETS ?= onnx tflite gguf nnapi nnpackage inputs tables

ONNX_DIR ?= build-onnx
ONNX_SET ?= minilm resnet18 resnet50 vit_base whisper_encoder distilgpt2 minilm_int8 resnet18_int8 resnet18_int8_qoperator
export EXPORT_VENV ?= $(ONNX_DIR)/venv

export CMAKE_BUILD_PARALLEL_LEVEL ?= $(shell getconf _NPROCESSORS_ONLN)
export CTEST_PARALLEL_LEVEL ?= $(CMAKE_BUILD_PARALLEL_LEVEL)

WHEELS ?= x86_64 aarch64

ARCHITECTURE = $(shell dpkg --print-architecture)
SETUP := scripts/setup.sh
PYTHON := .venv/bin/python
PYTEST := $(PYTHON) -m pytest --numprocesses $(CTEST_PARALLEL_LEVEL)

# Debian 13's Arm Compute Library, unpacked for the cross build and for this machine.
ACL_ARM := $(CURDIR)/build-sysroot/arm64
ACL_HOST := $(CURDIR)/build-sysroot/host
FETCH_ACL_HOST := scripts/sysroot.sh "$(ACL_HOST)" $(ARCHITECTURE) libarm-compute-dev

# Sanitizers can check only the kernels that this processor runs.
HAS_AVX512 = $(if $(shell grep -m 1 -ow avx512f /proc/cpuinfo),ON,OFF)

# $(call test-preset,NAME[,FLAGS]): build everything in a preset and run its C++ tests.
define test-preset
	cmake --preset $(1) -DPLAIT_BUILD_TESTS=ON $(2)
	cmake --build --preset $(1)
	XDG_CACHE_HOME=$${XDG_CACHE_HOME:-$(CURDIR)/build/cache} ctest --preset $(1) --no-tests=error
endef

.NOTPARALLEL:
.PHONY: build build-arm build-sanitized wheel wheels deb demo demo-model operator-table reference test test-wheel test-wheels test-ray test-deb test-browser test-arm test-acl test-oclgrind test-sanitize test-threads fuzz lint format check-tutorial check-onnx check-quantization check-applications check-architectures check-training bench bench-training bench-decoding bench-gguf bench-frames bench-scheduler bench-scale bench-arm-loops clean help

build: ## Build build/bin/plait and build/lib/libplait.so
	@$(SETUP) build pip
	test -f build/build.ninja || cmake --preset release -DPLAIT_BUILD_TESTS=OFF
	cmake --build --preset release --target plait_all

build-arm: ## Cross-build the same for 64-bit Arm, in build-arm/
	@$(SETUP) build arm
	test -f build-arm/build.ninja || cmake --preset arm -DPLAIT_BUILD_TESTS=OFF
	cmake --build --preset arm

wheel: ## Build the Python package as a wheel, in build/dist/
	@$(SETUP) build python
	rm -rf build/dist
	$(PYTHON) -m pip wheel --disable-pip-version-check --no-build-isolation --no-deps --wheel-dir build/dist .

wheels: ## Build the manylinux wheels, for Python 3.10 and later, in dist/ [WHEELS="x86_64 aarch64"]
	@$(SETUP) manylinux
	for architecture in $(WHEELS); do scripts/manylinux/build.sh $$architecture || exit; done

deb: ## Build the Debian package, and on a PC also the one for arm64, in dist/
	@$(SETUP) build package $(if $(filter amd64,$(ARCHITECTURE)),arm)
	rm -f dist/*.deb
	for architecture in $(sort $(ARCHITECTURE) arm64); do scripts/deb.sh $$architecture || exit; done

demo: ## Classify the bundled picture, or your own: MODEL=... INPUT=... [LABELS=...]
	@$(SETUP) build pip
	test -f build/build.ninja || cmake --preset release -DPLAIT_BUILD_TESTS=OFF
	cmake --build --preset release --target plait_cli
	build/bin/plait run "$(MODEL)" --input "$(INPUT)" $(if $(LABELS),--labels "$(LABELS)")

demo-model: ## Train the bundled model again
	@$(SETUP) python
	OPENBLAS_NUM_THREADS=1 PYTHONPATH=tools $(PYTHON) $(DEMO)/train.py

test: ## Run the C++ and Python tests
	@$(SETUP) build test python cases
	$(call test-preset,release)
	$(PYTEST)

test-wheel: wheel ## Install the wheel, and the latest commit, in clean environments, and run a model there
	@$(SETUP) test
	scripts/test_wheel.sh build/dist/*.whl

test-wheels: wheels ## Run a model from each manylinux wheel, on glibc 2.28 and without a compiler
	@$(SETUP) qemu
	for architecture in $(WHEELS); do scripts/manylinux/test.sh $$architecture || exit; done

test-ray: wheel ## Run the Ray Data example on two local workers
	scripts/test_ray.sh build/dist/*.whl

test-deb: deb ## Unpack the Debian packages, and run a model from each
	scripts/test_deb.sh

test-browser: build ## Click through the HTML report in Chromium
	@$(SETUP) test python browser
	$(PYTHON) -m pytest tests/cli/test_html_in_browser.py

test-arm: build ## Test the Arm build under qemu [PLAIT_TEST_CASES=10 PLAIT_SEEDS=1]
	@$(SETUP) build test arm python
	cmake --preset arm -DPLAIT_BUILD_TESTS=ON
	cmake --build --preset arm --target plait_all backends_test
	PLAIT_TEST_CASES=$(or $(PLAIT_TEST_CASES),10) ctest --preset arm --no-tests=error
	PLAIT_SEEDS=$(or $(PLAIT_SEEDS),1) $(PYTEST) tests/emulated

build-sanitized: ## Compile what test-sanitize and test-threads run
	@$(SETUP) build test sanitize
	cmake --preset asan -DPLAIT_BUILD_TESTS=ON -DPLAIT_AVX512=$(HAS_AVX512)
	cmake --build --preset asan
	cmake --preset tsan -DPLAIT_BUILD_TESTS=ON
	cmake --build --preset tsan

test-sanitize: ## Run the C++ tests under AddressSanitizer and UBSan
	@$(SETUP) build test sanitize
	$(call test-preset,asan,-DPLAIT_AVX512=$(HAS_AVX512))

test-threads: ## Run the C++ tests that involve threads under ThreadSanitizer
	@$(SETUP) build test sanitize
	$(call test-preset,tsan)

test-acl: ## Test acl_neon under qemu and acl_cl over PoCL [ACL_CASES=20 for a long run]
	@$(SETUP) build test arm python
	scripts/sysroot.sh "$(ACL_ARM)" arm64 libarm-compute-dev
	$(FETCH_ACL_HOST)
	cmake --preset arm -DPLAIT_BUILD_TESTS=ON -DPLAIT_ACL_ROOT="$(ACL_ARM)"
	cmake --build --preset arm --target plait_cli plait_acl_neon plait_acl_cl backends_test
	cmake --preset release -DPLAIT_BUILD_TESTS=ON -DPLAIT_ACL_ROOT="$(ACL_HOST)"
	cmake --build --preset release --target plait_all pocl_shim backends_test nnapi_test
	scripts/test_acl.sh $(ACL_CASES)
	LD_LIBRARY_PATH="$(CURDIR)/build/tests/pocl_shim" build/tests/compat/nnapi/nnapi_test --gtest_brief=1 --gtest_filter='Devices.*'
	$(PYTEST) tests/nnfw/test_acl_layout.py

test-oclgrind: ## Run a few cases of the opencl tests under Oclgrind's race and bounds checks
	@$(SETUP) build test oclgrind
	cmake --preset release -DPLAIT_BUILD_TESTS=ON
	cmake --build --preset release --target backends_test opencl_test
	scripts/test_oclgrind.sh

fuzz: ## Fuzz the parsers and NNAPI [FUZZ_SECONDS=600, for each of FUZZ_TARGETS="tflite onnx ..."]
	@$(SETUP) build test sanitize python
	cmake --preset fuzz
	cmake --build --preset fuzz
	PYTHONPATH=tools $(PYTHON) -m tests.fuzz.seeds build-fuzz/seeds
	tests/fuzz/run.sh $(FUZZ_SECONDS) $(FUZZ_TARGETS)

operator-table: build ## Write the tables of docs/operators.md again, and pin ONNX's node tests
	@$(SETUP) test python
	PYTHONPATH=tools $(PYTHON) -m tests.differential.operator_table
	PYTHONPATH=tools $(PYTHON) -m tests.onnx.operator_table

reference: ## Write docs/reference-*.md again, from the headers and docstrings
	@$(SETUP) build python
	$(PYTHON) -m scripts.reference

lint: ## Check format, lint and types [PATHS=...]
	@$(SETUP) build test arm lint python
	cmake --preset arm -DPLAIT_BUILD_TESTS=ON
	@$(FETCH_ACL_HOST) || echo "Without the Compute Library, clang-tidy skips src/backends/acl." >&2
	cmake --preset release -DPLAIT_BUILD_TESTS=ON -DPLAIT_ACL_ROOT="$(ACL_HOST)"
	$(PYTHON) scripts/lint.py $(PATHS)

format: ## Format the sources in place [PATHS=...]
	@$(SETUP) lint python
	$(PYTHON) scripts/lint.py --format $(PATHS)

$(BIG_FIVE)/made: bench/big_five.py bench/layers.py tools/tflite_writer.py
	@$(SETUP) python
	PYTHONPATH=tools $(PYTHON) -m bench.big_five $(@D)
	touch $@

$(ONNX_DIR)/%/model.onnx:
	@$(SETUP) export
	$(EXPORT_VENV)/bin/python -m bench.onnx_set.export $(@D)

$(FIELD_DIR)/%/model.onnx:
	@$(SETUP) export
	$(EXPORT_VENV)/bin/python -m bench.onnx_set.field $(@D)

$(ONNX_DIR)/minilm_int8/model.onnx: $(ONNX_DIR)/minilm/model.onnx
$(ONNX_DIR)/resnet18_int8/model.onnx: $(ONNX_DIR)/resnet18/model.onnx
$(ONNX_DIR)/resnet18_int8_qoperator/model.onnx: $(ONNX_DIR)/resnet18/model.onnx

check-tutorial: ## Follow docs/tutorial.md in a copy of this checkout, which downloads a model
	@$(SETUP) pip
	python3 -m tests.docs.follow docs/tutorial.md

check-onnx: build $(ONNX_SET:%=$(ONNX_DIR)/%/model.onnx) ## Export real models, and check them against ONNX Runtime [ONNX_SET="minilm ..."]
	@$(SETUP) python
	OPENBLAS_NUM_THREADS=1 $(PYTHON) -m bench.onnx_set.check $(filter %.onnx,$^)

check-quantization: build $(ONNX_DIR)/resnet18/model.onnx $(ONNX_DIR)/minilm/model.onnx ## Quantize real models beside ONNX Runtime's quantizer [CHECK_FLAGS=--help]
	@$(SETUP) export
	PYTHONPATH=build/python $(EXPORT_VENV)/bin/python -m bench.onnx_set.quantize $(filter %.onnx,$^) $(CHECK_FLAGS)

check-applications: build ## Run published applications of ONNX Runtime on plait, and compare [CHECK_FLAGS=--help]
	$(MAKE) wheels WHEELS=x86_64
	@$(SETUP) python
	$(PYTHON) -m bench.applications.check dist/plait-*_x86_64.whl $(CHECK_FLAGS)

check-architectures: build ## Check GGUF's architectures against transformers, with seeded weights
	@$(SETUP) export
	PYTHONPATH=build/python $(EXPORT_VENV)/bin/python -m tests.language.check_transformers

check-training: build ## Check that training gives PyTorch's losses
	@$(SETUP) export
	PYTHONPATH=build/python $(EXPORT_VENV)/bin/python -m bench.training.check

bench: build $(if $(MODELS),,$(BIG_FIVE)/made $(FIELD_FILES)) ## Time plait beside the fastest other runtime on each model [MODELS="a.tflite b.onnx dir/ ..."] [BENCH_FLAGS=--help]
	@$(SETUP) python
	@$(SETUP) peers || echo "OpenVINO and MNN could not be installed: measuring without them." >&2
	@$(if $(MODELS)$(wildcard $(SPEED_SET)),,echo "There is no $(SPEED_SET): the speed set is the big five alone." >&2)
	OPENBLAS_NUM_THREADS=1 PYTHONPATH=build-peers $(PYTHON) -m bench $(or $(MODELS),$(BENCH_SETS)) --report build/bench-report.md --json build/bench-results.json $(BENCH_FLAGS)

bench-decoding: build ## Time decoders' tokens, each at a new length, beside ONNX Runtime MODELS="a.onnx ..." [BENCH_FLAGS=--help]
	@$(SETUP) python
	OPENBLAS_NUM_THREADS=1 PYTHONPATH=build/python $(PYTHON) -m bench.decoding $(MODELS) $(BENCH_FLAGS)

bench-gguf: build ## Time language models beside llama.cpp MODELS="float16.gguf quantized.gguf ..." [BENCH_FLAGS=--help]
	@$(SETUP) python
	test -d build/llama-cpp || $(PYTHON) -m pip install --quiet --no-deps --target build/llama-cpp llama-cpp-python==0.3.38 diskcache==5.6.4
	OPENBLAS_NUM_THREADS=1 PYTHONPATH=build/python:build/llama-cpp $(PYTHON) -m bench.gguf_decoding $(MODELS) $(BENCH_FLAGS)

bench-training: build $(BIG_FIVE)/made ## Time a step of MobileNetV2 beside onert and PyTorch [BENCH_FLAGS=--help]
	@$(SETUP) export
	OPENBLAS_NUM_THREADS=1 PYTHONPATH=build/python $(EXPORT_VENV)/bin/python -m bench.training.race $(BIG_FIVE)/mobilenet_v2/model.tflite $(BENCH_FLAGS)

bench-frames: build ## Time binding a camera's frame beside OpenCV, and compare the results [BENCH_FLAGS=--help]
	@$(SETUP) python
	test -d build/opencv || $(PYTHON) -m pip install --quiet --no-deps --target build/opencv opencv-python-headless
	OPENBLAS_NUM_THREADS=1 PYTHONPATH=tools:build/python:build/opencv $(PYTHON) -m bench.frames $(BENCH_FLAGS)

bench-scheduler: ## Time HEFT and the parallel executor on two simulated devices
	@$(SETUP) build test
	cmake --preset release -DPLAIT_BUILD_TESTS=ON
	cmake --build --preset release --target scheduler_bench
	build/bench/scheduler_bench

bench-scale: build ## Time loading and planning on graphs of up to 100,000 operators
	@$(SETUP) python
	OPENBLAS_NUM_THREADS=1 PYTHONPATH=tools $(PYTHON) -m bench.scale

bench-arm-loops: build-arm ## Count the NEON loops' spills, and estimate their speed
	@$(SETUP) mca python
	$(PYTHON) -m bench.arm_loops build-arm

clean: ## Remove the build folders
	rm -rf build build-*/

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)
