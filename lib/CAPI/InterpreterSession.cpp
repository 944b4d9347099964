// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The C API's session for the interpreter.

#include "ConvNd/Analysis/Atoms.h"
#include "ConvNd/Interpreter/Interpreter.h"
#include "Source.h"
#include "mlir/IR/TypeUtilities.h"

#include <deque>

using namespace mlir;
using namespace mlir::convnd;
using runtime::error;
using runtime::Result;

namespace {
class InterpreterSession : public ConvNdSession {
public:
  InterpreterSession(std::shared_ptr<Source> source, func::FuncOp entry)
      : source(std::move(source)), entry(entry) {
    for (Type type : entry.getArgumentTypes())
      inputs.push_back(describe(type));
    for (auto [i, type] : llvm::enumerate(entry.getResultTypes())) {
      results.push_back(describe(type));
      results.back().isOnHost = false;
      if (auto input =
              entry.getResultAttrOfType<IntegerAttr>(i, "convnd.overwrites"))
        results.back().overwrites = input.getInt();
    }
  }

  /// The interpreter learns a dynamic extent only by running.
  Result<Needs> getNeeds(const ConvNdCall &call) override {
    CONVND_TRY(checkInputs(call));
    Needs needs;
    for (const ConvNdPort &port : results)
      needs.resultShapes.emplace_back(port.shape, port.shape + port.rank);
    if (llvm::none_of(needs.resultShapes, [](const Shape &shape) {
          return llvm::is_contained(shape, -1);
        }))
      return needs;
    Result<std::vector<OwnedArray>> arrays = compute(call);
    CONVND_TRY(arrays);
    for (auto [shape, array] : llvm::zip(needs.resultShapes, *arrays))
      llvm::copy(array.shape, shape.begin());
    return needs;
  }

  Status prepare(const ConvNdCall &call) override { return checkInputs(call); }

  Status run(const ConvNdCall &call) override {
    CONVND_TRY(checkInputs(call));
    if (static_cast<size_t>(call.numResults) != results.size())
      return error("@", entry.getName().str(), " has ", results.size(),
                   " results, but got ", call.numResults);
    Result<std::vector<OwnedArray>> arrays = compute(call);
    CONVND_TRY(arrays);
    for (int64_t i = 0; i < call.numResults; ++i) {
      const OwnedArray &array = (*arrays)[i];
      CONVND_TRY(
          checkResult(call, i, Shape(array.shape.begin(), array.shape.end())));
      if (!call.results[i].data && !array.bytes.empty())
        return error("result ", i, " is null");
    }
    for (int64_t i = 0; i < call.numResults; ++i)
      llvm::copy((*arrays)[i].bytes, static_cast<char *>(call.results[i].data));
    return {};
  }

private:
  ConvNdPort describe(Type type) {
    Type element = getElementTypeOrSelf(type);
    llvm::raw_string_ostream(names.emplace_back()) << element;
    Shape &shape = shapes.emplace_back();
    if (auto shaped = dyn_cast<ShapedType>(type))
      for (int64_t extent : shaped.getShape())
        shape.push_back(std::max<int64_t>(extent, -1));
    return {names.back().c_str(),
            getElementBytes(element),
            static_cast<int64_t>(shape.size()),
            shape.data(),
            /*overwrites=*/-1,
            /*isOnHost=*/type.isIndex()};
  }

  Status checkInputs(const ConvNdCall &call) {
    if (static_cast<size_t>(call.numInputs) != inputs.size())
      return error("@", entry.getName().str(), " has ", inputs.size(),
                   " inputs, but got ", call.numInputs);
    for (size_t i = 0; i < inputs.size(); ++i) {
      Shape given = getShape(call.inputs[i]);
      if (!llvm::equal(given, shapes[i], [](int64_t extent, int64_t wanted) {
            return extent >= 0 && (wanted < 0 || extent == wanted);
          }))
        return error("input ", i, " has shape ", runtime::toString(given),
                     ", but @", entry.getName().str(), " takes ",
                     runtime::toString(shapes[i]));
      if (!call.inputs[i].data && !llvm::is_contained(given, 0))
        return error("input ", i, " is null");
    }
    return {};
  }

  Result<std::vector<OwnedArray>> compute(const ConvNdCall &call) {
    SmallVector<ArrayView> views;
    for (const ConvNdArray &input : ArrayRef(call.inputs, call.numInputs))
      views.push_back({llvm::to_vector(getShape(input)), input.data});
    FailureOr<std::vector<OwnedArray>> arrays = interpret(entry, views);
    if (failed(arrays))
      return source->takeErrors("cannot interpret: ");
    return std::move(*arrays);
  }

  std::shared_ptr<Source> source;
  func::FuncOp entry;
  /// What the ports point to.
  std::deque<std::string> names;
  std::deque<Shape> shapes;
};
} // namespace

std::unique_ptr<ConvNdSession>
convnd::createInterpreterSession(std::shared_ptr<SharedDevice> device,
                                 std::shared_ptr<Source> source,
                                 func::FuncOp entry) {
  auto session = std::make_unique<InterpreterSession>(std::move(source), entry);
  session->device = std::move(device);
  return session;
}
