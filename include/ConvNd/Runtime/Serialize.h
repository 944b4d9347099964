// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// A program as bytes, for the jet cache and for objects compiled ahead of time.

#ifndef CONVND_RUNTIME_SERIALIZE_H
#define CONVND_RUNTIME_SERIALIZE_H

#include "ConvNd/Runtime/Program.h"
#include "ConvNd/Runtime/Status.h"

#include <string_view>

namespace mlir::convnd::runtime {

std::string serialize(const Program &program);

/// Refuses bytes of another version, and any that do not form a program whose
/// references are all in range.
Result<Program> deserialize(std::string_view bytes);

} // namespace mlir::convnd::runtime

#endif // CONVND_RUNTIME_SERIALIZE_H
