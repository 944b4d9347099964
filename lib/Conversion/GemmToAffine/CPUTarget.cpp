// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Describes the host, or a processor that LLVM knows by name.

#include "ConvNd/Conversion/GemmToAffine/CPUTarget.h"

#include "mlir/IR/Diagnostics.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/TargetParser/AArch64TargetParser.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/Triple.h"
#include "llvm/TargetParser/X86TargetParser.h"

#include <unistd.h>

using namespace llvm;
using mlir::convnd::CPUTarget;

static void describeVectors(CPUTarget &target,
                            function_ref<bool(StringRef)> has) {
  if (Triple(target.triple).isAArch64()) {
    target.vectorRegisters = 32;
    target.hasFMA = true;
    target.l1Bytes = 64 << 10;
    target.l2Bytes = 1 << 20;
    return;
  }
  target.hasFMA = has("fma");
  if (has("avx512bw") && has("avx512vl")) {
    target.vectorBytes = 64;
    target.vectorRegisters = 32;
    target.hasMasks = true;
    target.hasVNNI = has("avx512vnni");
    target.l2Bytes = 1 << 20;
  } else if (has("avx") || has("avx2")) {
    target.vectorBytes = 32;
    target.hasVNNI = has("avxvnni");
    target.l2Bytes = 512 << 10;
  }
}

static CPUTarget describeHost() {
  CPUTarget target;
  target.triple = sys::getProcessTriple();
  target.chip = sys::getHostCPUName().str();
  StringMap<bool> features = sys::getHostCPUFeatures();
  SmallVector<std::string> flags;
  for (const auto &feature : features)
    flags.push_back((feature.second ? "+" : "-") + feature.first().str());
  sort(flags);
  target.features = join(flags, ",");
  describeVectors(target,
                  [&](StringRef name) { return features.lookup(name); });

  auto query = [](int name, int64_t &value) {
    if (int64_t answer = sysconf(name); answer > 0)
      value = answer;
  };
  query(_SC_NPROCESSORS_ONLN, target.cores);
#ifdef _SC_LEVEL1_DCACHE_SIZE
  query(_SC_LEVEL1_DCACHE_SIZE, target.l1Bytes);
  query(_SC_LEVEL2_CACHE_SIZE, target.l2Bytes);
#endif
  return target;
}

Expected<CPUTarget> CPUTarget::get(StringRef chip) {
  if (chip.empty() || chip == "native") {
    static const CPUTarget host = describeHost();
    return host;
  }
  CPUTarget target;
  target.chip = chip.str();
  SmallVector<StringRef> features;
  if (X86::parseArchX86(chip, /*Only64Bit=*/true) != X86::CK_None) {
    target.triple = "x86_64-unknown-linux-gnu";
    X86::getFeaturesForCPU(chip, features);
  } else if (AArch64::parseCpu(chip)) {
    target.triple = "aarch64-unknown-linux-gnu";
  } else {
    return createStringError(
        "unknown chip '" + chip +
        "'; expected LLVM's name of an x86-64 or AArch64 processor, such as "
        "x86-64-v3, icelake-server or neoverse-n1");
  }
  describeVectors(target,
                  [&](StringRef name) { return is_contained(features, name); });
  return target;
}

FailureOr<CPUTarget> CPUTarget::get(StringRef chip, mlir::Location loc) {
  Expected<CPUTarget> target = get(chip);
  if (!target)
    return mlir::emitError(loc, toString(target.takeError()));
  return *target;
}
