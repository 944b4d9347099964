// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Drives the runtime with plans written by hand, and prints what happens.

#include "ConvNd/Runtime/Serialize.h"
#include "ConvNd/Runtime/Session.h"

#include <cstdio>
#include <dlfcn.h>

using namespace mlir::convnd::runtime;
using Op = Expr::Op;
using Kind = Buffer::Kind;

namespace {
struct Plan : Program {
  ExprId add(Expr expr) {
    exprs.push_back(expr);
    return static_cast<ExprId>(exprs.size()) - 1;
  }
  ExprId number(int64_t value) { return add({Op::Constant, {}, value}); }
  std::vector<ExprId> numbers(const Shape &values) {
    std::vector<ExprId> ids;
    for (int64_t value : values)
      ids.push_back(number(value));
    return ids;
  }
  Argument buffer(Kind kind, int64_t bytes) {
    buffers.push_back({kind, number(bytes), ""});
    return {Argument::Kind::Buffer,
            static_cast<BufferId>(buffers.size()) - 1,
            false,
            0,
            {}};
  }
  Step &step(const char *kernel, std::vector<Argument> arguments) {
    steps.emplace_back().kernel = kernel;
    steps.back().arguments = std::move(arguments);
    return steps.back();
  }
  /// Adds an input with one dynamic extent, and gives that.
  ExprId input(const Argument &buffer) {
    ExprId extent = add({Op::Extent, {static_cast<ExprId>(inputs.size())}, 0});
    inputs.push_back({"i8", 1, {extent}, buffer.buffer, false});
    return extent;
  }
};
} // namespace

static void print(const char *label, const Status &status) {
  std::fprintf(stderr, "%s: %s\n", label,
               status.failed() ? status.message().c_str() : "ok");
}

static Status testSizes() {
  for (Op op : {Op::Div, Op::Rem, Op::FloorDiv, Op::CeilDiv})
    std::fprintf(stderr, "%ld %ld %ld %d\n", *apply(op, 7, 2),
                 *apply(op, -7, 2), *apply(op, -7, -2),
                 apply(op, 1, 0).has_value());

  Plan plan;
  plan.entry = "f";
  ExprId n = plan.input(plan.buffer(Kind::Input, 1));
  plan.checks.push_back(
      {plan.add({Op::Le, {plan.number(3), n}}), "the window must fit"});
  plan.buffers[0].bytes = plan.add({Op::Mul, {n, n}});
  for (const Shape &shape : {Shape{3}, {2}, {3, 3}, {int64_t(1) << 32}})
    print(toString(shape).c_str(), Sizes::resolve(plan, {{shape}}).status());
  return {};
}

static Status testWorkspace() {
  Plan plan;
  Argument a = plan.buffer(Kind::Temporary, 1000),
           b = plan.buffer(Kind::Temporary, 300);
  Argument c = plan.buffer(Kind::Temporary, 500),
           d = plan.buffer(Kind::Temporary, 1);
  plan.step("", {a, plan.buffer(Kind::Persistent, 10)});
  plan.step("", {a, b});
  plan.step("", {b, c});
  plan.step("", {b, c, d});
  Result<Sizes> sizes = Sizes::resolve(plan, {});
  CONVND_TRY(sizes);
  std::fprintf(stderr, "offsets %s workspace %ld persistent %ld\n",
               toString(sizes->offsets).c_str(), sizes->workspaceBytes,
               sizes->persistentBytes);
  return {};
}

static Plan makeCUDAPlan() {
  Plan plan;
  plan.binaries = {{Binary::Format::PTX,
                    ".entry pack(.param .u64 a) .entry conv(.param .b8 x[128], "
                    ".param .b8 w[128], .param .u64 y, .param .u64 n)"}};
  Argument x = plan.buffer(Kind::Input, 1 << 16),
           w = plan.buffer(Kind::Persistent, 4096);
  ExprId n = plan.input(x);
  Step &pack = plan.step("pack", {w});
  pack.grid = pack.block = plan.numbers({1, 1, 1});
  pack.isSetup = true;

  x.kind = w.kind = Argument::Kind::TensorMap;
  x.map = {2,
           plan.number(0),
           plan.numbers({32, 7, 6, 2}),
           plan.numbers({128, 896, 5376}),
           plan.numbers({1, 2, 3, 1}),
           plan.numbers({64, 128}),
           plan.numbers({-1, -2}),
           plan.numbers({-3, 0}),
           128,
           128};
  w.map = {4,
           plan.number(16),
           plan.numbers({8, 9}),
           plan.numbers({32}),
           plan.numbers({1, 1}),
           plan.numbers({8, 4}),
           {},
           {},
           32,
           256};
  Step &conv = plan.step("conv", {x,
                                  w,
                                  plan.buffer(Kind::Temporary, 8),
                                  {Argument::Kind::Scalar, 0, false, n, {}}});
  conv.grid = {plan.number(4), n, plan.number(1)};
  conv.block = plan.numbers({384, 1, 1});
  conv.cluster = plan.numbers({2, 1, 1});
  conv.sharedBytes = plan.number(200 << 10);
  conv.overlapsPrevious = true;
  return plan;
}

