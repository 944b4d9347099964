// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Converts CPU schedules to and from attributes.

#include "Schedule.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::cpu;

static constexpr StringLiteral kFamilyPrefix = "along_", kTilePrefix = "tile_";
static constexpr StringLiteral kWinograd = "winograd";
static constexpr int64_t kLargestSize = 1 << 24;

bool ScheduleRequest::allows(const Schedule &schedule) const {
  auto agrees = [](std::optional<int64_t> wanted, int64_t value) {
    return !wanted || *wanted == value;
  };
  return agrees(lanes, schedule.lanes) && agrees(stage, schedule.stage) &&
         agrees(pack, int64_t(schedule.pack)) && agrees(dot, schedule.dot) &&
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
  if (geometry.isInteger)
    parameters.emplace_back("dot", schedule.dot);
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

static std::optional<Dim> findDim(const Geometry &geometry, StringRef name) {
  const auto *found = llvm::find(geometry.names, name);
  if (name.empty() || found == geometry.names.end())
    return std::nullopt;
  return found - geometry.names.begin();
}

static std::string listNames(const Geometry &geometry, bool withTaps) {
  SmallVector<StringRef> names;
  for (auto [dim, name] : llvm::enumerate(geometry.names))
    if (!name.empty() && (withTaps || !isTapDim(dim)))
      names.push_back(name);
  return llvm::join(names, ", ");
}

static llvm::Error setParameter(ScheduleRequest &request, StringRef name,
                                int64_t value, const Geometry &geometry) {
  auto outside = [&](int64_t least, int64_t most) {
    if (value >= least && value <= most)
      return llvm::Error(llvm::Error::success());
    return llvm::createStringError(llvm::formatv(
        "'{0}' is {1}, but must be from {2} to {3}", name, value, least, most));
  };
  if (name == "dot") {
    request.dot = value;
    return outside(1, 4);
  }
  if (name == "split") {
    request.split = value;
    return outside(1, 1024);
  }
  if (auto *flag = llvm::StringSwitch<std::optional<int64_t> *>(name)
                       .Case("stage", &request.stage)
                       .Case("pack", &request.pack)
                       .Case("channels_inner", &request.channelsInner)
                       .Case("prefetch", &request.prefetch)
                       .Default(nullptr)) {
    *flag = value;
    return outside(0, name == "pack" ? 2 : 1);
  }
  StringRef dimName = name;
  bool isTile = dimName.consume_front(kTilePrefix);
  std::optional<Dim> dim = findDim(geometry, dimName);
  if (!dim)
    return llvm::createStringError(
        llvm::formatv("unknown parameter '{0}'; expected stage, pack, "
                      "channels_inner, prefetch, dot, split, "
                      "or one of {1}, alone or after 'tile_'",
                      name, listNames(geometry, /*withTaps=*/true)));
  Sizes &sizes = isTile ? request.tile : request.block;
  sizes.resize(geometry.getNumDims(), isTile ? 0 : 1);
  sizes[*dim] = value;
  return outside(1, isTile ? kLargestSize : 1024);
}

llvm::Expected<ScheduleRequest> cpu::parseRequest(ScheduleAttr attribute,
                                                  const Geometry &geometry) {
  ScheduleRequest request;
  if (!attribute)
    return request;
  StringRef family = attribute.getFamily();
  request.winograd = family == kWinograd;
  if (request.winograd)
    request.lanes = kChannelDim;
  else if (family.consume_front(kFamilyPrefix))
    request.lanes = findDim(geometry, family);
  if (!request.lanes || isTapDim(*request.lanes))
    return llvm::createStringError(llvm::formatv(
        "unknown family '{0}'; expected 'winograd', or 'along_' and one of {1}",
        attribute.getFamily(), listNames(geometry, /*withTaps=*/false)));
  for (NamedAttribute parameter : attribute.getParameters()) {
    StringRef name = parameter.getName();
    if (llvm::Error error =
            setParameter(request, name, *attribute.lookup(name), geometry))
      return error;
  }
  return request;
}
