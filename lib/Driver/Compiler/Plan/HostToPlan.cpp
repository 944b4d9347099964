// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Translates a host function to a launch plan.

#include "HostToPlan.h"

#include "ConvNd/Analysis/Atoms.h"
#include "ConvNd/Codegen/Common/Passes.h"
#include "ConvNd/Dialect/ConvNd/Utils/Overwrites.h"
#include "ConvNd/Dialect/GPU/GPUOps.h"
#include "ConvNd/Driver/Compiler/Entry.h"
#include "ConvNd/Runtime/Device.h"
#include "HostValues.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "llvm/ADT/TypeSwitch.h"

#include <map>

using namespace mlir;
using namespace mlir::convnd;
using runtime::Argument;
using runtime::Buffer;
using runtime::ExprId;
using runtime::Port;
using runtime::Step;
using Kind = runtime::Expr::Op;

/// The elements of a global as a device stores them.
static FailureOr<std::string> getContents(memref::GlobalOp global) {
  int64_t elementBytes = getElementBytes(global.getType().getElementType());
  int64_t bytes = global.getType().getNumElements() * elementBytes;
  Attribute value = global.getInitialValueAttr();
  if (auto resource = dyn_cast_if_present<DenseResourceElementsAttr>(value)) {
    AsmResourceBlob *blob = resource.getRawHandle().getBlob();
    int64_t found = blob ? static_cast<int64_t>(blob->getData().size()) : 0;
    if (found != bytes)
      return emitError(global.getLoc(), "the resource '")
             << resource.getRawHandle().getKey() << "' has " << found
             << " bytes, but its type needs " << bytes;
    return blob ? std::string(blob->getData().data(), bytes) : "";
  }
  auto dense = dyn_cast_if_present<DenseIntOrFPElementsAttr>(value);
  if (!dense)
    return emitError(global.getLoc(),
                     "a constant needs dense elements or a dense_resource");
  // A splat is short in the source, however large it is.
  if (runtime::Status room = runtime::allocateOnHost(bytes).status();
      room.failed())
    return emitError(global.getLoc(), room.message());
  std::string data;
  data.reserve(bytes);
  if (dense.getElementType().isInteger(1))
    llvm::append_range(data, dense.getValues<bool>());
  else
    while (static_cast<int64_t>(data.size()) < bytes) // A splat repeats.
      data.append(dense.getRawData().data(), dense.getRawData().size());
  return data;
}

namespace {
class Translator {
public:
  FailureOr<runtime::Program>
  translate(func::FuncOp host, const DenseMap<Operation *, JetCall> &jets) {
    if (!host.getBody().hasOneBlock())
      return emitError(host.getLoc(), "a launch plan has no branches");
    plan.program.entry = host.getName();
    for (BlockArgument argument : host.getArguments())
      if (failed(addInput(argument, !!host.getArgAttr(argument.getArgNumber(),
                                                      kConstantAttrName))))
        return failure();
    for (Operation &op : host.front()) {
      auto jet = jets.find(&op);
      if (failed(jet == jets.end() ? add(&op) : add(jet->second)))
        return failure();
    }
    addResultsInPlace(host);
    return std::move(plan.program);
  }

private:
  void addResultsInPlace(func::FuncOp host) {
    std::map<int64_t, Port> held;
    for (auto [i, input] : llvm::enumerate(plan.program.inputs))
      if (auto position =
              host.getArgAttrOfType<IntegerAttr>(i, kResultAttrName))
        held[position.getInt()] = input;
    std::vector<Port> &results = plan.program.results;
    for (const auto &[position, port] : held)
      results.insert(results.begin() + position, port);
  }

  FailureOr<Port> makePort(Value value, Buffer::Kind kind,
                           function_ref<ExprId(unsigned dim)> getDynamicSize) {
    auto type = dyn_cast<MemRefType>(value.getType());
    if (!type || !type.isStrided() || !isStorable(type.getElementType()))
      return emitError(value.getLoc(), "a launch plan has no buffers of type ")
             << value.getType();
    Port port = describe(type);
    for (auto [dim, size] : llvm::enumerate(type.getShape()))
      port.shape.push_back(ShapedType::isStatic(size) ? plan.constant(size)
                                                      : getDynamicSize(dim));
    PlanView view = plan.addBuffer(kind, port.shape, port.elementBytes);
    port.buffer = view.buffer;
    values.define(value, view);
    return port;
  }

