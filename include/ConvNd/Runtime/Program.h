// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// A compiled function as plain data: its launch plan and its binaries.

#ifndef CONVND_RUNTIME_PROGRAM_H
#define CONVND_RUNTIME_PROGRAM_H

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace mlir::convnd::runtime {

/// Positions in the lists of a Program.
using ExprId = int32_t;
using BufferId = int32_t;
using BinaryId = int32_t;

/// A 64-bit integer that follows from the inputs' shapes. Comparisons are
/// signed and give 0 or 1.
struct Expr {
  enum class Op : uint8_t {
    Constant,
    // Symbols: a property of input `operands[0]`, on its dimension `value`.
    Extent,
    Stride,
    Offset,
    Scalar,
    // Operators, whose operands are earlier expressions.
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    FloorDiv,
    CeilDiv,
    Min,
    Max,
    And,
    Or,
    Xor,
    Eq,
    Ne,
    Lt,
    Le,
    Select,
  };

  bool isSymbol() const { return op >= Op::Extent && op <= Op::Scalar; }
  /// How many of `operands` are expressions.
  int arity() const { return op < Op::Add ? 0 : op == Op::Select ? 3 : 2; }

  Op op = Op::Constant;
  std::array<ExprId, 3> operands = {};
  int64_t value = 0;
};

/// Applies a binary operator; overflow and division by zero give nothing.
std::optional<int64_t> apply(Expr::Op op, int64_t lhs, int64_t rhs);

/// Sizes are refused, with `message`, unless `condition` holds.
struct Check {
  ExprId condition = 0;
  std::string message;
};

struct Buffer {
  enum class Kind : uint8_t {
    Input,
    Result,
    /// Holds `data`.
    Constant,
    /// Lives in the workspace, from its first use to its last.
    Temporary,
    /// Is written by setup steps and kept between calls.
    Persistent,
  };

  Kind kind = Kind::Temporary;
  ExprId bytes = 0;
  std::string data;
};

/// An input or a result: a row-major array.
struct Port {
  /// The element type as MLIR spells it.
  std::string type;
  int64_t elementBytes = 0;
  std::vector<ExprId> shape;
  /// An `index` scalar has no buffer: it is a symbol.
  std::optional<BufferId> buffer;
  /// Weights: the contents do not change between calls.
  bool isConstant = false;
};

/// A descriptor for Hopper's tensor memory accelerator. Lists run from the
/// innermost dimension outwards.
struct TensorMap {
  int64_t elementBytes = 0;
  ExprId offsetBytes = 0;
  std::vector<ExprId> extents;
  /// Leaves out the innermost dimension, which is contiguous.
  std::vector<ExprId> strideBytes;
  std::vector<ExprId> elementStrides;
  /// In im2col mode: channels in a pixel, then pixels in a column.
  std::vector<ExprId> box;
  /// The im2col bounding box, by spatial axis. Both are empty in tiled mode.
  std::vector<ExprId> lowerCorner, upperCorner;
  int64_t swizzleBytes = 0;
  /// The most. A map of a slice of channels may get less.
  int64_t l2PromotionBytes = 128;
};

struct Argument {
  enum class Kind : uint8_t { Buffer, Scalar, TensorMap };

  Kind kind = Kind::Buffer;
  /// The buffer itself, or the one that `map` describes.
  BufferId buffer = 0;
  bool isWritten = false;
  ExprId scalar = 0;
  TensorMap map;
};

/// One launch of a kernel.
struct Step {
  BinaryId binary = 0;
  std::string kernel;
  std::vector<Argument> arguments;
  /// Three extents each; empty on the CPU, and `cluster` when there is none.
  std::vector<ExprId> grid, block, cluster;
  std::optional<ExprId> sharedBytes;
  /// May start before the previous step ends, and waits for it by itself.
  bool overlapsPrevious = false;
  /// Runs once, when the weights are bound, rather than on every call.
  bool isSetup = false;
  /// The jet that this step belongs to.
  int32_t origin = 0;
};

struct Binary {
  enum class Format : uint8_t {
    Object,
    PTX,
    Cubin,
    /// An op that the target cannot compile, left for the interpreter.
    MLIR,
    /// LLVM IR, on its way into an object that is compiled ahead of time.
    Bitcode,
    /// A code object for AMD's GPUs.
    HSACO,
    SPIRV,
    WGSL,
    MSL,
  };

  Format format = Format::Object;
  std::string data;
};

struct Program {
  std::string entry, target, chip;
  std::vector<Expr> exprs;
  std::vector<Check> checks;
  std::vector<Buffer> buffers;
  std::vector<Port> inputs, results;
  std::vector<Step> steps;
  std::vector<Binary> binaries;
};

} // namespace mlir::convnd::runtime

#endif // CONVND_RUNTIME_PROGRAM_H
