// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Stores the tensors between layers channels-last, where the kernels of every
// back end are fastest.

#include "ConvNd/Dialect/ConvNd/Utils/Gemm.h"
#include "ConvNd/Dialect/ConvNd/Utils/Generic.h"
#include "ConvNd/Transforms/Passes.h"

#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::convnd {
#define GEN_PASS_DEF_CHOOSELAYOUTS
#include "ConvNd/Transforms/Passes.h.inc"
} // namespace mlir::convnd

using namespace mlir;
using namespace mlir::convnd;

/// Whether the operands and the result of `op` have their dimensions in one
/// order, whichever that is.
static bool passesOrderOn(Operation *op) {
  if (auto slice = dyn_cast_if_present<tensor::ExtractSliceOp>(op))
    return slice.getType().getRank() == slice.getSourceType().getRank();
  if (auto pad = dyn_cast_if_present<tensor::PadOp>(op))
    return pad.getConstantPaddingValue() != nullptr;
  return isa_and_nonnull<tensor::ConcatOp>(op);
}

/// Returns the tensors that must be stored as `seed` is, or nothing if some op
/// among their makers and readers cannot follow.
static SetVector<Value> collectTied(Value seed) {
  SetVector<Value> tied;
  tied.insert(seed);
  auto tieAll = [&](Operation *op) {
    for (Value operand : op->getOperands())
      if (isa<ShapedType>(operand.getType()))
        tied.insert(operand);
    tied.insert(op->getResult(0));
  };
  for (size_t i = 0; i < tied.size(); ++i) {
    Value value = tied[i];
    Operation *maker = value.getDefiningOp();
    if (passesOrderOn(maker)) {
      tieAll(maker);
    } else if (isa_and_nonnull<linalg::GenericOp, ImplicitGemmOp>(maker)) {
      Value dest = cast<DestinationStyleOpInterface>(maker)
                       .getTiedOpOperand(cast<OpResult>(value))
                       ->get();
      if (!dest.getDefiningOp<tensor::EmptyOp>())
        tied.insert(dest);
    } else {
      return {};
    }

    for (OpOperand &use : value.getUses()) {
      Operation *user = use.getOwner();
      if (passesOrderOn(user)) {
        tieAll(user);
      } else if (isa<linalg::GenericOp, ImplicitGemmOp>(user)) {
        auto op = cast<DestinationStyleOpInterface>(user);
        if (op.isDpsInit(&use))
          tied.insert(op.getTiedOpResult(&use));
      } else if (auto dim = dyn_cast<tensor::DimOp>(user)) {
        int64_t index = dim.getConstantIndex().value_or(-1);
        if (index < 0 || index >= cast<ShapedType>(value.getType()).getRank())
          return {};
      } else if (!isa<tensor::ExtractOp>(user)) {
        return {};
      }
    }
  }
  return tied;
}

static void reorderLayout(ImplicitGemmOp op, OpOperand &use, AffineMap order) {
  auto reorder = [&](LayoutAttr layout, const OpOperand &operand) {
    return &operand != &use ? layout
                            : LayoutAttr::get(op.getContext(),
                                              permute(order, layout.getDims()));
  };
  ConvLayoutAttr layout = op.getLayout();
  op.setLayoutAttr(
      ConvLayoutAttr::get(reorder(layout.getInput(), op.getInputMutable()),
                          reorder(layout.getFilter(), op.getFilterMutable()),
                          reorder(layout.getResult(), op.getOutputMutable())));
  SmallVector<Attribute> extras;
  for (auto [index, extra] : llvm::enumerate(op.getExtrasMutable()))
    extras.push_back(reorder(op.getExtraLayout(index), extra));
  op.setExtraLayoutsAttr(ArrayAttr::get(op.getContext(), extras));
  SmallVector<Attribute> outputs;
  for (auto [output, attr] :
       llvm::zip_equal(llvm::drop_begin(op.getOutputsMutable()),
                       op.getFurtherOutputs().getAsRange<OutputAttr>()))
    outputs.push_back(OutputAttr::get(op.getContext(),
                                      reorder(attr.getLayout(), output),
                                      attr.getCombiner()));
  op.setFurtherOutputsAttr(ArrayAttr::get(op.getContext(), outputs));
}

