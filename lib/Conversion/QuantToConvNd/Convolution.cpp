// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Makes a convolution of two dequantised tensors an integer one, whose sums are
// dequantised instead.

#include "ConvNd/Dialect/ConvNd/IR/Ops.h"
#include "ConvNd/Dialect/ConvNd/IR/Shapes.h"
#include "ConvNd/Dialect/ConvNd/Utils/Roles.h"
#include "Uniform.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::quantized;

static int64_t getFilterExtent(ConvOp op, Role role) {
  return op.getLayout().getFilter().getExtent(
      op.getFilter().getType().getShape(), role, op.getGroupCount());
}

/// The dimension of the result that has an element for each `(g, k)`.
static std::optional<unsigned> findChannels(ConvOp op) {
  LayoutAttr layout = op.getLayout().getResult();
  std::optional<unsigned> g = layout.find(Role::g());
  std::optional<unsigned> k = layout.find(Role::k());
  if (g == k || op.getGroupCount() == 1)
    return k;
  return getFilterExtent(op, Role::k()) == 1 ? g : std::nullopt;
}

/// Gives each `(g, k)` its scale and zero point. Fails if they vary along a
/// sum.
static LogicalResult spreadOverChannels(ConvOp op, Uniform &filter) {
  LayoutDim dim = filter.axis
                      ? op.getLayout().getFilter().getDims()[*filter.axis]
                      : LayoutDim(Role::k());
  bool byGroup = filter.axis && dim.holds(Role::g());
  bool byChannel = filter.axis && dim.role == Role::k();
  if (dim.role != Role::g() && dim.role != Role::k())
    return failure();
  int64_t channels = getFilterExtent(op, Role::k());
  for (SmallVector<double> *numbers : {&filter.scales, &filter.zeroPoints}) {
    SmallVector<double> given = std::exchange(*numbers, {});
    for (int64_t g : llvm::seq(op.getGroupCount()))
      for (int64_t k : llvm::seq(channels))
        numbers->push_back(
            given[byChannel ? g * byGroup * channels + k : g * byGroup]);
  }
  return success();
}

/// The farthest that an element can be from its zero point.
static double getReach(const Uniform &bytes) {
  double least = bytes.type.isSigned() ? INT8_MIN : 0;
  return std::max(*llvm::max_element(bytes.zeroPoints) - least,
                  least + UINT8_MAX - *llvm::min_element(bytes.zeroPoints));
}

/// The matrix instructions want a signed filter with no zero point, which is
/// what an unsigned one around 128 becomes.
static Value buildFilter(ImplicitLocOpBuilder &b, Uniform &filter) {
  Value integers = buildIntegers(b, filter.tensor);
  if (filter.type.isSigned() || !llvm::all_equal(filter.zeroPoints) ||
      filter.zeroPoints.front() != -INT8_MIN)
    return integers;
  llvm::fill(filter.zeroPoints, 0);
  return buildConverted(b, integers, b.getI8Type(),
                        [](ImplicitLocOpBuilder &body, ValueRange args) {
                          Expr bits =
                              convert({body, args[0]}, body.getI8Type());
                          return bits.apply<arith::XOrIOp>(Expr(INT8_MIN));
                        });
}

static bool hasConstantPadding(const WindowAxis &axis) {
  return axis.mode == PaddingMode::Constant &&
         (axis.padLow > 0 || axis.padHigh > 0);
}

/// Stores the input with its padding, which holds the zero point.
static void padInput(ImplicitLocOpBuilder &b, ConvOp op) {
  SmallVector<WindowAxis> axes(op.getWindow().getAxes());
  SmallVector<OpFoldResult> lows, highs;
  for (LayoutDim dim : op.getLayout().getInput().getDims()) {
    int64_t low = 0, high = 0;
    if (dim.role.isAxis() && hasConstantPadding(axes[dim.role.getAxis()])) {
      WindowAxis &axis = axes[dim.role.getAxis()];
      axis.padLow -= low = std::max<int64_t>(axis.padLow, 0);
      axis.padHigh -= high = std::max<int64_t>(axis.padHigh, 0);
    }
    lows.push_back(b.getIndexAttr(low));
    highs.push_back(b.getIndexAttr(high));
  }
  Value zero = buildConstant(b, getElementTypeOrSelf(op.getInput()),
                             op.getStaticInputZeroPoint());
  op.getInputMutable().set(
      tensor::PadOp::create(b, Type(), op.getInput(), lows, highs, zero));
  op.setWindowAttr(WindowAttr::get(b.getContext(), axes));
}

