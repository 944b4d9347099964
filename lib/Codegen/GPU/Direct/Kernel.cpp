// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The direct family's kernel.

#include "../Access.h"
#include "ConvNd/Codegen/Common/Elements.h"
#include "ConvNd/Codegen/Common/Phase.h"
#include "Cost.h"
#include "TileReader.h"

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::gpugen;

/// Every displacement within `extents`; the last role varies fastest.
static std::vector<Delta> listDeltas(ArrayRef<Role> roles,
                                     const Delta &extents) {
  std::vector<Delta> all(1);
  for (Role role : roles) {
    std::vector<Delta> longer;
    for (Delta delta : all)
      for (delta[role] = 0; delta[role] < extents[role]; ++delta[role])
        longer.push_back(delta);
    all = std::move(longer);
  }
  return all;
}

/// Whether the problem's combiners merge the outputs along `role`.
static bool isCombined(const Problem &problem, Role role) {
  return problem.combiner &&
         (role.isAxis() ||
          (role == Role::n() && problem.combined.front().strides[role].is(0)));
}

namespace {
/// One thread's tile of one phase.
class ThreadTile {
public:
  ThreadTile(Emitter &emitter, const Problem &problem,
             const DirectSchedule &schedule, const ByRole &origin);

  Values reduce(Idx part, bool interleaves);
  /// `part` is the tile's among those that combiners merge.
  void store(ValueRange sums, Idx part);

private:
  TileReader readInput(const ByRole &step);
  TileReader readFilter(const ByRole &step);
  Values accumulate(const ByRole &step, Values sums);

  Emitter &emitter;
  const Problem &problem;
  ByRole origin;
  /// The output's roles; the last is contiguous.
  SmallVector<Role> roles;
  /// `c` and the axes, as the input stores them.
  SmallVector<Role> reductionRoles;
  /// The extents of the tile, and of one step of the reduction.
  Delta tile, unrolled;
  std::vector<Delta> outputs;
};
} // namespace

ThreadTile::ThreadTile(Emitter &emitter, const Problem &problem,
                       const DirectSchedule &schedule, const ByRole &origin)
    : emitter(emitter), problem(problem), origin(origin),
      roles(getRolesByStride(problem)) {
  for (Role role : roles)
    tile[role] = schedule.getTile(role);
  outputs = listDeltas(roles, tile);

  unrolled[Role::c()] = schedule.c;
  for (auto [number, axis] : llvm::enumerate(problem.axes)) {
    reductionRoles.push_back(Role::axis(number));
    unrolled[Role::axis(number)] = schedule.getUnrolledTaps(
        number, problem.getNumAxes(), axis.filter.getMax());
  }
  bool channelsLast = problem.input.strides[Role::c()].is(1);
  reductionRoles.insert(
      channelsLast ? reductionRoles.end() : reductionRoles.begin(), Role::c());
}

/// A role along which a position is an index below `extent`.
static TileReader::Dim plainDim(Role role, Idx extent, Idx origin,
                                int64_t span) {
  Axis axis;
  axis.input = extent;
  return {role, axis, origin, 0, span};
}

TileReader ThreadTile::readInput(const ByRole &step) {
  Role n = Role::n(), g = Role::g(), c = Role::c();
  SmallVector<TileReader::Dim, 8> dims = {
      plainDim(n, problem.n, origin[n], tile[n]),
      plainDim(g, problem.g, origin[g], tile[g]),
      plainDim(c, problem.c, step[c], unrolled[c])};
  for (auto [number, axis] : llvm::enumerate(problem.axes)) {
    Role role = Role::axis(number);
    // Constant padding stays out of the origin, which then keeps its alignment.
    int64_t shift = -axis.padLow.getOr(0);
    Idx start = origin[role] * axis.stride + step[role] * axis.dilation -
                (axis.padLow + shift);
    dims.push_back({role, axis, start, shift,
                    (tile[role] - 1) * axis.stride +
                        (unrolled[role] - 1) * axis.dilation + 1});
  }
  double fill =
      problem.paddingValue ? problem.paddingValue.getValueAsDouble() : 0;
  return {emitter, problem, problem.input,   problem.inputZeroPoint,
          dims,    fill,    problem.prologue};
}

