// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The arrays that an entry is called on, and the files that its results go to.

#include "Inputs.h"

#include "ConvNd/Driver/Compiler/SourceFile.h"
#include "ConvNd/Runner/Npy.h"
#include "ConvNd/Support/Files.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/WithColor.h"

#include <cstring>

using namespace mlir;
using namespace mlir::convnd;
using runtime::error;
using runtime::InputSize;
using runtime::Result;
using runtime::Shape;
using runtime::Status;

static Shape getShape(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor ? tensor.getShape().vec() : Shape();
}

static Status checkShape(const Shape &shape, BlockArgument argument) {
  Shape expected = getShape(argument.getType());
  if (succeeded(verifyCompatibleShape(shape, expected)))
    return {};
  return error("the shape is ", runtime::toString(shape), ", but argument ",
               argument.getArgNumber(), " needs ", runtime::toString(expected));
}

/// Applies one "ARGUMENT=8x64x56" or, for an `index` scalar, "ARGUMENT=8".
static Status applyShape(StringRef text, func::FuncOp entry,
                         std::vector<InputSize> &sizes) {
  auto [position, extents] = text.split('=');
  unsigned index = 0;
  Shape shape;
  bool isMalformed = position.getAsInteger(10, index);
  for (StringRef extent : llvm::split(extents, 'x'))
    isMalformed |=
        extent.getAsInteger(10, shape.emplace_back()) || shape.back() < 0;
  if (isMalformed)
    return error(
        "expected an argument's index and its extents, as in 0=8x64x56x56");
  if (index >= sizes.size())
    return error("@", entry.getName(), " has only ", sizes.size(),
                 " arguments");
  if (entry.getArgument(index).getType().isIndex() && shape.size() == 1) {
    sizes[index].scalar = shape[0];
    return {};
  }
  sizes[index].shape = shape;
  return checkShape(shape, entry.getArgument(index));
}

Result<std::vector<InputSize>>
convnd::getInputSizes(func::FuncOp entry, const RunnerOptions &options) {
  std::vector<InputSize> sizes;
  for (Type type : entry.getArgumentTypes())
    sizes.push_back(
        {getShape(type), type.isIndex() ? ShapedType::kDynamic : 0});
  for (const std::string &text : options.shapes)
    if (Status status = applyShape(text, entry, sizes); status.failed())
      return error("--shape=", text, ": ", status.message());
  return sizes;
}

bool convnd::isDynamic(const InputSize &size) {
  return ShapedType::isDynamicShape(size.shape) ||
         ShapedType::isDynamic(size.scalar);
}

std::vector<InputSize> convnd::getInputSizes(ArrayRef<Array> inputs) {
  std::vector<InputSize> sizes;
  for (const Array &input : inputs) {
    sizes.push_back({input.shape, 0});
    if (input.type.isIndex() && input.shape.empty())
      std::memcpy(&sizes.back().scalar, input.data(), sizeof(int64_t));
  }
  return sizes;
}

static Result<Array> parseInput(StringRef path, StringRef bytes,
                                BlockArgument argument) {
  Result<Array> array = parseNpy(bytes, argument.getContext());
  CONVND_TRY(array);
  CONVND_TRY(checkShape(array->shape, argument));
  Type type = getElementTypeOrSelf(argument);
  Result<Array> converted = convert(*array, type);
  if (!converted.failed() && array->type != getNpyType(type))
    llvm::WithColor::note() << "'" << path << "' holds " << array->type
                            << ", and is converted to " << type << "\n";
  return converted;
}

static Result<std::vector<Array>> readInputs(func::FuncOp entry,
                                             ArrayRef<std::string> paths) {
  if (paths.size() != entry.getNumArguments())
    return error("@", entry.getName(), " takes ", entry.getNumArguments(),
                 " arguments, but --input names ", paths.size());
  std::vector<Array> inputs;
  for (auto [path, argument] : llvm::zip_equal(paths, entry.getArguments())) {
    auto file = readFile(path);
    CONVND_TRY(file);
    Result<Array> array = parseInput(path, (*file)->getBuffer(), argument);
    if (array.failed())
      return error("'", path, "': ", array.status().message());
    inputs.push_back(*array);
  }
  return inputs;
}

Result<std::vector<Array>> convnd::getInputs(func::FuncOp entry,
                                             const RunnerOptions &options) {
  if (!options.inputs.empty())
    return readInputs(entry, options.inputs);
  Result<std::vector<InputSize>> sizes = getInputSizes(entry, options);
  CONVND_TRY(sizes);
  chooseOpenSizes(entry, *sizes);
  std::vector<Array> inputs;
  for (auto [size, argument] : llvm::zip_equal(*sizes, entry.getArguments())) {
    Result<Array> array =
        Array::allocate(getElementTypeOrSelf(argument), size.shape);
    CONVND_TRY(array);
    if (argument.getType().isIndex())
      std::memcpy(array->data(), &size.scalar, sizeof(int64_t));
    else
      fillRandomly(*array, argument, options.seed);
    inputs.push_back(*array);
  }
  return inputs;
}

Status convnd::writeResults(ArrayRef<Array> results,
                            const RunnerOptions &options) {
  ArrayRef<std::string> paths = options.outputs;
  std::vector<std::pair<std::string, Array>> contents;
  for (const Array &result : results.take_front(paths.size())) {
    Result<Array> stored = convert(result, getNpyType(result.type));
    CONVND_TRY(stored);
    contents.emplace_back(getNpyHeader(*stored), *stored);
  }
  std::vector<OutputFile> files;
  for (auto [path, content] : llvm::zip_equal(paths, contents))
    files.push_back({path,
                     {content.first,
                      StringRef(content.second.data(), content.second.bytes)}});
  return writeFiles(files, options.onSignal);
}
