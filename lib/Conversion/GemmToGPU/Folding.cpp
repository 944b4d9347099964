// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Rewrites a problem so that matrix instructions fit it.

#include "Folding.h"
#include "Access.h"
#include "ConvNd/Codegen/Simplify.h"

#include <numeric>

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::gpugen;

static bool storesGroupsWithK(const View &view, Idx k) {
  return k.is(1) ||
         isNested(view.strides[Role::g()], view.strides[Role::k()], k);
}

llvm::Error FoldedProblem::check(const Problem &source,
                                 const Folding &folding) {
  if (!source.g.isMultipleOf(folding.groups))
    return illegal("'merge' is {0}; expected a divisor of the {1} groups",
                   folding.groups, source.g.getMin());
  auto canMerge = [&](const View &view) {
    return storesGroupsWithK(view, source.k);
  };
  if (folding.groups > 1 &&
      !(canMerge(source.output) && llvm::all_of(source.extras, canMerge)))
    return illegal("groups merge only if the output stores them as (g, k)");

  for (auto [number, axis] : llvm::enumerate(source.axes)) {
    int64_t most = axis.inputDilation > 1 ? 1 : axis.filter.getMin();
    if (folding.taps[number] > most)
      return illegal("'fold{0}' is {1}; the limit is {2}", number,
                     folding.taps[number], most);
  }
  return llvm::Error::success();
}

/// Hopper's f8 instruction sums with too few bits, and f16 holds every f8.
static Type getMatrixType(Type type) {
  bool isF8 = isa<FloatType>(type) && type.getIntOrFloatBitWidth() == 8;
  return isF8 ? Float16Type::get(type.getContext()) : type;
}

/// The distance between neighbours along a role; dynamic ones count as far.
static int64_t getSpacing(const View &view, Role role) {
  return std::abs(view.strides[role].getOr(Idx::kLimit));
}

FoldedProblem::FoldedProblem(const Problem &source, const Folding &folding)
    : shape(source), inputType(getMatrixType(source.input.getElementType())),
      filterType(getMatrixType(source.filter.getElementType())), source(source),
      folding(folding), spacing(source.getNumAxes()) {
  for (unsigned number = 0; number < source.getNumAxes(); ++number)
    digits.push_back({Role::axis(number), folding.taps[number]});
  digits.append({{Role::g(), folding.groups}, {Role::c(), source.c.getMin()}});
  llvm::erase_if(digits, [](Digit digit) { return digit.extent == 1; });
  llvm::stable_sort(digits, [&](Digit a, Digit b) {
    return getSpacing(source.input, a.role) > getSpacing(source.input, b.role);
  });
  for (Digit digit : digits)
    usedChannels *= digit.extent;

  shape.g = source.g / folding.groups;
  shape.k = source.k * folding.groups;
  shape.c = roundUp(usedChannels,
                    8 * kVectorBytes / inputType.getIntOrFloatBitWidth());
  for (View *view : shape.getOutputViews()) {
    if (source.k.is(1) && folding.groups > 1)
      view->strides[Role::k()] = view->strides[Role::g()];
    view->strides[Role::g()] *= shape.g.is(1) ? 0 : folding.groups;
  }

  copiesInput = !canReadInput();
  copiesFilter = !canReadFilter();
  for (auto [number, axis] : llvm::enumerate(source.axes)) {
    // Once there is a copy, it may as well leave out what a stride skips.
    bool skips = axis.filter.is(1) && axis.stride > 1 && axis.isPlain();
    if (copiesInput && (skips || mustExpand(number)))
      expandAxis(number);
  }
  shape.paddingValue = nullptr;
}

bool FoldedProblem::mustExpand(unsigned number) const {
  const Axis &axis = source.axes[number];
  if (axis.inputDilation > 1)
    return false;
  // A loader cannot describe an empty input, even to read only its padding.
  bool mayBeEmpty =
      axis.input.getMin() == 0 &&
      (axis.getPosition(0, axis.filter - 1) < axis.maxOverhang).isTrue();
  return folding.taps[number] > 1 || !axis.isPlain() || source.paddingValue ||
         axis.stride > kMaxStride || mayBeEmpty;
}

