// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The results of a program that overwrite its inputs.

#include "ConvNd/Runtime/InPlace.h"

#include <algorithm>

namespace mlir::convnd::runtime {

std::optional<size_t> getOverwrittenInput(const Program &program,
                                          size_t result) {
  std::optional<BufferId> buffer = program.results[result].buffer;
  if (!buffer || program.buffers[*buffer].kind != Buffer::Kind::Input)
    return std::nullopt;
  for (size_t input = 0; input < program.inputs.size(); ++input)
    if (program.inputs[input].buffer == buffer)
      return input;
  return std::nullopt;
}

Status checkOverwrites(const Program &program, const Sizes &sizes,
                       const std::vector<void *> &inputs,
                       const std::vector<void *> &results) {
  auto getBytes = [&](size_t input) -> uintptr_t {
    std::optional<BufferId> buffer = program.inputs[input].buffer;
    return buffer ? sizes.values[program.buffers[*buffer].bytes] : 0;
  };
  for (size_t result = 0; result < results.size(); ++result) {
    std::optional<size_t> input = getOverwrittenInput(program, result);
    if (!input || getBytes(*input) == 0)
      continue;
    if (results[result] != inputs[*input])
      return error("result ", result, " overwrites input ", *input,
                   ", so it needs the same address");
    auto begin = reinterpret_cast<uintptr_t>(inputs[*input]);
    uintptr_t end = begin + getBytes(*input);
    for (size_t other = 0; other < inputs.size(); ++other) {
      auto start = reinterpret_cast<uintptr_t>(inputs[other]);
      if (other != *input &&
          std::max(begin, start) < std::min(end, start + getBytes(other)))
        return error("input ", *input, " is overwritten, but overlaps input ",
                     other);
    }
  }
  return {};
}

} // namespace mlir::convnd::runtime
