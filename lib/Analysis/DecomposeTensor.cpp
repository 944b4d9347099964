// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The atoms of tensor ops, and of the memref ops that mirror them.

#include "Decomposer.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::convnd;

/// An element at indices that come from the program, and may be out of range.
static const Atom *readChecked(Decomposer &d, Value source, Atoms at) {
  AtomView view = d.getView(source);
  for (auto [index, extent] : llvm::zip(at, view.shape))
    if (d.inside(index, extent) != d.boolean(true))
      index = d.create(Opcode::Checked, d.indexType, {index, extent, d.guard});
  return view.read(at, d.guard);
}

static Atoms getShape(Decomposer &d, Value value, ValueRange dynamicSizes) {
  Builder builder(value.getContext());
  return d.getIndices(getMixedValues(
      cast<ShapedType>(value.getType()).getShape(), dynamicSizes, builder));
}

static AtomView getUndefined(Decomposer &d, Value value,
                             ValueRange dynamicSizes) {
  return d.getSplat(
      getShape(d, value, dynamicSizes),
      d.create(Opcode::Undefined, getAtomType(value.getType()), {}));
}

static const Atom *getDim(Decomposer &d, Value source, Value dim) {
  const Atom *extent = d.index(0);
  for (auto [number, candidate] : llvm::enumerate(d.getView(source).shape))
    extent = d.select(d.inside(d.sub(d.getScalar(dim), int64_t(number)), 1),
                      candidate, extent);
  return extent;
}

//===----------------------------------------------------------------------===//
// Views
//===----------------------------------------------------------------------===//

static AtomView getView(Decomposer &d, tensor::CollapseShapeOp op) {
  AtomView source = d.getView(op.getSrc());
  SmallVector<Atoms> groups;
  Atoms shape;
  for (const ReassociationIndices &dims : op.getReassociationIndices()) {
    groups.emplace_back(ArrayRef(source.shape).slice(dims[0], dims.size()));
    shape.push_back(d.product(groups.back()));
  }
  if (source.tensor || shape.empty())
    return d.reshape(source, shape);
  return AtomView::get(shape, [=, &d](ArrayRef<const Atom *> at, auto guard) {
    Atoms inner;
    for (auto [index, group] : llvm::zip(at, groups))
      llvm::append_range(inner, d.delinearize(index, group));
    return source.read(inner, guard);
  });
}

static AtomView getView(Decomposer &d, tensor::ExpandShapeOp op) {
  AtomView source = d.getView(op.getSrc());
  Atoms shape = d.getIndices(op.getMixedOutputShape());
  d.requireEqual(d.product(shape), d.product(source.shape));
  if (source.tensor)
    return d.reshape(source, shape);
  SmallVector<ReassociationIndices> groups(op.getReassociationIndices());
  return AtomView::get(shape, [=, &d](ArrayRef<const Atom *> at, auto guard) {
    Atoms inner;
    for (const ReassociationIndices &dims : groups)
      inner.push_back(d.linearize(at.slice(dims[0], dims.size()),
                                  ArrayRef(shape).slice(dims[0], dims.size())));
    return source.read(inner, guard);
  });
}

static AtomView getView(Decomposer &d, tensor::ReshapeOp op) {
  AtomView source = d.getView(op.getSource());
  Atoms shape;
  for (int64_t dim : llvm::seq(op.getResult().getType().getRank()))
    shape.push_back(d.cast(d.read(op.getShape(), d.index(dim)), d.indexType));
  d.requireEqual(d.product(shape), d.product(source.shape));
  return d.reshape(source, shape);
}

namespace {
/// The offsets, sizes and strides of a slice, in the larger tensor's rank.
struct Slice {
  Slice(Decomposer &d, OffsetSizeAndStrideOpInterface op, const AtomView &whole)
      : offsets(d.getIndices(op.getMixedOffsets())),
        sizes(d.getIndices(op.getMixedSizes())),
        strides(d.getIndices(op.getMixedStrides())) {
    for (auto [offset, size, stride, extent] :
         llvm::zip(offsets, sizes, strides, whole.shape)) {
      const Atom *isFilled = d.min(size, 1);
      const Atom *last = d.add(offset, d.mul(d.sub(size, 1), stride));
      d.require(d.mul(d.add(last, 1), isFilled), Less | Equal, extent,
                "slices up to {0} in an extent of {1}");
      d.require(offset, Greater | Equal, 0, "slices from {0}");
    }
  }

  Atoms offsets, sizes, strides;
};
} // namespace

static Atoms dropDims(ArrayRef<const Atom *> values,
                      const llvm::SmallBitVector &dropped) {
  Atoms kept;
  for (auto [dim, value] : llvm::enumerate(values))
    if (!dropped[dim])
      kept.push_back(value);
  return kept;
}

