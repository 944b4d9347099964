// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Fails if calls or sessions on a target make the heap grow.

#include "ConvNd-c/Compiler.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char source[] =
    "!x = tensor<?x8xf32>\n"
    "!w = tensor<8x3x8xf32>\n"
    "func.func @f(%x: !x, %w: !w) -> !x {\n"
    "  %t = convnd.conv %x, %w layout [0, c] x [k, 0, c] -> [0, k]\n"
    "      padding [[1, 1]] : (!x, !w) -> !x\n"
    "  %y = convnd.conv %t, %w layout [0, c] x [k, 0, c] -> [0, k]\n"
    "      padding [[1, 1]] : (!x, !w) -> !x\n"
    "  return %y : !x\n"
    "}";

static ConvNdDevice *device;
static void *x, *w, *y;

static void check(ConvNdError *error) {
  if (!error)
    return;
  fprintf(stderr, "%s\n", convndErrorGetMessage(error));
  exit(1);
}

static long getHeapBytes(void) {
  struct mallinfo2 heap = mallinfo2();
  return (long)(heap.uordblks + heap.hblkhd);
}

static ConvNdSession *compile(void) {
  ConvNdSession *session;
  check(convndCompileRequest(
      &(ConvNdRequest){source, strlen(source),
                       (const char *[]){"constant=1", NULL}, device},
      &session));
  return session;
}

/// Gives the peak of the heap. It never waits for a result, and has one call in
/// a hundred refused.
static long call(ConvNdSession *session, int times) {
  long peak = 0;
  for (int i = 0; i < times; ++i) {
    int64_t shape[] = {1 + i / 8 % 4, i % 100 == 99 ? 7 : 8};
    ConvNdArray inputs[] = {{x, 2, shape}, {w, 3, (int64_t[]){8, 3, 8}}};
    ConvNdArray result = {y, 2, shape};
    ConvNdError *error =
        convndRun(session, &(ConvNdCall){inputs, 2, &result, 1});
    if (error && shape[1] == 7)
      convndErrorDestroy(error);
    else
      check(error);
    long bytes = i % 8 ? 0 : getHeapBytes();
    peak = bytes > peak ? bytes : peak;
  }
  return peak;
}

/// Gives the heap after the last of them.
static long makeSessions(int count) {
  for (int i = 0; i < count; ++i) {
    ConvNdSession *session = compile();
    call(session, 1);
    convndDestroy(session);
  }
  check(convndDownload(device, NULL, y, 0));
  return getHeapBytes();
}

int main(int argc, char **argv) {
  static const float zeros[8 * 3 * 8];
  check(convndOpenDevice(argv[1], &device));
  for (void ***array = (void **[]){&x, &w, &y, NULL}; *array; ++array) {
    check(convndAllocate(device, sizeof zeros, *array));
    check(convndUpload(device, **array, zeros, sizeof zeros));
  }

  ConvNdSession *session = compile();
  long warm = call(session, 2000), ofCalls = call(session, 10000) - warm;
  convndDestroy(session);
  warm = makeSessions(10);
  long ofSessions = makeSessions(20) - warm;
  convndCloseDevice(device);
  printf("calls added %ld bytes, and sessions %ld\n", ofCalls, ofSessions);
  // The smallest allocation, once in each call, would add 320 kB.
  return ofCalls > 200000 || ofSessions > 100000;
}
