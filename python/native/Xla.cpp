// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Runs functions for XLA, on its threads and streams, and without the GIL.

#include "Support.h"
#include "XlaFfi.h"

#include <array>
#include <map>
#include <mutex>
#include <string>
#include <vector>

using namespace convnd::python;

static constexpr int64_t kWorkspaceAlignment = 256;

/// Finds or compiles the session of a source, for this thread's GPU. XLA may
/// run an executable at any time, so sessions are never destroyed.
static ConvNdError *findSession(std::string_view source, bool isCUDA,
                                ConvNdSession **session) {
  static std::mutex mutex;
  static auto &sessions =
      *new std::map<int, std::map<std::string, ConvNdSession *, std::less<>>>;
  int number = isCUDA ? convndGetCurrentDevice("cuda") : -1;
  {
    std::scoped_lock lock(mutex);
    auto &known = sessions[number];
    if (auto found = known.find(source); found != known.end()) {
      *session = found->second;
      return nullptr;
    }
  }
  std::string target =
      isCUDA ? "target=cuda:" + std::to_string(number) : "target=cpu";
  std::array<const char *, 2> options = {target.c_str(), nullptr};
  ConvNdSession *compiled = nullptr;
  if (ConvNdError *error = convndCompile(source.data(), source.size(),
                                         options.data(), &compiled))
    return error;
  std::scoped_lock lock(mutex);
  *session = sessions[number].emplace(source, compiled).first->second;
  if (*session != compiled)
    convndDestroy(compiled);
  return nullptr;
}

static std::vector<ConvNdArray> getArrays(const xla::Buffers &buffers) {
  std::vector<ConvNdArray> arrays(buffers.size);
  for (size_t i = 0; i < arrays.size(); ++i)
    arrays[i] = {buffers.items[i]->data, buffers.items[i]->rank,
                 buffers.items[i]->shape};
  return arrays;
}

/// The one attribute is the source, and the last result is the workspace.
static ConvNdError *run(const xla::Frame &frame, bool isCUDA, void *stream) {
  const xla::Text &source = *frame.attributes.values[0];
  ConvNdSession *session = nullptr;
  if (ConvNdError *error =
          findSession({source.data, source.size}, isCUDA, &session))
    return error;
  std::vector<ConvNdArray> inputs = getArrays(frame.arguments),
                           results = getArrays(frame.results);
  auto *workspace = static_cast<char *>(results.back().data);
  auto skipped = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(workspace) %
                                      kWorkspaceAlignment);
  ConvNdCall call = {inputs.data(),
                     frame.arguments.size,
                     results.data(),
                     frame.results.size - 1,
                     stream,
                     workspace + skipped,
                     results.back().shape[0] - skipped};
  return convndRun(session, &call);
}

template <bool IsCUDA>
static xla::Error *handle(xla::Frame *frame) {
  if (frame->extension && frame->extension->type == xla::kMetadataExtension) {
    xla::Metadata &metadata = *frame->extension->metadata;
    metadata.version = {sizeof(xla::Version), nullptr, xla::kMajorVersion,
                        xla::kMinorVersion};
    metadata.traits = 0;
    return nullptr;
  }
  xla::StreamArguments queue = {sizeof(queue), nullptr, frame->context,
                                nullptr};
  if (xla::Error *error = IsCUDA ? frame->api->getStream(&queue) : nullptr)
    return error;
  ConvNdError *error = run(*frame, IsCUDA, queue.stream);
  if (!error)
    return nullptr;
  xla::ErrorArguments cause = {sizeof(cause), nullptr,
                               convndErrorGetMessage(error),
                               xla::kInternalError};
  xla::Error *converted = frame->api->createError(&cause);
  convndErrorDestroy(error);
  return converted;
}

static PyObject *getHandler(PyObject *, PyObject *isCUDA) {
  auto *handler = isCUDA == Py_True ? handle<true> : handle<false>;
  return PyCapsule_New(reinterpret_cast<void *>(handler), nullptr, nullptr);
}

static PyObject *prepare(PyObject *, PyObject *arguments) {
  const char *source = nullptr;
  int isCUDA = 0;
  ConvNdSession *session = nullptr;
  if (!PyArg_ParseTuple(arguments, "sp", &source, &isCUDA) ||
      !succeeds([&] { return findSession(source, isCUDA, &session); }))
    return nullptr;
  ConvNdSignature signature = convndGetSignature(session);
  std::vector<ConvNdArray> inputs(signature.numInputs);
  for (size_t i = 0; i < inputs.size(); ++i)
    inputs[i] = {nullptr, signature.inputs[i].rank, signature.inputs[i].shape};
  ConvNdCall call = {};
  call.inputs = inputs.data();
  call.numInputs = signature.numInputs;
  int64_t bytes = 0;
  if (!succeeds(
          [&] { return convndGetWorkspaceBytes(session, &call, &bytes); }))
    return nullptr;
  return PyLong_FromLongLong(bytes + kWorkspaceAlignment);
}

PyMethodDef convnd::python::xlaFunctions[] = {
    {"get_xla_handler", getHandler, METH_O, nullptr},
    {"prepare_xla", prepare, METH_VARARGS, nullptr},
    {}};