static AtomView getView(Decomposer &d, tensor::ExtractSliceOp op) {
  AtomView source = d.getView(op.getSource());
  Slice slice(d, op, source);
  llvm::SmallBitVector dropped = op.getDroppedDims();
  auto read = [=, &d](ArrayRef<const Atom *> at, const Atom *guard) {
    Atoms inner = slice.offsets;
    for (auto [dim, index] : llvm::enumerate(inner))
      if (!dropped[dim])
        index = d.add(index, d.mul(at.consume_front(), slice.strides[dim]));
    return source.read(inner, guard);
  };
  return AtomView::get(dropDims(slice.sizes, dropped), read);
}

/// The tensor that `region` computes from the coordinates of each element.
static AtomView generate(Decomposer &d, Region &region,
                         ArrayRef<const Atom *> shape) {
  FailureOr<Atoms> element = d.call(region, d.positions(shape));
  if (failed(element))
    return {};
  return element->front()->positions ? d.write(shape, element->front())
                                     : d.getSplat(shape, element->front());
}

static AtomView getView(Decomposer &d, tensor::PadOp op) {
  AtomView source = d.getView(op.getSource());
  Atoms low = d.getIndices(op.getMixedLowPad());
  Atoms high = d.getIndices(op.getMixedHighPad()), shape;
  for (auto [before, extent, after] : llvm::zip(low, source.shape, high))
    shape.push_back(d.add(d.add(extent, before), after));
  AtomView padding = generate(d, op.getRegion(), shape);
  if (!padding.reader)
    return {};
  return AtomView::get(shape, [=, &d](ArrayRef<const Atom *> at, auto guard) {
    Atoms inner, conditions;
    for (auto [dim, index] : llvm::enumerate(at)) {
      inner.push_back(d.sub(index, low[dim]));
      if (low[dim] != d.index(0) || high[dim] != d.index(0))
        conditions.push_back(d.inside(inner.back(), source.shape[dim]));
    }
    const Atom *inside = d.all(conditions);
    return d.create(Opcode::Pad,
                    {inside, source.read(inner, d.all({guard, inside})),
                     padding.read(at, guard)});
  });
}

//===----------------------------------------------------------------------===//
// Ops with several sources. Each is written out, or a chain of them would
// double the atoms at every link.
//===----------------------------------------------------------------------===//

static AtomView getView(Decomposer &d, tensor::InsertSliceOp op) {
  AtomView source = d.getView(op.getSource()), whole = d.getView(op.getDest());
  Slice slice(d, op, whole);
  Atoms at = d.positions(whole.shape), inner, conditions;
  for (auto [index, offset, size, stride] :
       llvm::zip(at, slice.offsets, slice.sizes, slice.strides)) {
    inner.push_back(d.div(d.sub(index, offset), stride));
    conditions.push_back(d.multiple(d.sub(index, offset), stride));
    conditions.push_back(d.inside(inner.back(), size));
  }
  const Atom *inside = d.all(conditions);
  return d.write(
      whole.shape,
      d.select(inside,
               source.read(dropDims(inner, op.getDroppedDims()), inside),
               whole.read(at, d.negate(inside))));
}

static AtomView getView(Decomposer &d, tensor::ConcatOp op) {
  uint64_t dim = op.getDim();
  Atoms shape = d.getView(op.getInputs().front()).shape;
  for (Value input : op.getInputs().drop_front()) {
    for (auto [other, extent] : llvm::enumerate(d.getView(input).shape))
      if (other != dim)
        d.requireEqual(extent, shape[other]);
    shape[dim] = d.add(shape[dim], d.getView(input).shape[dim]);
  }
  Atoms at = d.positions(shape);
  const Atom *element = nullptr;
  for (Value input : op.getInputs()) {
    AtomView part = d.getView(input);
    const Atom *inside = d.inside(at[dim], part.shape[dim]);
    const Atom *value = part.read(at, inside);
    element = element ? d.select(inside, value, element) : value;
    at[dim] = d.sub(at[dim], part.shape[dim]);
  }
  return d.write(shape, element);
}

static AtomView insert(Decomposer &d, Value scalar, Value dest,
                       ValueRange indices) {
  Atoms shape = d.getView(dest).shape, at = d.positions(shape), conditions;
  for (auto [position, index] : llvm::zip(at, indices))
    conditions.push_back(d.compare(position, Equal, d.getScalar(index)));
  return d.write(shape, d.select(d.all(conditions), d.getScalar(scalar),
                                 d.read(dest, at)));
}

