# Each target installs what it needs and then builds. CMake alone also works:
#   cmake -B build -DMLIR_DIR=... && cmake --build build

EXAMPLE := conv -n 8 -c 64 -H 56 -W 56 -k 64 -y 3 -x 3 -p 1 -q 1 -F 1 \
  --in_layout NHWC --fil_layout NHWC --out_layout NHWC
SOURCES = $(shell git ls-files '*.h' '*.cpp' '*.c')

.PHONY: build run test lint format clean

build:
	@utils/setup build
	@test -f build/build.ninja || cmake --preset default
	cmake --build build

run: build
	build/bin/convnd-runner --problem='$(EXAMPLE)' --constant=1 --print-ir --verify --bench

test: build
	@utils/setup test
	cmake --build build --target check-convnd

lint: build
	@utils/setup lint
	@clang-format-22 --dry-run --Werror $(SOURCES)
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	run-clang-tidy-22 -p build -quiet -hide-progress '^$(CURDIR)/(lib|tools)/'

format:
	@utils/setup lint
	@clang-format-22 -i $(SOURCES)
	.venv/bin/ruff format

clean:
	rm -rf build
