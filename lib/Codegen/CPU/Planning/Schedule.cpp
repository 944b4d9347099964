// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Converts CPU schedules to and from attributes.

#include "Schedule.h"

#include "ConvNd/Codegen/Common/ScheduleParameters.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::cpu;

static constexpr StringLiteral kFamilyPrefix = "along_", kTilePrefix = "tile_";
static constexpr int64_t kLargestBlock = 1024, kLargestTile = 1 << 24;

bool ScheduleRequest::allows(const Schedule &schedule) const {
  auto agrees = [](int64_t wanted, int64_t value) {
    return wanted == kUnset || wanted == value;
  };
  return (!lanes || lanes == schedule.lanes) && agrees(stage, schedule.stage) &&
         agrees(pack, int64_t(schedule.pack)) && agrees(dot, schedule.dot) &&
         agrees(amx, schedule.amx) && agrees(i8mm, schedule.i8mm) &&
         agrees(channelsInner, schedule.channelsInner);
}

ScheduleAttr cpu::toAttribute(const Schedule &schedule,
                              const Geometry &geometry, MLIRContext *context) {
  SmallVector<std::string> tileNames;
  for (const std::string &name : geometry.names)
    tileNames.push_back(kTilePrefix.str() + name);
  SmallVector<std::pair<StringRef, int64_t>> parameters = {
      {"stage", schedule.stage},
      {"pack", int64_t(schedule.pack)},
      {"channels_inner", schedule.channelsInner},
      {"prefetch", schedule.prefetch}};
  if (geometry.isInteger || schedule.dot > 1)
    parameters.emplace_back("dot", schedule.dot);
  if (schedule.amx)
    parameters.emplace_back("amx", 1);
  if (schedule.i8mm)
    parameters.emplace_back("i8mm", 1);
  if (geometry.hasPrologue)
    parameters.emplace_back("prologue", 1);
  if (geometry.hasCombiner)
    parameters.emplace_back("combine", 1);
  std::string bandName;
  if (geometry.band && geometry.band->size) {
    bandName = getBandName(geometry.band->axis);
    parameters.append({{"pair", 1}, {bandName, *geometry.band->size}});
  }
  if (schedule.split > 1)
    parameters.emplace_back("split", schedule.split);
  for (Dim dim = 0; dim < geometry.getNumDims(); ++dim) {
    if (schedule.block[dim] > 1)
      parameters.emplace_back(geometry.names[dim], schedule.block[dim]);
    if (schedule.tile[dim] > schedule.block[dim] || dim == schedule.lanes)
      parameters.emplace_back(tileNames[dim], schedule.tile[dim]);
  }
  std::string family = kFamilyPrefix.str() + geometry.names[schedule.lanes];
  return ScheduleAttr::get(
      context, schedule.winograd ? StringRef(kWinograd) : family, parameters);
}

std::string cpu::getBandName(unsigned axis) {
  return axis ? "band_o" + std::to_string(axis - 1) : "band_n";
}

bool cpu::hasTile(ScheduleAttr attribute) {
  return llvm::any_of(attribute.getParameters(), [](NamedAttribute parameter) {
    return parameter.getName().strref().starts_with(kTilePrefix);
  });
}

/// The dimension that a family's lanes run along, such as `k` for `along_k`.
static llvm::Expected<Dim> parseLanes(StringRef family,
                                      const Geometry &geometry) {
  if (family == kWinograd)
    return kChannelDim;
  SmallVector<StringRef> names;
  for (auto [dim, name] : llvm::enumerate(geometry.names)) {
    if (name.empty() || isTapDim(dim))
      continue;
    if (family == kFamilyPrefix.str() + name)
      return dim;
    names.push_back(name);
  }
  return illegal(
      "unknown family '{0}'; expected 'winograd', or 'along_' and one of {1}",
      family, llvm::join(names, ", "));
}

llvm::Expected<ScheduleRequest> cpu::parseRequest(ScheduleAttr attribute,
                                                  const Geometry &geometry) {
  ScheduleRequest request;
  if (!attribute)
    return request;
  request.winograd = attribute.getFamily() == kWinograd;
  if (llvm::Error error =
          parseLanes(attribute.getFamily(), geometry).moveInto(request.lanes))
    return error;

  // The geometry already says what is fused, and what the bands are.
  int64_t known = 0;
  Parameters parameters = {{"stage", &request.stage, 0, 1},
                           {"pack", &request.pack, 0, 2},
                           {"channels_inner", &request.channelsInner, 0, 1},
                           {"prefetch", &request.prefetch, 0, 1},
                           {"dot", &request.dot, 1, 4},
                           {"amx", &request.amx, 0, 1},
                           {"i8mm", &request.i8mm, 0, 1},
                           {"split", &request.split, 1, 1024},
                           {"prologue", &known, 0, 1},
                           {"combine", &known, 0, 1}};
  if (geometry.band && geometry.band->size)
    parameters.append(
        {{"pair", &known, 1, 1},
         {getBandName(geometry.band->axis), &known, 1, kLargestTile}});
  else if (attribute.lookup("pair"))
    return illegal("'pair' needs a next layer that can share the kernel");
  PerDim block(geometry.getNumDims(), 0), tile = block;
  for (auto [dim, name] : llvm::enumerate(geometry.names))
    if (!name.empty())
      parameters.append(
          {{name, &block[dim], 1, kLargestBlock},
           {kTilePrefix.str() + name, &tile[dim], 1, kLargestTile}});
  if (llvm::Error error = readParameters(attribute, parameters))
    return error;

  if (*llvm::max_element(block) > 0)
    for (int64_t size : block)
      request.block.push_back(std::max<int64_t>(size, 1));
  if (*llvm::max_element(tile) > 0)
    request.tile = tile;
  return request;
}
