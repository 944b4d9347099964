// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Reads and writes NumPy's .npy format.

#include "ConvNd/Runner/Npy.h"

#include "ConvNd/Analysis/Atoms.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"
#include "llvm/Support/Endian.h"

#include <cstring>

using namespace mlir;
using namespace mlir::convnd;
using runtime::error;
using runtime::Result;

static constexpr StringLiteral kMagic = "\x93NUMPY";

Type convnd::getNpyType(Type type) {
  Builder builder(type.getContext());
  if (isa<FloatType>(type))
    return type.isF16() || type.isF64() ? type : builder.getF32Type();
  if (type.isIndex())
    return builder.getI64Type();
  return type.isUnsignedInteger()
             ? type
             : builder.getIntegerType(type.getIntOrFloatBitWidth());
}

namespace {
/// The Python dictionary at the start of a file.
struct Header {
  bool parse(StringRef source) {
    text = source;
    if (!eat("{"))
      return false;
    while (!eat("}")) {
      std::optional<StringRef> key = string();
      if (!key || !eat(":") || !parseValue(*key))
        return false;
      eat(",");
    }
    return descr && isFortran && shape;
  }

  std::optional<StringRef> descr;
  std::optional<bool> isFortran;
  std::optional<runtime::Shape> shape;

private:
  bool eat(StringRef token) {
    text = text.ltrim();
    return text.consume_front(token);
  }

  std::optional<StringRef> string() {
    for (StringRef quote : {"'", "\""}) {
      if (!eat(quote))
        continue;
      auto [contents, rest] = text.split(quote);
      text = rest;
      return contents;
    }
    return std::nullopt;
  }

  bool parseValue(StringRef key) {
    if (key == "descr")
      return (descr = string()).has_value();
    if (key == "fortran_order")
      return *(isFortran = eat("True")) || eat("False");
    if (key != "shape" || !eat("("))
      return false;
    runtime::Shape &extents = shape.emplace();
    while (!eat(")")) {
      if (text.consumeInteger(10, extents.emplace_back()) || extents.back() < 0)
        return false;
      eat("L"); // Python 2 marked its long integers.
      eat(",");
    }
    return true;
  }

  StringRef text;
};
} // namespace

static Type parseDescr(StringRef code, MLIRContext *context) {
  Builder builder(context);
  unsigned bytes = 0;
  if (code.empty() || code.drop_front().getAsInteger(10, bytes) || bytes > 8 ||
      !llvm::isPowerOf2_32(bytes))
    return {};
  if (code == "b1")
    return builder.getI1Type();
  if (code[0] == 'i')
    return builder.getIntegerType(8 * bytes);
  if (code[0] == 'u')
    return builder.getIntegerType(8 * bytes, /*isSigned=*/false);
  if (code[0] != 'f' || bytes == 1)
    return {};
  return bytes == 2   ? builder.getF16Type()
         : bytes == 4 ? builder.getF32Type()
                      : builder.getF64Type();
}

/// Copies elements whose first index varies fastest into row-major order.
static void copyFromFortranOrder(StringRef data, const Array &array) {
  int64_t elementBytes = getElementBytes(array.type);
  for (int64_t i = 0; i < array.size; ++i) {
    int64_t rest = i, position = 0;
    for (int64_t extent : array.shape) {
      position = position * extent + rest % extent;
      rest /= extent;
    }
    std::memcpy(array.data() + position * elementBytes,
                data.data() + i * elementBytes, elementBytes);
  }
}

Result<Array> convnd::parseNpy(StringRef bytes, MLIRContext *context) {
  if (bytes.starts_with("PK"))
    return error("it is an .npz archive; save each array with numpy.save");
  if (!bytes.consume_front(kMagic) || bytes.size() < 6)
    return error("it is not a .npy file");
  int version = static_cast<uint8_t>(bytes[0]);
  if (version < 1 || version > 3)
    return error("it has .npy format version ", version, "; 1 to 3 are known");
  size_t length = version == 1
                      ? llvm::support::endian::read16le(bytes.data() + 2)
                      : llvm::support::endian::read32le(bytes.data() + 2);
  bytes = bytes.drop_front(version == 1 ? 4 : 6);
  Header header;
  if (length > bytes.size() || !header.parse(bytes.take_front(length)) ||
      !header.descr || !header.shape)
    return error("its .npy header is damaged, or describes a structured type");
  StringRef data = bytes.drop_front(length);

  Type type = parseDescr(header.descr->ltrim("<>|="), context);
  if (!type)
    return error("its elements are '", *header.descr,
                 "'; they must be floats, integers or bools (save bf16 and f8 "
                 "as float32)");
  int64_t elementBytes = getElementBytes(type), needed = elementBytes;
  for (int64_t extent : *header.shape)
    if (llvm::MulOverflow(needed, extent, needed))
      return error("the size of its shape ", runtime::toString(*header.shape),
                   " overflows 64 bits");
  if (static_cast<uint64_t>(needed) > data.size())
    return error("it is cut short: the shape ",
                 runtime::toString(*header.shape), " needs ", needed,
                 " bytes, but ", data.size(), " follow the header");

  Result<Array> array = Array::allocate(type, *header.shape);
  CONVND_TRY(array);
  if (header.isFortran == true)
    copyFromFortranOrder(data, *array);
  else
    std::memcpy(array->data(), data.data(), needed);
  if (header.descr->starts_with(">"))
    for (int64_t at = 0; at < needed; at += elementBytes)
      std::reverse(array->data() + at, array->data() + at + elementBytes);
  return array;
}

std::string convnd::getNpyHeader(const Array &array) {
  constexpr size_t kAlignment = 64;
  Type type = array.type;
  char kind = isa<FloatType>(type)       ? 'f'
              : type.isInteger(1)        ? 'b'
              : type.isUnsignedInteger() ? 'u'
                                         : 'i';
  std::string text =
      (Twine("{'descr': '<") + Twine(kind) + Twine(getElementBytes(type)) +
       "', 'fortran_order': False, 'shape': (")
          .str();
  for (int64_t extent : array.shape)
    text += std::to_string(extent) + ", ";
  text += "), }";

  std::string header = kMagic.str() + std::string({1, 0, 0, 0});
  text.resize(llvm::alignTo(header.size() + text.size() + 1, kAlignment) -
                  header.size(),
              ' ');
  text.back() = '\n';
  llvm::support::endian::write16le(&header[kMagic.size() + 2], text.size());
  return header + text;
}
