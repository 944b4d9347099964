// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The C API for running programs.

#include "ConvNd/Runtime/Serialize.h"
#include "Handles.h"

#include <algorithm>

using namespace mlir::convnd;
using namespace mlir::convnd::runtime;

/// An image lists its kernels in the order of its program's steps.
static std::unique_ptr<Device> openCPUWith(const ConvNdImage &image,
                                           const Program &program) {
  std::map<std::string, CPUKernel> kernels;
  for (size_t i = 0; i < program.steps.size(); ++i)
    kernels.emplace(program.steps[i].kernel, image.kernels[i]);
  KernelTable table = [kernels](const std::string &name) {
    return kernels.find(name)->second;
  };
  return openCPU({[table](const Binary &) { return table; }});
}

static SessionResult load(const ConvNdImage &image) {
  Result<Program> program = deserialize({image.program, image.programBytes});
  CONVND_TRY(program);
  Result<std::unique_ptr<Device>> device =
      program->target == "cuda" ? openCUDA() : openCPUWith(image, *program);
  CONVND_TRY(device);
  auto shared = std::make_shared<SharedDevice>();
  shared->device = std::move(*device);
  return createProgramSession(shared, std::move(*program));
}

const char *convndErrorGetMessage(const ConvNdError *error) {
  return error->message.c_str();
}
void convndErrorDestroy(ConvNdError *error) { delete error; }

ConvNdError *convndLoad(const ConvNdImage *image, ConvNdSession **session) {
  return release(load(*image), session);
}
void convndDestroy(ConvNdSession *session) { delete session; }

ConvNdSignature convndGetSignature(const ConvNdSession *session) {
  return {session->inputs.data(), static_cast<int64_t>(session->inputs.size()),
          session->results.data(),
          static_cast<int64_t>(session->results.size())};
}

ConvNdError *convndGetResultShape(ConvNdSession *session,
                                  const ConvNdCall *call, int64_t result,
                                  int64_t *rank, int64_t *shape) {
  std::scoped_lock lock(session->device->mutex);
  if (static_cast<size_t>(result) >= session->results.size())
    return wrap(error("there is no result ", result));
  Result<ConvNdSession::Needs> needs = session->getNeeds(*call);
  if (needs.failed())
    return wrap(needs.status());
  const Shape &extents = needs->resultShapes[result];
  int64_t room = std::exchange(*rank, extents.size());
  if (room < *rank)
    return wrap(error("result ", result, " has rank ", *rank,
                      ", but there is room for ", room, " extents"));
  std::copy(extents.begin(), extents.end(), shape);
  return nullptr;
}

ConvNdError *convndGetWorkspaceBytes(ConvNdSession *session,
                                     const ConvNdCall *call, int64_t *bytes) {
  std::scoped_lock lock(session->device->mutex);
  Result<ConvNdSession::Needs> needs = session->getNeeds(*call);
  *bytes = needs->workspaceBytes;
  return wrap(needs.status());
}

ConvNdError *convndPrepare(ConvNdSession *session, const ConvNdCall *call) {
  std::scoped_lock lock(session->device->mutex);
  return wrap(session->prepare(*call));
}

ConvNdError *convndRun(ConvNdSession *session, const ConvNdCall *call) {
  std::scoped_lock lock(session->device->mutex);
  return wrap(session->run(*call));
}
