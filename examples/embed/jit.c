// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Compiles a convolution through the C API, and runs it on the caller's arrays.

#include "ConvNd-c/Compiler.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char source[] =
    "func.func @f(%x: tensor<4xf32>, %w: tensor<2xf32>) -> tensor<3xf32> {\n"
    "  %y = convnd.conv %x, %w layout [0] x [0] -> [0]\n"
    "      : (tensor<4xf32>, tensor<2xf32>) -> tensor<3xf32>\n"
    "  return %y : tensor<3xf32>\n"
    "}";

static void check(ConvNdError *error) {
  if (!error)
    return;
  fprintf(stderr, "%s\n", convndErrorGetMessage(error));
  exit(1);
}

int main(void) {
  ConvNdSession *session;
  const char *options[] = {"constant=1", NULL};
  check(convndCompile(source, strlen(source), options, &session));

  float x[] = {1, 2, 3, 4}, w[] = {1, 10}, y[3];
  ConvNdArray inputs[] = {{x, 1, (int64_t[]){4}}, {w, 1, (int64_t[]){2}}};
  ConvNdArray result = {y, 1, (int64_t[]){3}};
  ConvNdCall call = {
      .inputs = inputs, .numInputs = 2, .results = &result, .numResults = 1};
  check(convndRun(session, &call));
  printf("%g %g %g\n", y[0], y[1], y[2]);
  convndDestroy(session);
  return 0;
}
