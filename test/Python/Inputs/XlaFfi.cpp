// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Compares our declarations of XLA's FFI with the header that JAX ships.

#include "XlaFfi.h"
#include "xla/ffi/api/c_api.h"

using namespace convnd::python::xla;

#define SAME(Ours, ours, Theirs, theirs)                                       \
  static_assert(offsetof(Ours, ours) == offsetof(XLA_FFI_##Theirs, theirs) &&  \
                sizeof(Ours::ours) == sizeof(XLA_FFI_##Theirs::theirs))

static_assert(kMajorVersion == XLA_FFI_API_MAJOR &&
              kMinorVersion <= XLA_FFI_API_MINOR &&
              kMetadataExtension == XLA_FFI_Extension_Metadata &&
              kInternalError == XLA_FFI_Error_Code_INTERNAL);
SAME(Version, minor, Api_Version, minor_version);
SAME(Metadata, traits, Metadata, traits);
SAME(Extension, type, Extension_Base, type);
SAME(Extension, metadata, Metadata_Extension, metadata);
SAME(ErrorArguments, code, Error_Create_Args, errc);
SAME(StreamArguments, context, Stream_Get_Args, ctx);
SAME(StreamArguments, stream, Stream_Get_Args, stream);
SAME(Api, createError, Api, XLA_FFI_Error_Create);
SAME(Api, getStream, Api, XLA_FFI_Stream_Get);
SAME(Buffer, data, Buffer, data);
SAME(Buffer, shape, Buffer, dims);
SAME(Buffers, items, Args, args);
SAME(Buffers, items, Rets, rets);
SAME(Attributes, values, Attrs, attrs);
SAME(Text, size, ByteSpan, len);
SAME(Frame, context, CallFrame, ctx);
SAME(Frame, results, CallFrame, rets);
SAME(Frame, attributes, CallFrame, attrs);