void FoldedProblem::expandAxis(unsigned number) {
  Axis &axis = shape.axes[number];
  Idx taps = ceilDiv(axis.filter, folding.taps[number]);
  int64_t reach = taps.is(1) ? 0 : folding.taps[number] * axis.dilation;
  int64_t step = std::gcd(axis.stride, reach);
  spacing[number] = step;

  Axis expanded;
  expanded.filter = taps;
  expanded.output = axis.output;
  expanded.stride = axis.stride / step;
  expanded.dilation = std::max<int64_t>(reach / step, 1);
  expanded.input =
      maxOf(expanded.getPosition(axis.output - 1, taps - 1) + 1, 0);
  axis = expanded;
}

ByRole FoldedProblem::splitChannel(Idx channel) const {
  ByRole parts;
  SmallVector<Idx> extents = llvm::map_to_vector(
      digits, [](Digit digit) { return Idx(digit.extent); });
  for (auto [digit, part] :
       llvm::zip_equal(digits, delinearize(channel, extents)))
    parts[digit.role] = part;
  return parts;
}

/// Whether folded channels are consecutive elements, in aligned rows.
bool FoldedProblem::storesChannelsAsOne(const View &view) const {
  ByRole others = view.strides;
  int64_t expected = 1;
  for (Digit digit : llvm::reverse(digits)) {
    Idx &stride = others[digit.role];
    if (!stride.is(std::exchange(expected, expected * digit.extent)))
      return false;
    stride = 0;
  }
  int64_t alignment = kVectorBytes / view.getElementBytes();
  return shape.c.is(usedChannels) && view.offset.isMultipleOf(alignment) &&
         llvm::all_of(others, [&](Idx stride) {
           return stride.isMultipleOf(alignment);
         });
}

bool FoldedProblem::canReadInput() const {
  const View &input = source.input;
  if (input.getElementType() != inputType || !storesChannelsAsOne(input) ||
      !(source.g.is(1) || input.strides[Role::g()].is(source.c.getMin())))
    return false;
  unsigned numAxes = source.getNumAxes();
  if (llvm::any_of(llvm::seq(numAxes),
                   [&](unsigned number) { return mustExpand(number); }))
    return false;

  // Surplus outer axes share the batch's dimension of the loader.
  Idx outer = source.n.is(1) ? 0 : input.strides[Role::n()];
  for (unsigned number = 0; number + kMaxSeparateAxes < numAxes; ++number) {
    Idx stride = input.strides[Role::axis(number)];
    if (stride.is(0) ||
        !(outer.is(0) || isNested(outer, stride, source.axes[number].input)))
      return false;
    outer = stride;
  }
  return true;
}

bool FoldedProblem::canReadFilter() const {
  const View &filter = source.filter;
  if (filter.getElementType() != filterType || folding.groups > 1 ||
      !storesChannelsAsOne(filter))
    return false;
  int64_t unit = 0, span = 0, taps = 1;
  for (auto [number, axis] : llvm::enumerate(source.axes)) {
    int64_t count = axis.filter.getMin();
    if (folding.taps[number] == count)
      continue;
    if (folding.taps[number] > 1 ||
        !filter.strides[Role::axis(number)].isConstant())
      return false;
    int64_t distance = getSpacing(filter, Role::axis(number));
    unit = std::gcd(unit, distance);
    span += (count - 1) * distance;
    taps *= count;
  }
  return span == (taps - 1) * unit;
}

/// How many channels a thread of a copy writes. With few channels it takes them
/// all, so that splitting a channel into its digits costs nothing at run time.
static int64_t getCopyWidth(const Problem &shape, Type type, bool hasDigits) {
  int64_t channels = shape.c.getMin();
  if (hasDigits && channels <= 32)
    return channels;
  return 8 * kVectorBytes / type.getIntOrFloatBitWidth();
}