  static Port describe(Type type) {
    Port port;
    llvm::raw_string_ostream(port.type) << getElementTypeOrSelf(type);
    port.elementBytes = getElementBytes(getElementTypeOrSelf(type));
    return port;
  }

  LogicalResult addInput(BlockArgument argument, bool isConstant) {
    auto input = static_cast<int32_t>(argument.getArgNumber());
    if (isa<FloatType>(argument.getType()))
      return emitError(argument.getLoc(),
                       "a function with no tensor in its signature cannot be "
                       "compiled; pass scalars as tensors of rank 0");
    if (argument.getType().isIntOrIndex()) {
      values.define(argument, plan.symbol(Kind::Scalar, input));
      plan.program.inputs.push_back(describe(argument.getType()));
      return success();
    }
    FailureOr<Port> port =
        makePort(argument, Buffer::Kind::Input, [&](unsigned dim) {
          return plan.symbol(Kind::Extent, input, dim);
        });
    if (failed(port))
      return failure();
    port->isConstant = isConstant;
    plan.program.inputs.push_back(*port);
    if (cast<MemRefType>(argument.getType()).getLayout().isIdentity())
      return success();
    PlanView view = values.get(argument).view;
    view.offset = plan.symbol(Kind::Offset, input);
    for (auto [dim, stride] : llvm::enumerate(view.strides))
      stride = plan.symbol(Kind::Stride, input, static_cast<int64_t>(dim));
    values.define(argument, view);
    return success();
  }

  LogicalResult add(Operation *op) {
    if (isPure(op) && !isa<memref::GetGlobalOp, func::ReturnOp>(op)) {
      values.evaluate(op);
      return success();
    }
    return TypeSwitch<Operation *, LogicalResult>(op)
        .Case<memref::AllocOp, memref::AllocaOp>(
            [&](auto) { return addTemporary(op); })
        .Case<memref::GetGlobalOp, cf::AssertOp, func::CallOp,
              gpu::LaunchFuncOp, func::ReturnOp>(
            [&](auto known) { return addOp(known); })
        // The plan finds for itself when a buffer dies.
        .Case([](memref::DeallocOp) { return success(); })
        .Default([&](Operation *) -> LogicalResult {
          if (isMemoryEffectFree(op))
            return values.evaluate(op), success();
          return emitError(op->getLoc(), "'")
                 << op->getName()
                 << "' cannot be compiled: it is neither a kernel nor part of "
                    "a launch plan";
        });
  }

  LogicalResult add(const JetCall &call) {
    if (failed(values.require(call.arguments)))
      return failure();
    plan.addCall(
        *call.jet,
        llvm::map_to_vector(call.arguments,
                            [&](Value value) { return values.get(value); }),
        call.origin);
    if (!call.sizes)
      return success();
    for (Value value : call.arguments)
      (*call.sizes)[value] = isa<MemRefType>(value.getType())
                                 ? values.get(value).view.sizes
                                 : std::vector{values.get(value).scalar};
    return success();
  }

  LogicalResult addTemporary(Operation *alloc) {
    if (failed(values.require(alloc->getOperands())))
      return failure();
    unsigned next = 0;
    return makePort(
        alloc->getResult(0), Buffer::Kind::Temporary,
        [&](unsigned) { return values.getScalar(alloc->getOperand(next++)); });
  }

  LogicalResult addOp(memref::GetGlobalOp op) {
    auto global =
        symbols.lookupNearestSymbolFrom<memref::GlobalOp>(op, op.getNameAttr());
    auto [first, isNew] = globals.try_emplace(global, op);
    if (!isNew) {
      values.define(op, values.get(first->second).view);
      return success();
    }
    if (failed(makePort(op, Buffer::Kind::Constant, nullptr)))
      return failure();
    FailureOr<std::string> contents = getContents(global);
    if (succeeded(contents))
      plan.program.buffers.back().data = std::move(*contents);
    return success(succeeded(contents));
  }

  LogicalResult addOp(cf::AssertOp op) {
    if (failed(values.require(op.getArg())))
      return failure();
    plan.addCheck(values.getScalar(op.getArg()), op.getMsg());
    return success();
  }

  LogicalResult addOp(func::CallOp op) {
    return addStep(op, op.getCalleeAttr(), op.getOperands(), {});
  }