static Status testCUDA() {
  // The round trip shows that every field of a launch is stored.
  Result<Program> plan = deserialize(serialize(makeCUDAPlan()));
  CONVND_TRY(plan);
  Result<std::unique_ptr<Device>> opened = openCUDA();
  CONVND_TRY(opened);
  Device &device = **opened;
  const DeviceInfo &info = device.getInfo();
  std::fprintf(stderr, "%s %s %d %.2e\n", info.name.c_str(), info.chip.c_str(),
               info.multiprocessors, info.bytesPerSecond);
  Result<Memory> x = device.allocate(1 << 16);
  CONVND_TRY(x);
  Result<std::unique_ptr<Session>> created = Session::create(device, *plan);
  CONVND_TRY(created);
  Session &session = **created;
  for (int64_t n : {3, 0, 70000, 5}) {
    CONVND_TRY(session.resize({{{n}}}));
    Status bound = session.bind({x->get()}, {});
    print(std::to_string(n).c_str(), bound.failed() ? bound : session.run());
  }
  Result<std::vector<double>> samples =
      device.time([&] { return session.run(); }, 1.001);
  CONVND_TRY(samples);
  std::fprintf(stderr, "%zu samples of %.2f us\n", samples->size(),
               samples->back());
  return {};
}

/// A library must not change which device its caller is on.
template <typename Place>
static Status testCallersPlace(Result<std::unique_ptr<Device>> opened,
                               const char *library, const char *getter,
                               const char *setter, Place callers) {
  CONVND_TRY(opened);
  void *handle = dlopen(library, RTLD_NOW);
  reinterpret_cast<int (*)(Place)>(dlsym(handle, setter))(callers);
  {
    std::unique_ptr<Device> device = std::move(*opened);
    device->useStream(nullptr);
    Result<Memory> memory = device->allocate(4);
    CONVND_TRY(memory);
    CONVND_TRY(device->fill(memory->get(), 0, 4));
    CONVND_TRY(device->synchronize());
  }
  Place current = {};
  reinterpret_cast<int (*)(Place *)>(dlsym(handle, getter))(&current);
  return current == callers ? Status() : error("the caller has been moved");
}

/// Whatever still reads as a program after damage must be safe to resolve.
static Status testDamage() {
  std::string bytes = serialize(makeCUDAPlan());
  for (size_t at = 0; at < bytes.size(); ++at) {
    if (!deserialize(bytes.substr(0, at)).failed())
      return error("a program cut to ", at, " bytes was accepted");
    std::string damaged = bytes;
    damaged[at] ^= 0x55;
    if (Result<Program> plan = deserialize(damaged); !plan.failed())
      (void)Sizes::resolve(*plan, {{{3}}});
  }
  return {};
}

static Status runTest(std::string_view name) {
  if (name == "sizes")
    return testSizes();
  if (name == "workspace")
    return testWorkspace();
  if (name == "cuda")
    return testCUDA();
  if (name == "cuda-context")
    return testCallersPlace<void *>(openCUDA(), "libcuda.so.1",
                                    "cuCtxGetCurrent", "cuCtxSetCurrent",
                                    &name);
  if (name == "hip-device")
    return testCallersPlace(openHIP(), "libamdhip64.so", "hipGetDevice",
                            "hipSetDevice", 1);
  return name == "damage" ? testDamage() : error("no such test");
}

int main(int argc, char **argv) {
  std::string name = argc > 1 ? argv[1] : "";
  Status status = runTest(name);
  print(name.c_str(), status);
  return status.failed();
}