static AtomView getView(Decomposer &d, tensor::FromElementsOp op) {
  Atoms shape = getShape(d, op, {}), elements = d.getScalars(op.getElements());
  const Atom *zero = d.zero(getAtomType(op.getType()));
  return AtomView::get(shape, [=, &d](ArrayRef<const Atom *> at, const Atom *) {
    const Atom *offset = d.linearize(at, shape), *result = zero;
    for (auto [number, element] : llvm::enumerate(elements))
      result = d.select(d.inside(d.sub(offset, int64_t(number)), 1), element,
                        result);
    return result;
  });
}

static AtomView getView(Decomposer &d, tensor::GatherOp op) {
  AtomView source = d.getView(op.getSource()),
           table = d.getView(op.getIndices());
  ArrayRef<int64_t> gathered = op.getGatherDims();
  Atoms shape(ArrayRef(table.shape).drop_back());
  size_t outer = shape.size();
  for (auto [dim, extent] : llvm::enumerate(source.shape))
    shape.push_back(llvm::is_contained(gathered, dim) ? d.index(1) : extent);
  Atoms at = d.positions(shape);
  Atoms inner(at.begin() + outer, at.end());
  at.resize(outer + 1);
  llvm::SmallBitVector dropped(shape.size());
  for (auto [column, dim] : llvm::enumerate(gathered)) {
    at.back() = d.index(int64_t(column));
    inner[dim] = d.cast(d.read(op.getIndices(), at), d.indexType);
    dropped[outer + dim] =
        op.getResultType().getRank() != int64_t(shape.size());
  }
  return d.reshape(d.write(shape, readChecked(d, op.getSource(), inner)),
                   dropDims(shape, dropped));
}

static AtomView getView(Decomposer &d, tensor::BitcastOp op) {
  AtomView source = d.getView(op.getSource());
  Type type = getAtomType(op.getType());
  return AtomView::get(source.shape, [=, &d](auto at, auto guard) {
    return d.create(Opcode::Bitcast, type, source.read(at, guard));
  });
}

static LogicalResult bindIfKnown(Decomposer &d, Value value,
                                 const AtomView &view) {
  if (!view.reader)
    return failure();
  d.bind(value, view);
  return success();
}

LogicalResult convnd::decomposeTensorOp(Decomposer &d, Operation *op) {
  using namespace tensor;
  AtomView view =
      llvm::TypeSwitch<Operation *, AtomView>(op)
          .Case<BitcastOp, CollapseShapeOp, ConcatOp, ExpandShapeOp,
                ExtractSliceOp, FromElementsOp, GatherOp, InsertSliceOp, PadOp,
                ReshapeOp>([&](auto op) { return getView(d, op); })
          .Case([&](CastOp op) { return d.getView(op.getSource()); })
          .Case([&](EmptyOp op) {
            return getUndefined(d, op, op.getDynamicSizes());
          })
          .Case([&](SplatOp op) {
            return d.getSplat(getShape(d, op, op.getDynamicSizes()),
                              d.getScalar(op.getInput()));
          })
          .Case([&](GenerateOp op) {
            return generate(d, op.getBody(),
                            getShape(d, op, op.getDynamicExtents()));
          })
          .Case([&](InsertOp op) {
            return insert(d, op.getScalar(), op.getDest(), op.getIndices());
          })
          .Case([&](ExtractOp op) {
            return d.getSplat({}, readChecked(d, op.getTensor(),
                                              d.getScalars(op.getIndices())));
          })
          .Case([&](DimOp op) {
            return d.getSplat({}, getDim(d, op.getSource(), op.getIndex()));
          })
          .Default([](Operation *) { return AtomView(); });
  return view.reader ? bindIfKnown(d, op->getResult(0), view) : failure();
}

/// Memref views are left out, so two memrefs never share elements.
LogicalResult convnd::decomposeMemRefOp(Decomposer &d, Operation *op) {
  using namespace memref;
  return llvm::TypeSwitch<Operation *, LogicalResult>(op)
      .Case([&](LoadOp op) {
        d.bind(op,
               readChecked(d, op.getMemref(), d.getScalars(op.getIndices())));
        return success();
      })
      .Case([&](DimOp op) {
        d.bind(op, getDim(d, op.getSource(), op.getIndex()));
        return success();
      })
      .Case<AllocOp, AllocaOp>([&](auto op) {
        return bindIfKnown(d, op, getUndefined(d, op, op.getDynamicSizes()));
      })
      .Case([&](CopyOp op) {
        return d.isInBody()
                   ? failure()
                   : bindIfKnown(d, op.getTarget(), d.getView(op.getSource()));
      })
      .Case([&](StoreOp op) {
        return d.isInBody()
                   ? failure()
                   : bindIfKnown(d, op.getMemref(),
                                 insert(d, op.getValue(), op.getMemref(),
                                        op.getIndices()));
      })
      .Case([](DeallocOp) { return success(); })
      .Default([](Operation *) { return failure(); });
}
