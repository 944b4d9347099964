// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Feeds a signal to step.o, and compares with the whole run. Both files have
// time as their first dimension.

#include "step.o.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { kLength = 24, kChunk = 4, kRows = 2 * 2 };
enum { kResultLength = 36, kResultChunk = 6, kResultRows = 2 * 3, kDelay = 6 };
enum { kMostPorts = 16 };

static ConvNdArray allocate(ConvNdPort port) {
  size_t count = 1;
  for (int i = 0; i < port.rank; ++i)
    count *= port.shape[i];
  return (ConvNdArray){calloc(count, port.elementBytes), port.rank, port.shape};
}

int main(int argc, char **argv) {
  static float x[kLength][kRows], expected[kResultLength][kResultRows];
  assert(fread(x, sizeof x, 1, fopen(argv[1], "rb")));
  assert(fread(expected, sizeof expected, 1, fopen(argv[2], "rb")));
  ConvNdSession *session;
  assert(!convndLoad(&step_image, &session));

  ConvNdSignature step = convndGetSignature(session);
  static ConvNdArray inputs[kMostPorts], results[kMostPorts];
  for (int i = 0; i < step.numInputs; ++i)
    inputs[i] = allocate(step.inputs[i]);
  for (int i = 0; i < step.numResults; ++i)
    results[i] = step.results[i].overwrites < 0
                     ? allocate(step.results[i])
                     : inputs[step.results[i].overwrites];
  ConvNdCall call = {inputs, step.numInputs, results, step.numResults};
  float *chunk = inputs[0].data, *y = results[0].data;

  for (int start = 0, at = -kDelay; at < kResultLength; start += kChunk) {
    *(int64_t *)inputs[1].data = kLength - start;
    for (int row = 0; row < kRows; ++row)
      for (int i = 0; i < kChunk && start + i < kLength; ++i)
        chunk[row * kChunk + i] = x[start + i][row];
    assert(!convndRun(session, &call));
    for (int i = 0; i < kResultChunk; ++i, ++at)
      for (int row = 0; row < kResultRows; ++row)
        assert(fabsf(y[row * kResultChunk + i] -
                     (at < 0 ? 0 : expected[at][row])) < 1e-4f);
  }
  convndDestroy(session);
}