  LogicalResult addOp(gpu::LaunchFuncOp op) {
    if (failed(values.require(op->getOperands().take_front(
            op.getKernelOperands().getBeginOperandIndex()))))
      return failure();
    auto get = [&](gpu::KernelDim3 dims) {
      return values.getScalars({dims.x, dims.y, dims.z});
    };
    Step step;
    step.grid = get(op.getGridSizeOperandValues());
    step.block = get(op.getBlockSizeOperandValues());
    if (op.hasClusterSize())
      step.cluster = get(op.getClusterSizeOperandValues());
    if (Value bytes = op.getDynamicSharedMemorySize())
      step.sharedBytes = values.getScalar(bytes);
    return addStep(op, op.getKernel(), op.getKernelOperands(), std::move(step));
  }

  LogicalResult addStep(Operation *op, SymbolRefAttr name, ValueRange operands,
                        Step step) {
    auto kernel =
        symbols.lookupNearestSymbolFrom<FunctionOpInterface>(op, name);
    if (!kernel || kernel.isExternal() || op->getNumResults())
      return emitError(op->getLoc(), "a launch plan calls only kernels, and ")
             << name << " is not one";
    step.kernel = kernel.getName();
    step.overlapsPrevious =
        op->hasAttr(kOverlapsAttrName) || kernel->hasAttr(kOverlapsAttrName);
    for (auto [i, operand] : llvm::enumerate(operands)) {
      FailureOr<Argument> argument = makeArgument(operand);
      if (failed(argument))
        return failure();
      argument->isWritten = argument->kind == Argument::Kind::Buffer &&
                            kernel.getArgAttr(i, kWrittenAttrName);
      step.arguments.push_back(std::move(*argument));
    }
    plan.program.steps.push_back(std::move(step));
    return success();
  }

  FailureOr<Argument> makeArgument(TensorMapOp op) {
    if (failed(values.require(op->getOperands())))
      return failure();
    auto get = [&](ValueRange list) {
      return values.getScalars(
          SmallVector<OpFoldResult>(list.begin(), list.end()));
    };
    auto getConstants = [&](ArrayRef<int64_t> list) {
      return values.getScalars(getAsIndexOpFoldResult(op.getContext(), list));
    };
    Argument argument;
    argument.kind = Argument::Kind::TensorMap;
    argument.buffer = values.get(op.getBuffer()).view.buffer;
    argument.map = {getElementBytes(getElementTypeOrSelf(op.getBuffer())),
                    values.getScalar(op.getOffset()),
                    get(op.getExtents()),
                    get(op.getStrides()),
                    getConstants(op.getElementStrides()),
                    getConstants(op.getBox()),
                    get(op.getLower()),
                    get(op.getUpper()),
                    static_cast<int64_t>(op.getSwizzleBytes())};
    return argument;
  }

  FailureOr<Argument> makeArgument(Value operand) {
    if (auto map = operand.getDefiningOp<TensorMapOp>())
      return makeArgument(map);
    if (failed(values.require(operand)))
      return failure();
    Argument argument;
    argument.kind = isa<MemRefType>(operand.getType()) ? Argument::Kind::Buffer
                                                       : Argument::Kind::Scalar;
    argument.buffer = values.get(operand).view.buffer;
    argument.scalar = values.get(operand).scalar;
    return argument;
  }

  LogicalResult addOp(func::ReturnOp op) {
    if (failed(values.require(op.getOperands())))
      return failure();
    for (auto [i, value] : llvm::enumerate(op.getOperands())) {
      const PlanView &view = values.get(value).view;
      auto type = dyn_cast<MemRefType>(value.getType());
      if (!type || !type.getLayout().isIdentity() ||
          plan.program.buffers[view.buffer].kind != Buffer::Kind::Temporary)
        return emitError(op.getLoc(), "result ")
               << i << " is not an allocation of its own";
      plan.program.buffers[view.buffer].kind = Buffer::Kind::Result;
      Port &port = plan.program.results.emplace_back(describe(type));
      port.shape = view.sizes;
      port.buffer = view.buffer;
    }
    return success();
  }

  PlanBuilder plan;
  HostValues values{plan};
  SymbolTableCollection symbols;
  DenseMap<Operation *, Value> globals;
};
} // namespace

FailureOr<runtime::Program>
convnd::translateToPlan(func::FuncOp host,
                        const DenseMap<Operation *, JetCall> &jets) {
  return Translator().translate(host, jets);
}
