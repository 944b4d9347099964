// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Runs program-v1.o on the numbers from 1 to 7.

#include "ConvNd-c/Runtime.h"

#include <stdio.h>

extern const ConvNdImage layer_v1_image;

int main(void) {
  float x[] = {1, 2, 3, 4, 5, 6, 7}, w[] = {1, 10, 100}, b[] = {0.5F}, y[3];
  int64_t seven = 7, three = 3, one = 1;
  ConvNdArray inputs[] = {{x, 1, &seven}, {w, 1, &three}, {b, 1, &one}};
  ConvNdArray result = {y, 1, &three};
  ConvNdCall call = {inputs, 3, &result, 1};

  ConvNdSession *session;
  ConvNdError *error = convndLoad(&layer_v1_image, &session);
  if (error || (error = convndRun(session, &call))) {
    puts(convndErrorGetMessage(error));
    return 1;
  }
  printf("%g %g %g\n", y[0], y[1], y[2]);
  convndDestroy(session);
  return 0;
}