/// Where every tap meets a stored element, the sum of `(x - z) * w` is that of
/// `x * w` and a number for each channel. The fastest kernels take no zero
/// point. Returns those numbers, or null if `op` keeps it.
static Value removeZeroPoint(ImplicitLocOpBuilder &b, ConvOp op) {
  int64_t zero = op.getStaticInputZeroPoint();
  if (zero == 0 || op.getStaticFilterZeroPoint() || op.getFilterZeroPoint() ||
      op.getStaticExtents())
    return {};
  // A depthwise kernel subtracts as it loads, which costs less than a copy.
  bool canPad = getFilterExtent(op, Role::c()) > 1;
  bool pads = false;
  for (auto [number, axis] : llvm::enumerate(op.getWindow().getAxes())) {
    pads |= hasConstantPadding(axis);
    canPad &= axis.inputRepeat == 1 &&
              op.getLayout().getInput().find(Role::axis(number)).has_value();
    if (axis.inputDilation > 1)
      return {};
  }
  if (pads && !canPad)
    return {};
  if (pads)
    padInput(b, op);

  int64_t groups = op.getGroupCount();
  Type i32 = b.getI32Type();
  auto type =
      RankedTensorType::get(groups * getFilterExtent(op, Role::k()), i32);
  SplitTensor filter =
      SplitTensor::of(b, op.getFilter(), op.getLayout().getFilter(), groups);
  SplitTensor sums = SplitTensor::ofChannels(
      b, arith::ConstantOp::create(b, b.getZeroAttr(type)), groups);
  Value bias = buildReduced(
      b, sums.value, filter.value,
      {filter.getMapFrom(filter), sums.getMapFrom(filter)},
      [&](ImplicitLocOpBuilder &body, ValueRange args) {
        return Expr(body, args[1]) + convert({body, args[0]}, i32) * -zero;
      });
  auto channels =
      LayoutAttr::get(b.getContext(), LayoutDim(Role::k(), groups > 1));
  op.setStaticInputZeroPoint(0);
  return mergeGroups(b, bias, channels, type);
}

/// Returns `sums * scales + bias` for each channel. `bias` may be null.
static Value addToBias(ImplicitLocOpBuilder &b, Value bias, Value sums,
                       ArrayRef<double> scales, Type type) {
  Elementwise total(b, sums);
  AffineMap identity = total.getIdentity();
  auto sum = total.read(sums, identity);
  auto scale = total.read(scales, type, 0, identity);
  auto given = bias ? total.read(bias, identity)
                    : total.read(0.0, type, std::nullopt, identity);
  return total.build(type, [&](ImplicitLocOpBuilder &) {
    Expr x = sum().to(type), factor = scale();
    return x.apply<math::FmaOp>(factor, given().to(type));
  });
}

static LogicalResult convolveIntegers(ConvOp op, PatternRewriter &rewriter) {
  std::optional<Uniform> input = Uniform::behind(op.getInput());
  std::optional<Uniform> filter = Uniform::behind(op.getFilter());
  std::optional<unsigned> channels = findChannels(op);
  RankedTensorType taps = op.getFilter().getType();
  Type expressed = op.getType().getElementType();
  if (!input || !filter || !channels || input->axis || !input->isBytes() ||
      !filter->isBytes() || expressed.getIntOrFloatBitWidth() < 16 ||
      !taps.hasStaticShape() || taps.getNumElements() == 0 ||
      op.getWindow().getPaddingValue() || op.getScheduleAttr() ||
      failed(spreadOverChannels(op, *filter)))
    return failure();
  // The floats that were asked for cannot overflow, so neither may the sums.
  double terms = double(taps.getNumElements()) / double(filter->scales.size());
  double largest = terms * getReach(*input) * getReach(*filter);
  if (largest > INT32_MAX)
    return failure();
  for (double &scale : filter->scales)
    scale *= input->scales.front();
  Type compute = input->getComputeType();
  auto sumType = quant::UniformQuantizedPerAxisType::getChecked(
      [&] { return emitNothing(op.getContext()); },
      quant::QuantizationFlags::Signed, rewriter.getI32Type(), compute,
      ArrayRef<double>(filter->scales),
      ArrayRef<int64_t>(SmallVector<int64_t>(filter->scales.size())),
      int32_t(*channels), int64_t(INT32_MIN), int64_t(INT32_MAX));
  if (!sumType)
    return failure();

  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  auto sums = cast<ConvOp>(b.clone(*op));
  b.setInsertionPoint(sums);
  sums.getResult().setType(op.getType().clone(b.getI32Type()));
  sums.getBiasMutable().clear();
  sums.getInputMutable().set(buildIntegers(b, input->tensor));
  sums.getFilterMutable().set(buildFilter(b, *filter));
  sums.setStaticInputZeroPoint(int32_t(input->zeroPoints.front()));
  if (llvm::all_equal(filter->zeroPoints))
    sums.setStaticFilterZeroPoint(int32_t(filter->zeroPoints.front()));
  else
    sums.getFilterZeroPointMutable().assign(
        buildVector(b, filter->zeroPoints, getStorageType(filter->type)));
  Value bias = op.getBias();
  if (Value correction = removeZeroPoint(b, sums)) {
    // In f32 this errs by less than 1 in a short sum, and saves an addition.
    if (largest < 0x1p22)
      bias = addToBias(b, bias, correction, filter->scales, compute);
    else
      sums.getBiasMutable().assign(correction);
  }

  b.setInsertionPoint(op);
  Value result = buildDequantized(b, sums, sumType);
  if (bias) {
    Elementwise sum(b, sums);
    auto product = sum.read(result, sum.getIdentity());
    auto addend = sum.read(bias, sum.getIdentity().getSubMap(*channels));
    result = sum.build(compute, [&](ImplicitLocOpBuilder &) {
      return product() + addend().to(compute);
    });
  }
  rewriter.replaceOp(op, buildCastElements(b, result, expressed));
  return success();
}

void quantized::populateConvolutionPatterns(RewritePatternSet &patterns) {
  patterns.add(convolveIntegers);
}