TileReader ThreadTile::readFilter(const ByRole &step) {
  Role g = Role::g(), k = Role::k(), c = Role::c();
  SmallVector<TileReader::Dim, 8> dims = {
      plainDim(g, problem.g, origin[g], tile[g]),
      plainDim(k, problem.k, origin[k], tile[k]),
      plainDim(c, problem.c, step[c], unrolled[c])};
  for (auto [number, axis] : llvm::enumerate(problem.axes)) {
    Role role = Role::axis(number);
    dims.push_back(plainDim(role, axis.filter, step[role], unrolled[role]));
  }
  return {emitter, problem, problem.filter, problem.filterZeroPoint, dims, 0};
}

Values ThreadTile::accumulate(const ByRole &step, Values sums) {
  struct Product {
    Delta input, filter;
    size_t sum;
  };
  std::vector<Product> products;
  for (const Delta &term : listDeltas(reductionRoles, unrolled)) {
    for (auto [sum, output] : llvm::enumerate(outputs)) {
      Product product{term, term, sum};
      product.input[Role::n()] = output[Role::n()];
      product.input[Role::g()] = product.filter[Role::g()] = output[Role::g()];
      product.filter[Role::k()] = output[Role::k()];
      for (auto [number, axis] : llvm::enumerate(problem.axes)) {
        Role role = Role::axis(number);
        product.input[role] =
            output[role] * axis.stride + term[role] * axis.dilation;
      }
      products.push_back(product);
    }
  }
  // Walking the input by position lets each element die soon after its load.
  llvm::stable_sort(products, [](const Product &a, const Product &b) {
    return std::lexicographical_compare(
        a.input.values.begin() + Role::kFirstAxis, a.input.values.end(),
        b.input.values.begin() + Role::kFirstAxis, b.input.values.end());
  });

  TileReader input = readInput(step), filter = readFilter(step);
  for (const Product &product : products)
    if (Value x = input.read(product.input))
      if (Value w = filter.read(product.filter))
        sums[product.sum] = multiplyAdd(emitter, x, w, sums[product.sum]);
  return sums;
}

Values ThreadTile::reduce(Idx part, bool interleaves) {
  SmallVector<Role> loops;
  SmallVector<Idx> counts;
  for (Role role : reductionRoles) {
    Idx extent =
        role.isAxis() ? problem.axes[role.getAxis()].filter : problem.c;
    if (Idx count = ceilDiv(extent, unrolled[role]); !count.is(1)) {
      loops.push_back(role);
      counts.push_back(count);
    }
  }
  auto emitStep = [&](ArrayRef<Idx> indices, ValueRange sums) {
    ByRole step;
    for (auto [role, index] : llvm::zip_equal(loops, indices))
      step[role] = index * unrolled[role];
    return accumulate(step, sums);
  };
  Values zeros(outputs.size(), emitter.zero(problem.sumType));
  if (problem.getNumParts().is(1))
    return emitter.loopNest(counts, zeros, emitStep);

  auto emitAt = [&](Idx index, ValueRange sums) {
    return emitStep(delinearize(index, counts), sums);
  };
  if (interleaves)
    return emitter.loop(part, product(counts), problem.getNumParts(), zeros,
                        emitAt);
  auto [begin, end] = problem.getSteps(part, product(counts));
  return emitter.loop(begin, end, 1, zeros, emitAt);
}

