// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Runs a network that was compiled ahead of time, with no LLVM in the process.

//   convnd-runner examples/unet3d.mlir --emit=object -o unet.o
//   cc examples/aot/main.c unet.o -I . -I include -L build/lib
//      -lconvnd-runtime -l:libomp.so.5 -lm -o unet
//   ./unet INPUT.raw... RESULT.raw...

#include "unet.o.h"

#include <stdio.h>
#include <stdlib.h>

static void require(int condition, const char *subject, const char *problem) {
  if (condition)
    return;
  fprintf(stderr, "%s: %s\n", subject, problem);
  exit(1);
}

static void check(ConvNdError *error) {
  require(!error, "ConvNd", error ? convndErrorGetMessage(error) : "");
}

static size_t getBytes(const ConvNdPort *port) {
  size_t bytes = port->elementBytes;
  for (int64_t i = 0; i < port->rank; ++i)
    bytes *= port->shape[i];
  return bytes;
}

static ConvNdArray *allocate(const ConvNdPort *ports, int64_t count) {
  ConvNdArray *arrays = calloc(count, sizeof(ConvNdArray));
  require(arrays != NULL, "calloc", "out of memory");
  for (int64_t i = 0; i < count; ++i)
    arrays[i] = (ConvNdArray){malloc(getBytes(&ports[i])), ports[i].rank,
                              ports[i].shape};
  return arrays;
}

int main(int argc, char **argv) {
  ConvNdSession *session;
  check(convndLoad(&unet_image, &session));
  ConvNdSignature ports = convndGetSignature(session);
  require(argc == 1 + ports.numInputs + ports.numResults, argv[0],
          "name a file for each input and each result");
  ConvNdCall call = {allocate(ports.inputs, ports.numInputs), ports.numInputs,
                     allocate(ports.results, ports.numResults),
                     ports.numResults, NULL};

  for (int64_t i = 0; i < ports.numInputs; ++i) {
    FILE *file = fopen(*++argv, "rb");
    require(file && call.inputs[i].data &&
                fread(call.inputs[i].data, getBytes(&ports.inputs[i]), 1, file),
            *argv, "cannot read the input");
    fclose(file);
  }
  check(convndRun(session, &call));
  for (int64_t i = 0; i < ports.numResults; ++i) {
    FILE *file = fopen(*++argv, "wb");
    require(file &&
                fwrite(call.results[i].data, getBytes(&ports.results[i]), 1,
                       file) &&
                !fclose(file),
            *argv, "cannot write the result");
  }
  convndDestroy(session);
  return 0;
}
