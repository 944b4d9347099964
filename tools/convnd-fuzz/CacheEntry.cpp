// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Fuzzes what follows a cache entry's checksum, which is also what an object
// compiled ahead of time holds.

#include "ConvNd/Runtime/Serialize.h"
#include "ConvNd/Runtime/Sizes.h"
#include "Fuzzer.h"

using namespace mlir::convnd::runtime;

static void fuzz(std::string_view input) {
  Result<Program> program = deserialize(input);
  if (program.failed())
    return;
  std::string bytes = serialize(*program);
  Result<Program> again = deserialize(bytes);
  require(!again.failed() && serialize(*again) == bytes,
          "a program reads back as it was written");

  for (int64_t dynamic : {int64_t(0), int64_t(9), int64_t(1) << 40}) {
    std::vector<InputSize> inputs;
    for (const Port &port : program->inputs) {
      inputs.push_back({getStaticShape(*program, port), dynamic});
      for (int64_t &extent : inputs.back().shape)
        extent = extent < 0 ? dynamic : extent;
    }
    Result<Sizes> sizes = Sizes::resolve(*program, inputs);
    if (sizes.failed())
      continue;
    for (int64_t offset : sizes->offsets)
      require(offset >= 0 && offset % kBufferAlignment == 0,
              "buffers are aligned");
  }
}
