// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The C API for running programs.

#include "ConvNd/Runtime/Serialize.h"
#include "Handles.h"

#include <algorithm>

using namespace mlir::convnd;
using namespace mlir::convnd::runtime;

Status ConvNdSession::start(const Loader &loadMLIR) {
  Result<std::unique_ptr<Session>> created =
      Session::create(*device, program, loadMLIR);
  CONVND_TRY(created);
  session = std::move(*created);
  for (const auto *list : {&program.inputs, &program.results}) {
    for (const Port &port : *list) {
      const Shape &shape = shapes.emplace_back(getStaticShape(program, port));
      ports.push_back({port.type.c_str(), port.elementBytes,
                       static_cast<int64_t>(shape.size()), shape.data()});
    }
  }
  // The device has its own copy of the weights now.
  for (Buffer &buffer : program.buffers)
    std::string().swap(buffer.data);
  return {};
}

static Status load(const ConvNdImage &image, ConvNdSession &self) {
  Result<Program> program = deserialize({image.program, image.programBytes});
  CONVND_TRY(program);
  self.program = std::move(*program);
  if (self.program.target == "cuda") {
    Result<std::unique_ptr<Device>> device = openCUDA();
    CONVND_TRY(device);
    self.device = std::move(*device);
    return self.start();
  }
  KernelTable table = [&steps = self.program.steps,
                       kernels = image.kernels](const std::string &name) {
    return kernels[std::find_if(
                       steps.begin(), steps.end(),
                       [&](const Step &step) { return step.kernel == name; }) -
                   steps.begin()];
  };
  self.device = openCPU({[table](const Binary &) { return table; }});
  return self.start();
}

static Shape getShape(const ConvNdArray &array) {
  return array.rank > 0 ? Shape(array.shape, array.shape + array.rank)
                        : Shape();
}

static Status resize(ConvNdSession &self, const ConvNdCall &call) {
  const std::vector<Port> &ports = self.program.inputs;
  std::vector<InputSize> sizes;
  for (int64_t i = 0; i < call.numInputs; ++i) {
    const ConvNdArray &input = call.inputs[i];
    bool isScalar = static_cast<size_t>(i) < ports.size() && !ports[i].buffer;
    if ((isScalar && !input.data) || (input.rank > 0 && !input.shape))
      return error("input ", i, " has a null pointer");
    sizes.push_back(
        {getShape(input), isScalar ? *static_cast<int64_t *>(input.data) : 0});
  }
  self.device->useStream(call.stream);
  return self.session->resize(sizes);
}

static Status bind(ConvNdSession &self, const ConvNdCall &call) {
  CONVND_TRY(resize(self, call));
  std::vector<void *> inputs, results;
  for (int64_t i = 0; i < call.numInputs; ++i)
    inputs.push_back(call.inputs[i].data);
  for (int64_t i = 0; i < call.numResults; ++i) {
    const ConvNdArray &result = call.results[i];
    results.push_back(result.data);
    if (results.size() > self.program.results.size())
      continue;
    Shape expected =
        self.session->getSizes().get(self.program.results[i].shape);
    Shape given = result.shape ? getShape(result) : Shape();
    if (given != expected)
      return error("result ", i, " has shape ", toString(given),
                   ", but these inputs give ", toString(expected));
  }
  return self.session->bind(inputs, results);
}

const char *convndErrorGetMessage(const ConvNdError *error) {
  return error->message.c_str();
}
void convndErrorDestroy(ConvNdError *error) { delete error; }

ConvNdError *convndLoad(const ConvNdImage *image, ConvNdSession **session) {
  return createSession(session,
                       [&](ConvNdSession &self) { return load(*image, self); });
}
void convndDestroy(ConvNdSession *session) { delete session; }

ConvNdSignature convndGetSignature(const ConvNdSession *session) {
  auto numInputs = static_cast<int64_t>(session->program.inputs.size());
  return {session->ports.data(), numInputs, session->ports.data() + numInputs,
          static_cast<int64_t>(session->program.results.size())};
}

ConvNdError *convndGetResultShape(ConvNdSession *session,
                                  const ConvNdCall *call, int64_t result,
                                  int64_t *rank, int64_t *shape) {
  std::scoped_lock lock(session->mutex);
  if (static_cast<size_t>(result) >= session->program.results.size())
    return wrap(error("there is no result ", result));
  if (Status status = resize(*session, *call); status.failed())
    return wrap(status);
  Shape extents =
      session->session->getSizes().get(session->program.results[result].shape);
  int64_t room = std::exchange(*rank, extents.size());
  if (room < *rank)
    return wrap(error("result ", result, " has rank ", *rank,
                      ", but there is room for ", room, " extents"));
  std::copy(extents.begin(), extents.end(), shape);
  return nullptr;
}

ConvNdError *convndPrepare(ConvNdSession *session, const ConvNdCall *call) {
  std::scoped_lock lock(session->mutex);
  session->session->forgetWeights();
  return wrap(bind(*session, *call));
}

ConvNdError *convndRun(ConvNdSession *session, const ConvNdCall *call) {
  std::scoped_lock lock(session->mutex);
  Status bound = bind(*session, *call);
  return wrap(bound.failed() ? bound : session->session->run());
}
