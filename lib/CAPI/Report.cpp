// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The C API for what the runner does: explaining, timing, tuning and emitting.

#include "Interruption.h"
#include "Options.h"

using namespace mlir;
using namespace mlir::convnd;
using runtime::Status;

/// The runner opens the device again, on a thread that may not be the caller's.
static void imitate(const SharedDevice &shared, RunnerOptions &options) {
  const runtime::DeviceInfo &info = shared.device->getInfo();
  options.device.number =
      shared.number.value_or(convndGetCurrentDevice(shared.target.c_str()));
  if (shared.target == "cpu")
    options.device.threads = info.multiprocessors;
  if (options.target.format && options.target.chip.empty())
    options.target.chip = info.chip;
}

static Status report(const ConvNdRequest &request,
                     const ConvNdReceiver &receiver) {
  RunnerOptions options;
  auto device = openRequest(request, options, Flags::OfRunner);
  CONVND_TRY(device);
  imitate(**device, options);

  Interruption interruption;
  options.compile.configurePasses = [&](PassManager &pm) {
    interruption.watch(pm);
  };
  if (options.tune)
    options.onTrial = [&](size_t done, size_t total) {
      return interruption.advance({"tuning", done, total});
    };
  else
    options.compile.onJet = interruption.followJets();

  Source source;
  source.remarks = request.remarks;
  FailureOr<std::string> json;
  CONVND_TRY(interruption.run([&] {
    if (FailureOr<func::FuncOp> entry = source.load(request, options);
        succeeded(entry))
      json = getReport(options, *entry);
  }));
  if (failed(json))
    return source.takeErrors("");
  send(receiver, "json", *json);
  return {};
}

ConvNdError *convndReport(const ConvNdRequest *request,
                          ConvNdReceiver receiver) {
  return convnd::wrap(report(*request, receiver));
}
