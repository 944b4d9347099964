// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// A program as bytes: a tag with the version, then each field in order. Numbers
// are 64-bit and little-endian; a list or string begins with its length.

#include "ConvNd/Runtime/Serialize.h"

#include "ConvNd/Runtime/Sizes.h"

#include <algorithm>

namespace mlir::convnd::runtime {

static constexpr std::string_view kTag = "ConvNd program 1\n";

/// Lists the fields of each record once, for reading and for writing.
template <typename Archive, typename Record>
static void fields(Archive &archive, Record &r) {
  using T = std::remove_const_t<Record>;
  if constexpr (std::is_same_v<T, Expr>)
    archive(r.op, r.operands[0], r.operands[1], r.operands[2], r.value);
  else if constexpr (std::is_same_v<T, Check>)
    archive(r.condition, r.message);
  else if constexpr (std::is_same_v<T, Buffer>)
    archive(r.kind, r.bytes, r.data);
  else if constexpr (std::is_same_v<T, Port>)
    archive(r.type, r.elementBytes, r.shape, r.buffer, r.isConstant);
  else if constexpr (std::is_same_v<T, TensorMap>)
    archive(r.elementBytes, r.offsetBytes, r.extents, r.strideBytes,
            r.elementStrides, r.box, r.lowerCorner, r.upperCorner,
            r.swizzleBytes, r.l2PromotionBytes);
  else if constexpr (std::is_same_v<T, Argument>)
    archive(r.kind, r.buffer, r.isWritten, r.scalar, r.map);
  else if constexpr (std::is_same_v<T, Step>)
    archive(r.binary, r.kernel, r.arguments, r.grid, r.block, r.cluster,
            r.sharedBytes, r.overlapsPrevious, r.isSetup, r.origin);
  else if constexpr (std::is_same_v<T, Binary>)
    archive(r.format, r.data);
  else
    archive(r.entry, r.target, r.chip, r.exprs, r.checks, r.buffers, r.inputs,
            r.results, r.steps, r.binaries);
}

namespace {
struct Writer {
  template <typename... Ts>
  void operator()(const Ts &...values) {
    (write(values), ...);
  }

  template <typename T>
  void write(const T &value) {
    if constexpr (std::is_class_v<T>)
      fields(*this, value);
    else
      for (int shift = 0; shift < 64; shift += 8)
        bytes += static_cast<char>(static_cast<uint64_t>(value) >> shift);
  }
  template <typename T>
  void write(const std::vector<T> &list) {
    write(list.size());
    for (const T &value : list)
      write(value);
  }
  void write(const std::optional<int32_t> &id) { write(id.value_or(-1)); }
  void write(const std::string &text) {
    write(text.size());
    bytes += text;
  }

  std::string bytes;
};

struct Reader {
  template <typename... Ts>
  void operator()(Ts &...values) {
    (read(values), ...);
  }

  std::string_view take(uint64_t size) {
    isShort |= size > bytes.size();
    std::string_view taken = bytes.substr(0, isShort ? 0 : size);
    bytes.remove_prefix(taken.size());
    return taken;
  }
  uint64_t number() {
    uint64_t value = 0;
    std::string_view word = take(8);
    for (size_t i = 0; i < word.size(); ++i)
      value |= uint64_t(static_cast<uint8_t>(word[i])) << (8 * i);
    return value;
  }

  template <typename T>
  void read(T &value) {
    if constexpr (std::is_class_v<T>)
      fields(*this, value);
    else
      value = static_cast<T>(number());
  }
  template <typename T>
  void read(std::vector<T> &list) {
    for (uint64_t size = number(); size && !isShort; --size)
      read(list.emplace_back());
  }
  void read(std::optional<int32_t> &id) {
    if (auto value = static_cast<int32_t>(number()); value >= 0)
      id = value;
  }
  void read(std::string &text) { text = take(number()); }

  std::string_view bytes;
  bool isShort = false;
};
} // namespace

static bool isWellFormed(const Program &program) {
  bool valid = true;
  auto within = [&](int64_t id, size_t size) {
    return valid &= id >= 0 && static_cast<size_t>(id) < size;
  };
  auto useExpr = [&](ExprId id) { within(id, program.exprs.size()); };
  for (size_t id = 0; id < program.exprs.size(); ++id) {
    const Expr &expr = program.exprs[id];
    valid &= expr.op <= Expr::Op::Select;
    for (int i = 0; i < expr.arity(); ++i)
      within(expr.operands[i], id);
    if (expr.isSymbol() && within(expr.operands[0], program.inputs.size()) &&
        expr.op <= Expr::Op::Stride)
      within(expr.value, program.inputs[expr.operands[0]].shape.size());
  }
  for (const Check &check : program.checks)
    useExpr(check.condition);
  for (const Buffer &buffer : program.buffers) {
    useExpr(buffer.bytes);
    valid &= buffer.kind <= Buffer::Kind::Persistent;
  }
  for (const auto *ports : {&program.inputs, &program.results}) {
    for (const Port &port : *ports) {
      std::for_each(port.shape.begin(), port.shape.end(), useExpr);
      if (port.buffer)
        within(*port.buffer, program.buffers.size());
    }
  }
  for (const Step &step : program.steps) {
    within(step.binary, program.binaries.size());
    forEachExpr(step, useExpr);
    for (const auto *extents : {&step.grid, &step.block, &step.cluster})
      valid &= extents->empty() || extents->size() == 3;
    valid &= step.grid.size() == step.block.size();
    for (const Argument &argument : step.arguments) {
      if (argument.kind != Argument::Kind::Scalar)
        within(argument.buffer, program.buffers.size());
      valid &=
          argument.kind < Argument::Kind::TensorMap ||
          (argument.kind == Argument::Kind::TensorMap &&
           argument.map.extents.size() == argument.map.strideBytes.size() + 1);
    }
  }
  return valid;
}

std::string serialize(const Program &program) {
  Writer writer{std::string(kTag)};
  writer(program);
  return std::move(writer.bytes);
}

Result<Program> deserialize(std::string_view bytes) {
  Reader reader{bytes};
  if (reader.take(kTag.size()) != kTag)
    return error("not a program of this version of ConvNd");
  Program program;
  reader(program);
  if (reader.isShort || !reader.bytes.empty() || !isWellFormed(program))
    return error("the program is damaged");
  return program;
}

} // namespace mlir::convnd::runtime
