// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The atoms of arith and math ops, on scalars or on each element of tensors,
// and of the affine, scf and cf ops that scalar code uses.

#include "Decomposer.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::convnd;

const Atom *Decomposer::getAffine(AffineExpr expr, ArrayRef<const Atom *> dims,
                                  ArrayRef<const Atom *> symbols) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return index(constant.getValue());
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return dims[dim.getPosition()];
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
    return symbols[symbol.getPosition()];
  auto binary = llvm::cast<AffineBinaryOpExpr>(expr);
  const Atom *lhs = getAffine(binary.getLHS(), dims, symbols);
  const Atom *rhs = getAffine(binary.getRHS(), dims, symbols);
  switch (expr.getKind()) {
  case AffineExprKind::Add:
    return add(lhs, rhs);
  case AffineExprKind::Mul:
    return mul(lhs, rhs);
  case AffineExprKind::Mod:
    return mod(lhs, rhs);
  case AffineExprKind::FloorDiv:
    return div(lhs, rhs);
  default:
    return div(add(lhs, sub(rhs, 1)), rhs);
  }
}

/// The opcode that means the same as an arith or math op.
static std::optional<Opcode> getOpcode(Operation *op) {
  static const llvm::StringMap<Opcode> opcodes = {
      {"extf", Opcode::CastF},         {"truncf", Opcode::CastF},
      {"extsi", Opcode::CastS},        {"trunci", Opcode::CastS},
      {"index_cast", Opcode::CastS},   {"extui", Opcode::CastU},
      {"index_castui", Opcode::CastU},
#define OPCODE(Name, Kind, spelling) {spelling, Opcode::Name},
#include "ConvNd/Analysis/Opcodes.def"
  };
  auto found = opcodes.find(op->getName().stripDialect());
  if (found == opcodes.end())
    return std::nullopt;
  return found->second;
}

static uint32_t getFlags(Operation *op) {
  if (auto fast = dyn_cast<arith::ArithFastMathInterface>(op))
    if (arith::FastMathFlagsAttr flags = fast.getFastMathFlagsAttr())
      return static_cast<uint32_t>(flags.getValue());
  if (auto overflow = dyn_cast<arith::ArithIntegerOverflowFlagsInterface>(op))
    return static_cast<uint32_t>(overflow.getOverflowAttr().getValue());
  return 0;
}

/// The orderings under which a predicate such as `ule` or `sgt` holds, leaving
/// aside its prefix.
static unsigned getOrderings(StringRef predicate) {
  return llvm::StringSwitch<unsigned>(predicate.take_back(2))
      .Case("lt", Less)
      .Case("le", Less | Equal)
      .Case("eq", Equal)
      .Case("ge", Greater | Equal)
      .Case("gt", Greater)
      .Case("ne", Less | Greater)
      .Default(0);
}

static unsigned getOrderings(arith::CmpFPredicate predicate) {
  constexpr unsigned ordered = Less | Equal | Greater;
  if (predicate == arith::CmpFPredicate::AlwaysTrue)
    return ordered | Unordered;
  if (predicate == arith::CmpFPredicate::ORD)
    return ordered;
  StringRef name = arith::stringifyCmpFPredicate(predicate);
  return getOrderings(name) | (name.starts_with("u") ? Unordered : 0);
}

/// One element of the result of an arith or math op, or null.
static const Atom *getElement(Decomposer &d, Operation *op,
                              ArrayRef<const Atom *> x) {
  if (!isa_and_nonnull<arith::ArithDialect, math::MathDialect>(
          op->getDialect()))
    return nullptr;
  Type type = getAtomType(op->getResult(0).getType());
  auto make = [&](Opcode opcode, ArrayRef<const Atom *> operands,
                  int64_t immediate = 0) {
    return d.create(Atom{opcode,
                         type,
                         {operands.begin(), operands.end()},
                         immediate,
                         /*tensor=*/nullptr,
                         getFlags(op)});
  };
  auto compareWithInfinity = [&](unsigned orderings) {
    return make(Opcode::CompareF,
                {d.create(Opcode::AbsF, x[0]), d.real(x[0]->type, INFINITY)},
                orderings);
  };
  if (auto truncate = dyn_cast<arith::TruncFOp>(op))
    if (truncate.getRoundingmode().value_or(
            arith::RoundingMode::to_nearest_even) !=
        arith::RoundingMode::to_nearest_even)
      return nullptr;
  if (std::optional<Opcode> opcode = getOpcode(op))
    return make(*opcode, x);
  return llvm::TypeSwitch<Operation *, const Atom *>(op)
      .Case([&](arith::CmpFOp compare) {
        return make(Opcode::CompareF, x, getOrderings(compare.getPredicate()));
      })
      .Case([&](arith::CmpIOp compare) {
        StringRef name = arith::stringifyCmpIPredicate(compare.getPredicate());
        return make(name.starts_with("u") ? Opcode::CompareU : Opcode::CompareS,
                    x, getOrderings(name));
      })
      .Case([&](math::IsNaNOp) { return compareWithInfinity(Unordered); })
      .Case([&](math::IsInfOp) { return compareWithInfinity(Equal); })
      .Case([&](math::IsFiniteOp) { return compareWithInfinity(Less); })
      .Case([&](math::ClampFOp) {
        return make(Opcode::MaximumF,
                    {make(Opcode::MinimumF, {x[0], x[2]}), x[1]});
      })
      .Case([&](math::FPowIOp) {
        Type wide = Float64Type::get(op->getContext());
        return make(Opcode::PowF, {x[0], d.cast(x[1], wide)});
      })
      .Default([](Operation *) { return nullptr; });
}