/// Updates an op for an operand whose dimensions have been reordered.
static void followOperand(OpOperand &use, AffineMap order) {
  OpBuilder b(use.getOwner());
  TypeSwitch<Operation *>(use.getOwner())
      .Case([&](ImplicitGemmOp op) { reorderLayout(op, use, order); })
      .Case([&](linalg::GenericOp op) {
        SmallVector<AffineMap> maps = op.getIndexingMapsArray();
        AffineMap &map = maps[use.getOperandNumber()];
        map = order.compose(map);
        op.setIndexingMapsAttr(b.getAffineMapArrayAttr(maps));
      })
      .Case([&](tensor::ExtractOp op) {
        op.getIndicesMutable().assign(
            permute<Value>(order, llvm::to_vector(op.getIndices())));
      })
      .Case([&](tensor::DimOp op) {
        op.getIndexMutable().set(arith::ConstantIndexOp::create(
            b, op.getLoc(),
            inversePermutation(order).getDimPosition(
                op.getConstantIndex().value_or(0))));
      });
}

/// Reorders a list that an op keeps as literals and values.
static void reorderMixed(AffineMap order, ArrayRef<OpFoldResult> list,
                         MutableOperandRange values,
                         DenseI64ArrayAttr &literals) {
  auto [newLiterals, newValues] = decomposeMixedValues(permute(order, list));
  values.assign(newValues);
  literals = DenseI64ArrayAttr::get(order.getContext(), newLiterals);
}

static void reorder(Value value, AffineMap order) {
  auto type = cast<RankedTensorType>(value.getType());
  type = type.clone(permute(order, type.getShape()));
  value.setType(type);
  for (OpOperand &use : value.getUses())
    followOperand(use, order);

  if (auto concat = value.getDefiningOp<tensor::ConcatOp>()) {
    concat.setDim(inversePermutation(order).getDimPosition(concat.getDim()));
    return;
  }
  if (auto op = value.getDefiningOp<tensor::ExtractSliceOp>()) {
    auto &lists = op.getProperties();
    reorderMixed(order, op.getMixedOffsets(), op.getOffsetsMutable(),
                 lists.static_offsets);
    reorderMixed(order, op.getMixedSizes(), op.getSizesMutable(),
                 lists.static_sizes);
    reorderMixed(order, op.getMixedStrides(), op.getStridesMutable(),
                 lists.static_strides);
    return;
  }
  if (auto op = value.getDefiningOp<tensor::PadOp>()) {
    auto &lists = op.getProperties();
    reorderMixed(order, op.getMixedLowPad(), op.getLowMutable(),
                 lists.static_low);
    reorderMixed(order, op.getMixedHighPad(), op.getHighMutable(),
                 lists.static_high);
    return;
  }
  OpOperand *dest =
      value.getDefiningOp<DestinationStyleOpInterface>().getTiedOpOperand(
          cast<OpResult>(value));
  if (auto empty = dest->get().getDefiningOp<tensor::EmptyOp>()) {
    ImplicitLocOpBuilder b(empty.getLoc(), dest->getOwner());
    dest->set(buildEmpty(b, type,
                         permute<OpFoldResult>(order, empty.getMixedSizes())));
    followOperand(*dest, order);
  }
}

/// Returns the tensors that `op` walks in step with `tensor`.
static SmallVector<Value> getCompanions(linalg::GenericOp op, Value tensor) {
  SmallVector<Value> candidates = op.getInputs();
  llvm::append_range(candidates, op.getResults());
  op.walk(
      [&](tensor::ExtractOp read) { candidates.push_back(read.getTensor()); });
  if (!llvm::all_of(op.getIndexingMapsArray(), [](AffineMap map) {
        return !map.isPermutation() || map.isIdentity();
      }))
    return {};
  return llvm::filter_to_vector(candidates, [&](Value other) {
    auto type = dyn_cast<RankedTensorType>(other.getType());
    return type &&
           type.getRank() == cast<ShapedType>(tensor.getType()).getRank();
  });
}

