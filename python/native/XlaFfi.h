// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The part of the ABI of XLA's FFI that a handler needs, so that building needs
// no JAX. test/Python/Inputs/XlaFfi.cpp compares it with JAX's header.

#ifndef CONVND_PYTHON_NATIVE_XLAFFI_H
#define CONVND_PYTHON_NATIVE_XLAFFI_H

#include <cstddef>
#include <cstdint>

namespace convnd::python::xla {

/// The oldest version that has all of this.
constexpr int kMajorVersion = 0, kMinorVersion = 1;
constexpr int kMetadataExtension = 1, kInternalError = 13;

struct Error;

struct Version {
  size_t structSize;
  void *extension;
  int major, minor;
};

struct Metadata {
  size_t structSize;
  Version version;
  uint32_t traits;
};

/// With one of the type kMetadataExtension, a call only asks for the metadata.
struct Extension {
  size_t structSize;
  int type;
  Extension *next;
  Metadata *metadata;
};

struct ErrorArguments {
  size_t structSize;
  void *extension;
  const char *message;
  int code;
};

struct StreamArguments {
  size_t structSize;
  void *extension, *context, *stream;
};

struct Api {
  size_t structSize;
  void *extension;
  Version version;
  void *internal;
  Error *(*createError)(ErrorArguments *);
  void *getMessage, *destroyError, *registerHandler;
  Error *(*getStream)(StreamArguments *);
};

struct Buffer {
  size_t structSize;
  void *extension;
  int type;
  void *data;
  int64_t rank;
  int64_t *shape;
};

struct Buffers {
  size_t structSize;
  void *extension;
  int64_t size;
  void *kinds;
  Buffer **items;
};

struct Text {
  const char *data;
  size_t size;
};

/// Of a call whose attributes are all strings.
struct Attributes {
  size_t structSize;
  void *extension;
  int64_t size;
  void *kinds;
  Text **names, **values;
};

struct Frame {
  size_t structSize;
  Extension *extension;
  const Api *api;
  void *context;
  int stage;
  Buffers arguments, results;
  Attributes attributes;
};

} // namespace convnd::python::xla

#endif // CONVND_PYTHON_NATIVE_XLAFFI_H