Copy FoldedProblem::getInputCopy(Value destination) const {
  const ByRole &strides = source.input.strides;
  Copy copy{source.input, destination, {{source.n, strides[Role::n()]}}};
  for (auto [number, axis] : llvm::enumerate(shape.axes)) {
    copy.dims.push_back({axis.input});
    if (!spacing[number])
      copy.dims.back().stride = strides[Role::axis(number)];
  }
  copy.dims.push_back({shape.g, strides[Role::g()] * folding.groups});
  copy.dims.push_back({shape.c});

  copy.gather = [this](ArrayRef<Idx> indices) {
    ByRole at = splitChannel(indices.back());
    Cond isReal = indices.back() < usedChannels;
    for (auto [number, axis] : llvm::enumerate(source.axes)) {
      if (!spacing[number])
        continue;
      Idx &index = at[Role::axis(number)];
      Axis::Source found =
          axis.locate(indices.consume_front() * *spacing[number] +
                      axis.getPosition(0, index));
      index = found.index;
      isReal = isReal && found.isReal;
    }
    return Axis::Source{dot(at, source.input.strides), isReal};
  };
  if (source.paddingValue)
    copy.fill = source.paddingValue.getValueAsDouble();
  copy.width = getCopyWidth(shape, inputType, digits.size() > 1);

  if (digits.empty() || !strides[digits.back().role].is(1))
    return copy;
  Digit last = digits.back();
  if (last.role.isAxis()) {
    const Axis &axis = source.axes[last.role.getAxis()];
    if (!axis.isPlain() || axis.dilation > 1 || !axis.padLow.is(0) ||
        axis.maxOverhang > 0 || !axis.filter.isMultipleOf(last.extent))
      return copy;
  }
  copy.adjacent =
      getPowerOfTwoFactor(last.extent, getPowerOfTwoFactor(copy.width, 8));
  return copy;
}

Copy FoldedProblem::getFilterCopy(Value destination) const {
  const ByRole &strides = source.filter.strides;
  Copy copy{source.filter,
            destination,
            {{shape.g, strides[Role::g()] * folding.groups},
             {folding.groups},
             {source.k, strides[Role::k()]}}};
  for (auto [number, axis] : llvm::enumerate(shape.axes)) {
    copy.dims.push_back({axis.filter});
    if (folding.taps[number] == 1)
      copy.dims.back().stride = strides[Role::axis(number)];
  }
  copy.dims.push_back({shape.c});

  copy.gather = [this](ArrayRef<Idx> indices) {
    ByRole at = splitChannel(indices.back());
    Cond isReal = indices.back() < usedChannels &&
                  indices.consume_front() == at[Role::g()];
    for (auto [number, axis] : llvm::enumerate(source.axes)) {
      if (folding.taps[number] == 1)
        continue;
      Idx &tap = at[Role::axis(number)];
      tap += indices.consume_front() * folding.taps[number];
      isReal = isReal && tap < axis.filter;
    }
    return Axis::Source{dot(at, source.filter.strides), isReal};
  };
  copy.width = getCopyWidth(shape, filterType, /*hasDigits=*/false);
  if (!digits.empty() && digits.back().role == Role::c() &&
      strides[Role::c()].is(1))
    copy.adjacent =
        getPowerOfTwoFactor(source.c, std::min<int64_t>(copy.width, 8));
  return copy;
}

Problem FoldedProblem::pack(GPUEmitter &emitter) const {
  Problem packed = shape;
  SmallVector<Copy, 2> copies;
  SmallVector<std::pair<Role, Idx>> inputDims = {{Role::n(), shape.n}};
  SmallVector<std::pair<Role, Idx>> filterDims = {{Role::g(), shape.g},
                                                  {Role::k(), shape.k}};
  for (auto [number, axis] : llvm::enumerate(shape.axes)) {
    inputDims.emplace_back(Role::axis(number), axis.input);
    filterDims.emplace_back(Role::axis(number), axis.filter);
    if (axis.filter.is(1))
      packed.filter.strides[Role::axis(number)] = 0;
  }
  inputDims.append({{Role::g(), shape.g}, {Role::c(), shape.c}});
  filterDims.emplace_back(Role::c(), shape.c);

  if (copiesFilter) {
    packed.filter = View::allocate(emitter, filterType, filterDims);
    copies.push_back(getFilterCopy(packed.filter.buffer));
  }
  if (copiesInput) {
    packed.input = View::allocate(emitter, inputType, inputDims);
    copies.push_back(getInputCopy(packed.input.buffer));
  }
  // A launch of its own lets a constant filter be packed once.
  size_t alone = copiesFilter && source.isFilterConstant ? 1 : 0;
  emitCopies(emitter, ArrayRef(copies).take_front(alone));
  emitCopies(emitter, ArrayRef(copies).drop_front(alone));
  return packed;
}

void FoldedProblem::release(GPUEmitter &emitter, const Problem &packed) const {
  if (copiesInput)
    packed.input.release(emitter);
  if (copiesFilter)
    packed.filter.release(emitter);
}
