// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Names a program's kernels after their layers, for profilers to show.

#include "KernelNames.h"

#include "ConvNd/Dialect/GPU/GPUOps.h"
#include "Jets.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::convnd;

/// Importers name an op by its module and then itself, as in
/// `blocks.0.conv/add`. This gives the words of the module.
static SmallVector<std::string> getWords(Location loc) {
  auto named = loc->findInstanceOf<NameLoc>();
  StringRef rest = named ? named.getName().strref().rsplit('/').first : "";
  SmallVector<std::string> words;
  while (!(rest = rest.drop_until(llvm::isAlnum)).empty()) {
    words.push_back(rest.take_while(llvm::isAlnum).str());
    rest = rest.drop_while(llvm::isAlnum);
  }
  return words;
}

static std::string toIdentifier(ArrayRef<std::string> words) {
  constexpr size_t kMaxLength = 100;
  std::string name =
      StringRef(llvm::join(words, "_")).take_back(kMaxLength).str();
  return llvm::isAlpha(name.front()) ? name : "layer_" + name;
}

/// Leaves out the numbers of repeated blocks. These share their kernels, even
/// across programs, and the driver's cache finds only PTX that is the same.
static std::string getShortName(ArrayRef<std::string> words) {
  SmallVector<std::string> kept =
      llvm::filter_to_vector(words.drop_back(), [](StringRef word) {
        return !llvm::all_of(word, llvm::isDigit);
      });
  kept.push_back(words.back());
  return toIdentifier(kept);
}

/// Renames every symbol of a jet alike: kernels, parameters and shared arrays.
static void rename(std::string &text, StringRef name) {
  SmallVector<StringRef> pieces;
  StringRef(text).split(pieces, (kJetName + "_").str());
  text = llvm::join(pieces, (name + "_").str());
}

void convnd::nameKernels(runtime::Program &program, ArrayRef<Layer> layers) {
  // A jet that several layers share is named after the first.
  llvm::MapVector<runtime::BinaryId, SmallVector<std::string>> words;
  llvm::StringMap<int> uses;
  DenseSet<runtime::BinaryId> bundles;
  for (const runtime::Step &step : program.steps) {
    if (program.binaries[step.binary].format != runtime::Binary::Format::PTX ||
        words.contains(step.binary))
      continue;
    Operation *op = layers[step.origin].op;
    if (isa<BundleOp>(op))
      bundles.insert(step.binary);
    auto &own = words[step.binary] = getWords(op->getLoc());
    if (own.empty())
      own = {"op" + std::to_string(step.origin)};
    ++uses[getShortName(own)];
  }

  DenseMap<runtime::BinaryId, std::string> names;
  for (auto &[binary, own] : words) {
    std::string name = getShortName(own);
    names[binary] = uses[name] == 1 ? name : toIdentifier(own);
    // The later ops of a bundle are mostly of other layers.
    if (bundles.contains(binary))
      names[binary] += "_etc";
    rename(program.binaries[binary].data, names[binary]);
  }
  for (runtime::Step &step : program.steps)
    if (auto found = names.find(step.binary); found != names.end())
      rename(step.kernel, found->second);
}
