// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The C API for keeping a compiled program. What is saved is a tag with the
// version, a line of the processor's features that it needs, a line with the
// key and the schedule of each tuned layer between tabs, and the program.

#include "ConvNd/Runtime/Serialize.h"
#include "Options.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::convnd;
using runtime::error;
using runtime::Program;
using runtime::Result;

static constexpr StringLiteral kTag = "ConvNd session 1\n";

ConvNdError *convndSave(ConvNdSession *session, ConvNdWriter writer) {
  std::scoped_lock lock(session->device->mutex);
  Result<Program> program = session->copyProgram();
  if (program.failed())
    return convnd::wrap(program.status());
  auto write = [&](StringRef piece) {
    writer.write(piece.data(), piece.size(), writer.userData);
  };
  write((kTag + session->features + "\n").str());
  for (const auto &[key, schedule] : session->tuned)
    write((Twine(key) + "\t" + schedule + "\t").str());
  write("\n");
  write(runtime::serialize(*program));
  return nullptr;
}

static SessionResult restore(const ConvNdRequest &request) {
  StringRef saved(request.source, request.sourceBytes);
  if (!saved.consume_front(kTag))
    return error("not a program that this version of ConvNd can restore");
  auto [features, rest] = saved.split('\n');
  auto [fields, bytes] = rest.split('\n');
  std::map<std::string, std::string> tuned;
  while (!fields.empty()) {
    auto [key, others] = fields.split('\t');
    StringRef schedule;
    std::tie(schedule, fields) = others.split('\t');
    tuned[key.str()] = schedule;
  }
  Result<Program> program = runtime::deserialize(bytes);
  CONVND_TRY(program);

  RunnerOptions options;
  auto device = openRequest(request, options);
  CONVND_TRY(device);
  auto backend = Backend::create(options.target, &(*device)->device->getInfo());
  CONVND_TRY(backend);
  const TargetOptions &here = (*backend)->getOptions();
  if (program->target != here.target || program->chip != here.chip)
    return error("it was compiled for ", program->target, " (", program->chip,
                 "), but this is ", here.target, " (", here.chip, ")");
  SmallVector<StringRef> available = (*backend)->getFeatures();
  for (StringRef feature : llvm::split(features, ' '))
    if (!feature.empty() && !llvm::is_contained(available, feature))
      return error("it was compiled for a ", program->chip, " with ", feature,
                   ", which this one lacks");
  return createSession(*device, std::move(*program), **backend,
                       std::move(tuned), nullptr);
}

ConvNdError *convndRestore(const ConvNdRequest *request,
                           ConvNdSession **session) {
  return release(restore(*request), session);
}
