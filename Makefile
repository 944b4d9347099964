# Each target installs what it needs and then builds. CMake alone also works:
#   cmake -B build -DMLIR_DIR=... && cmake --build build

SOURCES = $(shell git ls-files '*.h' '*.cpp' '*.c')
# What clang-tidy reads, as in `make tidy TIDY=lib/Runtime`.
TIDY := lib tools

.PHONY: build run test lint tidy format clean

build:
	@utils/setup build
	@test -f build/build.ninja || cmake --preset default
	cmake --build build

run: build
	build/bin/convnd-runner examples/layer.mlir --print-ir --verify --bench

test: build
	@utils/setup test
	cmake --build build --target check-convnd

lint: build
	@utils/setup lint
	@clang-format-22 --dry-run --Werror $(SOURCES)
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	@$(MAKE) --no-print-directory tidy

# Many checks walk all of a precompiled header, so files are read without it. That
# also shows that each includes what it uses.
tidy:
	@mkdir -p build/tidy
	@sed -E 's/-Xclang -include(-pch)? -Xclang [^ ]*cmake_pch[^ ]*//g' \
	  build/compile_commands.json >build/tidy/compile_commands.json
	find $(TIDY) -name '*.cpp' | xargs -n 1 -P $$(nproc) clang-tidy-22 -p build/tidy --quiet

format:
	@utils/setup lint
	@clang-format-22 -i $(SOURCES)
	.venv/bin/ruff format

clean:
	rm -rf build