void ThreadTile::store(ValueRange sums, Idx part) {
  Role along = roles.back();
  int64_t width = getPowerOfTwoFactor(
      tile[along],
      getVectorWidth(problem.output, along, problem.getOutputExtent(along)));
  width = limitRun(problem, along, width);

  // Extras are read a batch ahead of the stores, which they may not pass.
  constexpr size_t batch = 16;
  OutputWriter writer(emitter, problem);
  std::map<Delta, Values> totals;
  for (size_t first = 0; first < outputs.size(); first += width) {
    OutputRun run{origin, along, width, true};
    for (Role role : roles) {
      run.start[role] += outputs[first][role];
      run.isInside =
          run.isInside && run.start[role] < problem.getOutputExtent(role);
    }
    Values terms = writer.add(run, pack(emitter, sums.slice(first, width)));
    if (problem.combiner) {
      Delta kept = outputs[first];
      for (Role role : roles)
        kept[role] *= !isCombined(problem, role);
      totals[kept] = addTerms(emitter, *problem.combiner, totals[kept], terms,
                              run.isInside);
    }
    if (writer.getNumPending() == batch)
      writer.flush();
  }
  writer.flush();

  for (const auto &kept : totals) {
    ByRole start = origin.with(Role::c(), part);
    Cond exists = true;
    for (Role role : roles) {
      start[role] += kept.first[role];
      if (!isCombined(problem, role))
        exists = exists && start[role] < problem.getOutputExtent(role);
    }
    emitter.when(exists, [&] {
      for (auto [view, vector] : llvm::zip_equal(problem.combined, kept.second))
        gpugen::store(emitter, vector, Run::along(view, along, start, width));
    });
  }
}

/// Copies the filter so that `g` and `k`, in the threads' order, come last.
static View packFilter(Packer &packer, const Problem &problem) {
  RoleExtents dims;
  for (auto [number, axis] : llvm::enumerate(problem.axes))
    dims.emplace_back(Role::axis(number), axis.filter);
  dims.emplace_back(Role::c(), problem.c);
  for (Role role : getThreadOrder(problem))
    if (role == Role::g() || role == Role::k())
      dims.emplace_back(role, problem.getOutputExtent(role));

  Type type = problem.filter.getElementType();
  return packer.packDense(problem.filter,
                          type.isInteger() ? type : problem.sumType, dims);
}

Problem DirectSchedule::rewrite(Packer &packer, const Problem &problem,
                                const GPUTarget &) const {
  Problem packed = problem;
  if (pack)
    packed.filter = packFilter(packer, problem);
  return packed;
}

Idx DirectSchedule::countCombinedParts(const Problem &problem) const {
  Problem largest = selectPhase(problem, 0);
  Idx parts = getNumPhases(problem);
  for (Role role : problem.getOutputRoles())
    if (isCombined(problem, role))
      parts *= ceilDiv(largest.getOutputExtent(role), getTile(role));
  return parts;
}

void DirectSchedule::emit(GPUEmitter &emitter, const Problem &problem) const {
  Idx parts = problem.getNumParts();

  // Phases interleave in the output, so they follow the contiguous role.
  SmallVector<Role> order = getThreadOrder(problem);
  Problem largest = selectPhase(problem, 0);
  bool interleaves = getInterleavedRole(problem).has_value();
  SmallVector<Idx> digits = {interleaves ? 1 : parts};
  for (Role role : order)
    digits.push_back(ceilDiv(largest.getOutputExtent(role), getTile(role)));
  digits.insert(digits.end() - 1, getNumPhases(problem));

  auto emitThread = [&](Idx thread) {
    Idx part = takeDigit(thread, interleaves ? parts : 1);
    SmallVector<Idx> indices = delinearize(thread, digits);
    part += indices.front();
    Idx phase = indices.end()[-2];
    indices.erase(indices.end() - 2);
    ByRole origin;
    Idx combinedPart = phase;
    for (auto [role, index] :
         llvm::zip_equal(order, llvm::drop_begin(indices))) {
      origin[role] = index * getTile(role);
      if (isCombined(problem, role))
        combinedPart = combinedPart * ceilDiv(largest.getOutputExtent(role),
                                              getTile(role)) +
                       index;
    }

    Problem dense = selectPhase(problem.selectPart(part), phase);
    ThreadTile tile(emitter, dense, *this, origin);
    tile.store(tile.reduce(part, interleaves), combinedPart);
  };
  constexpr int64_t threads = 128;
  DirectCost::Work work = DirectCost(problem, emitter.target).getWork(*this);
  std::optional<int64_t> resident;
  if (work.steps > 1)
    resident =
        std::max<int64_t>(1, int64_t(DirectCost::countResidentWarps(work)) *
                                 kWarpLanes / threads);
  emitter.forEach(kFamily, product(digits) * (interleaves ? parts : 1),
                  emitThread, threads, resident);
}
