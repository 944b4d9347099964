// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Runs model.o on the floats of one file, and compares with those of another.

#include "model.o.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>

enum { kInputs = 2 * 3 * 9 * 9, kResults = 2 * 4 * 5 * 5 };

int main(int argc, char **argv) {
  static float x[kInputs], y[kResults], expected[kResults];
  assert(fread(x, sizeof x, 1, fopen(argv[1], "rb")));
  assert(fread(expected, sizeof expected, 1, fopen(argv[2], "rb")));
  ConvNdSession *session;
  assert(!convndLoad(&model_image, &session));
  ConvNdArray input = {x, 4, (int64_t[]){2, 3, 9, 9}},
              result = {y, 4, (int64_t[]){2, 4, 5, 5}};
  assert(!convndRun(session, &(ConvNdCall){&input, 1, &result, 1}));
  for (int i = 0; i < kResults; ++i)
    assert(fabsf(y[i] - expected[i]) < 1e-4f);
  convndDestroy(session);
}