/// Returns the map that stores `tensor` as the argument that it is a cast of,
/// or null if it is none or lies so already.
static AffineMap getOrderOfSource(Value tensor) {
  auto op = tensor.getDefiningOp<linalg::GenericOp>();
  if (!op || !isPointwise(op) || op.getNumDpsInputs() != 1 ||
      !isa<BlockArgument>(op.getInputs().front()))
    return {};
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  if (!maps.front().isPermutation() || maps.front() == maps.back())
    return {};
  return maps.front().compose(inversePermutation(maps.back()));
}

/// A filter gradient's `n` is the layer's channels, and its `c` the batch. This
/// gives such an input the roles that it has in the layer.
static LayoutAttr asActivation(LayoutAttr input) {
  SmallVector<LayoutDim> dims(input.getDims());
  if (dims.empty() ||
      (dims.front().role != Role::c() && dims.back().role != Role::n()))
    return input;
  for (LayoutDim &dim : dims)
    if (!dim.role.isAxis() && dim.role != Role::g())
      dim.role = dim.role == Role::n() ? Role::c() : Role::n();
  return LayoutAttr::get(input.getContext(), dims);
}

/// Returns the order of each tensor that is to change. The convolutions choose
/// first; the generics around them then spread that choice.
static llvm::MapVector<Value, AffineMap> plan(Operation *root) {
  llvm::MapVector<Value, AffineMap> orders;
  auto propose = [&](Value tensor, AffineMap order) {
    if (order && !orders.contains(tensor))
      for (Value tied : collectTied(tensor))
        orders[tied] = order;
  };
  root->walk([&](ImplicitGemmOp op) {
    if (!op.getResult())
      return;
    auto proposeChannelsLast = [&](Value tensor, LayoutAttr layout) {
      propose(tensor,
              getChannelsLast(cast<ShapedType>(tensor.getType()), layout));
    };
    proposeChannelsLast(op.getInput(), asActivation(op.getLayout().getInput()));
    for (OpResult result : op.getResults())
      proposeChannelsLast(
          result, op.getOutputAttr(result.getResultNumber()).getLayout());
  });

  for (size_t i = 0; i < orders.size(); ++i) {
    auto [tensor, order] = orders.begin()[i];
    SetVector<Operation *> neighbours;
    neighbours.insert(tensor.getDefiningOp());
    for (Operation *user : tensor.getUsers())
      neighbours.insert(isa<tensor::ExtractOp>(user) ? user->getParentOp()
                                                     : user);
    for (Operation *neighbour : neighbours)
      if (auto generic = dyn_cast<linalg::GenericOp>(neighbour))
        for (Value companion : getCompanions(generic, tensor))
          propose(companion, order);
  }

  // A convolution reads any order, so a cast before it need not transpose.
  root->walk([&](ImplicitGemmOp op) {
    for (Value operand : {op.getInput(), op.getFilter()})
      propose(operand, getOrderOfSource(operand));
  });
  return orders;
}

namespace {
struct ChooseLayoutsPass : convnd::impl::ChooseLayoutsBase<ChooseLayoutsPass> {
  void runOnOperation() override {
    for (auto [tensor, order] : plan(getOperation()))
      reorder(tensor, order);

    // Let the loops of each elementwise op run in the order that it writes.
    IRRewriter rewriter(&getContext());
    getOperation()->walk([&](linalg::GenericOp op) {
      AffineMap map = op.getIndexingMapsArray().back();
      if (!isPointwise(op) || map.isIdentity())
        return;
      auto loops = llvm::map_to_vector(
          llvm::seq(map.getNumResults()),
          [&](unsigned dim) { return map.getDimPosition(dim); });
      (void)linalg::interchangeGenericOp(rewriter, op, loops);
    });
  }
};
} // namespace