static LogicalResult decomposeElementwise(Decomposer &d, Operation *op) {
  if (op->getNumResults() != 1)
    return failure();
  Value result = op->getResult(0);
  if (!isa<ShapedType>(result.getType())) {
    const Atom *element = getElement(d, op, d.getScalars(op->getOperands()));
    d.bind(result, element);
    return success(element);
  }
  if (op->getNumOperands() == 0 || !op->hasTrait<OpTrait::Elementwise>())
    return failure();
  Atoms shape = d.getView(op->getOperands().back()).shape, operands;
  Atoms at = d.positions(shape);
  for (Value operand : op->getOperands()) {
    for (auto [extent, expected] : llvm::zip(d.getView(operand).shape, shape))
      d.requireEqual(extent, expected);
    operands.push_back(d.read(operand, at));
  }
  const Atom *element = getElement(d, op, operands);
  if (element)
    d.bind(result, d.write(shape, element));
  return success(element);
}

static LogicalResult decomposeConstant(Decomposer &d, arith::ConstantOp op) {
  auto elements = dyn_cast<ElementsAttr>(op.getValue());
  AtomView view = elements ? d.getConstant(elements)
                           : d.getSplat({}, d.getConstant(op.getValue()));
  if (!view.reader)
    return failure();
  d.bind(op, view);
  return success();
}

/// Combines the results of an affine op's map.
static LogicalResult decomposeAffine(Decomposer &d, Operation *op,
                                     AffineMap map, Opcode combine) {
  Atoms operands = d.getScalars(op->getOperands());
  const Atom *result = nullptr;
  for (AffineExpr expr : map.getResults()) {
    const Atom *value =
        d.getAffine(expr, ArrayRef(operands).take_front(map.getNumDims()),
                    ArrayRef(operands).drop_front(map.getNumDims()));
    result = result ? d.create(combine, {result, value}) : value;
  }
  d.bind(op->getResult(0), result);
  return success();
}

/// Evaluates both branches, each under its guard.
static LogicalResult decomposeIf(Decomposer &d, scf::IfOp op) {
  const Atom *condition = d.getScalar(op.getCondition());
  auto branch = [&](Region &region, const Atom *taken) {
    llvm::SaveAndRestore guard(d.guard, d.all({d.guard, taken}));
    return d.call(region, {});
  };
  FailureOr<Atoms> a = branch(op.getThenRegion(), condition);
  FailureOr<Atoms> b = branch(op.getElseRegion(), d.negate(condition));
  if (failed(a) || failed(b))
    return failure();
  for (auto [result, x, y] : llvm::zip(op.getResults(), *a, *b))
    d.bind(result, d.select(condition, x, y));
  return success();
}

/// Covers the casts that only change an integer's signedness.
static LogicalResult decomposeCast(Decomposer &d, Operation *op) {
  if (op->getNumOperands() != 1 || op->getNumResults() != 1)
    return failure();
  Value from = op->getOperand(0), to = op->getResult(0);
  if (getAtomType(from.getType()) != getAtomType(to.getType()) ||
      failed(verifyCompatibleShape(from.getType(), to.getType())) ||
      isa<MemRefType>(to.getType()))
    return failure();
  d.bind(to, d.getView(from));
  return success();
}

LogicalResult convnd::decomposeScalarOp(Decomposer &d, Operation *op) {
  return llvm::TypeSwitch<Operation *, LogicalResult>(op)
      .Case([&](arith::ConstantOp op) { return decomposeConstant(d, op); })
      .Case<affine::AffineApplyOp, affine::AffineMinOp>([&](auto op) {
        return decomposeAffine(d, op, op.getMap(), Opcode::MinS);
      })
      .Case([&](affine::AffineMaxOp op) {
        return decomposeAffine(d, op, op.getMap(), Opcode::MaxS);
      })
      .Case([&](scf::IfOp op) { return decomposeIf(d, op); })
      .Case([&](cf::AssertOp op) {
        if (d.isInBody())
          return failure();
        d.require(d.getScalar(op.getArg()), Less, d.boolean(false),
                  "does not hold");
        return success();
      })
      .Case([&](UnrealizedConversionCastOp op) { return decomposeCast(d, op); })
      .Default([&](Operation *op) { return decomposeElementwise(d, op); });
}
