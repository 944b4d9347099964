// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Compiles and runs a convolution through the C API, from several threads.

#include "ConvNd-c/Compiler.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

static const char source[] =
    "func.func @f(%x: tensor<?xf32>, %w: tensor<2xf32>) -> tensor<?xf32> {\n"
    "  %s = arith.addf %w, %w : tensor<2xf32>\n"
    "  %y = convnd.conv %x, %s layout [0] x [0] -> [0]\n"
    "      : (tensor<?xf32>, tensor<2xf32>) -> tensor<?xf32>\n"
    "  return %y : tensor<?xf32>\n"
    "}";

static ConvNdSession *session;
static float weights[] = {1, 10};

static int check(ConvNdError *error) {
  if (!error)
    return 1;
  printf("error: %s\n", convndErrorGetMessage(error));
  convndErrorDestroy(error);
  return 0;
}

/// Gives the last result for the inputs 1, 2, ..., `length`.
static float run(int64_t length, int64_t resultLength, int prepare) {
  float x[64], y[64] = {0};
  for (int i = 0; i < length; ++i)
    x[i] = (float)(i + 1);
  int64_t taps = 2, rank = 1, extent = 0;
  ConvNdArray inputs[] = {{x, 1, &length}, {weights, 1, &taps}};
  ConvNdArray result = {y, 1, &resultLength};
  ConvNdCall call = {inputs, 2, &result, 1, NULL};
  if (check(convndGetResultShape(session, &call, 0, &rank, &extent)) &&
      (!prepare || check(convndPrepare(session, &call))) &&
      check(convndRun(session, &call)))
    return y[extent - 1];
  return 0;
}

static void *hammer(void *wrong) {
  for (int i = 0; i < 2500; ++i) {
    int length = 2 + i % 60;
    *(int *)wrong += run(length, length - 1, 0) != (float)(22 * length - 2);
  }
  return NULL;
}

int main(void) {
  check(convndCompile(source, 40, NULL, &session));
  check(convndCompile(source, strlen(source),
                      (const char *[]){"colour=red", NULL}, &session));
  if (!check(convndCompile(source, strlen(source),
                           (const char *[]){"constant=1", NULL}, &session)))
    return 1;
  printf("%g\n", run(3, 2, 0));
  run(1, 0, 0);
  run(5, 3, 0);

  pthread_t threads[4];
  int wrong[4] = {0};
  for (int i = 0; i < 4; ++i)
    pthread_create(&threads[i], NULL, hammer, &wrong[i]);
  for (int i = 0; i < 4; ++i)
    pthread_join(threads[i], NULL);
  printf("wrong: %d\n", wrong[0] + wrong[1] + wrong[2] + wrong[3]);

  weights[1] = 100;
  printf("bound: %g\n", run(3, 2, 0));
  printf("prepared again: %g\n", run(3, 2, 1));
  convndDestroy(session);
  return 0;
}
