// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The few calls of the CUDA driver that the C tests make, on the mock or a GPU.

#ifndef CONVND_TEST_INPUTS_DRIVER_H
#define CONVND_TEST_INPUTS_DRIVER_H

#include <stdio.h>
#include <stdlib.h>

int cuInit(unsigned flags);
int cuDevicePrimaryCtxRetain(void **context, int device);
int cuCtxSetCurrent(void *context);
int cuMemAlloc_v2(void **address, size_t bytes);
int cuMemFree_v2(void *address);
int cuMemcpyHtoDAsync_v2(void *to, const void *from, size_t bytes, void *on);
int cuMemcpyDtoHAsync_v2(void *to, void *from, size_t bytes, void *on);
int cuStreamCreate(void **stream, unsigned flags);
int cuStreamDestroy_v2(void *stream);
int cuStreamSynchronize(void *stream);
int cuStreamBeginCapture_v2(void *stream, int mode);
int cuStreamEndCapture(void *stream, void **graph);
int cuGraphDestroy(void *graph);

/// Stops the test if a call gives an error code or an error.
#define CHECK(call)                                                            \
  ((call) ? (fprintf(stderr, "failed: %s\n", #call), exit(1)) : (void)0)

static inline void enterDevice(void) {
  void *context;
  CHECK(cuInit(0));
  CHECK(cuDevicePrimaryCtxRetain(&context, 0));
  CHECK(cuCtxSetCurrent(context));
}

#endif // CONVND_TEST_INPUTS_DRIVER_H
