// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// What the libFuzzer targets share.

#ifndef CONVND_TOOLS_FUZZ_FUZZER_H
#define CONVND_TOOLS_FUZZ_FUZZER_H

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

/// Each target defines this.
static void fuzz(std::string_view input);

/// Reports a finding unless `promise` holds.
inline void require(bool holds, const char *promise) {
  if (holds)
    return;
  std::fprintf(stderr, "broken promise: %s\n", promise);
  std::abort();
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  fuzz({reinterpret_cast<const char *>(data), size});
  return 0;
}

#endif // CONVND_TOOLS_FUZZ_FUZZER_H
