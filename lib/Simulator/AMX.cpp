// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Runs AMX's instructions on a processor that lacks them.

#include "ConvNd/Simulator/AMX.h"

#include "Formats.h"
#include "Intrinsic.h"
#include "llvm/IR/Module.h"

using namespace mlir::convnd;
using namespace mlir::convnd::simulator;

namespace {
/// The limits of palette 1.
constexpr unsigned kRegisters = 8, kRows = 16, kRowBytes = 64;

struct Tile {
  template <typename T>
  T get(unsigned row, unsigned index) const {
    T value;
    std::memcpy(&value, &data[row][index * sizeof(T)], sizeof(T));
    return value;
  }

  unsigned rows = 0, bytes = 0;
  std::array<std::array<char, kRowBytes>, kRows> data = {};
};
} // namespace

static std::array<Tile, kRegisters> &getTiles() {
  static thread_local std::array<Tile, kRegisters> tiles;
  return tiles;
}

/// A caller extends no 8-bit argument.
static Tile &getTile(unsigned argument) {
  auto number = uint8_t(argument);
  if (number >= kRegisters || !getTiles()[number].rows)
    fault("an AMX instruction names a register that is not configured");
  return getTiles()[number];
}

static void release() { getTiles() = {}; }

static void configure(const uint8_t *config) {
  release();
  if (config[0] != 1 || std::any_of(config + 1, config + 16,
                                    [](uint8_t byte) { return byte != 0; }))
    fault("ldtilecfg is given another palette than 1, or reserved bits");
  for (size_t number = 0; number < 16; ++number) {
    unsigned rows = config[48 + number];
    unsigned bytes = config[16 + 2 * number] | config[17 + 2 * number] << 8;
    if (rows > kRows || bytes > kRowBytes || !rows != !bytes ||
        (rows && number >= kRegisters))
      fault("ldtilecfg is given a shape beyond the palette's limits");
    if (rows)
      getTiles()[number] = {rows, bytes};
  }
}

static void zero(unsigned number) { getTile(number).data = {}; }

static void load(unsigned number, const char *base, int64_t stride) {
  Tile &tile = getTile(number);
  for (unsigned row = 0; row < tile.rows; ++row)
    std::memcpy(tile.data[row].data(), base + row * stride, tile.bytes);
}

static void store(unsigned number, char *base, int64_t stride) {
  Tile &tile = getTile(number);
  for (unsigned row = 0; row < tile.rows; ++row)
    std::memcpy(base + row * stride, tile.data[row].data(), tile.bytes);
}

/// Each word of a row of the right factor holds the terms of one column.
template <typename Sum, typename A, typename B>
static void multiplyTiles(unsigned sumsNumber, unsigned leftNumber,
                          unsigned rightNumber) {
  constexpr unsigned terms = 4 / sizeof(A);
  Tile &sums = getTile(sumsNumber);
  const Tile &left = getTile(leftNumber), &right = getTile(rightNumber);
  if (&sums == &left || &sums == &right || &left == &right ||
      sums.rows != left.rows || sums.bytes != right.bytes || sums.bytes % 4 ||
      left.bytes != 4 * right.rows)
    fault("the registers of an AMX product do not fit together");
  for (unsigned i = 0; i < sums.rows; ++i) {
    for (unsigned j = 0; j < sums.bytes / 4; ++j) {
      auto sum = sums.get<Sum>(i, j);
      for (unsigned k = 0; k < right.rows * terms; ++k)
        sum += Sum(left.get<A>(i, k)) *
               Sum(right.get<B>(k / terms, j * terms + k % terms));
      std::memcpy(&sums.data[i][j * sizeof(sum)], &sum, sizeof(sum));
    }
  }
}

std::vector<std::pair<const char *, void *>> simulator::getAMXSymbols() {
  auto erase = [](auto *function) {
    return reinterpret_cast<void *>(function);
  };
  return {{"emulated.ldtilecfg", erase(configure)},
          {"emulated.tilerelease", erase(release)},
          {"emulated.tilezero", erase(zero)},
          {"emulated.tileloadd64", erase(load)},
          {"emulated.tilestored64", erase(store)},
          {"emulated.tdpbf16ps", erase(multiplyTiles<float, BFloat, BFloat>)},
          {"emulated.tdpbusd", erase(multiplyTiles<Word, uint8_t, int8_t>)}};
}

void simulator::emulateAMX(llvm::Module &module) {
  for (auto [name, address] : getAMXSymbols()) {
    llvm::StringRef instruction = llvm::StringRef(name).split('.').second;
    llvm::Function *intrinsic =
        module.getFunction(("llvm.x86." + instruction).str());
    if (!intrinsic)
      continue;
    intrinsic->replaceAllUsesWith(
        module.getOrInsertFunction(name, intrinsic->getFunctionType())
            .getCallee());
    intrinsic->eraseFromParent();
  }
}
