// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Threads compile at once, and run on streams of their own.

#include "ConvNd-c/Compiler.h"
#include "driver.h"

#include <pthread.h>
#include <string.h>

enum { kThreads = 4, kCalls = 100 };

static const char source[] =
    "func.func @f(%x: tensor<?xf32>, %w: tensor<1xf32>) -> tensor<?xf32> {\n"
    "  %y = convnd.conv %x, %w layout [0] x [0] -> [0]\n"
    "      : (tensor<?xf32>, tensor<1xf32>) -> tensor<?xf32>\n"
    "  return %y : tensor<?xf32>\n"
    "}";

typedef struct {
  void *stream, *x, *w, *y;
  int64_t length;
} Client;

static ConvNdSession *shared;

static ConvNdSession *compile(void) {
  ConvNdSession *session;
  CHECK(convndCompile(source, strlen(source),
                      (const char *[]){"target=cuda", NULL}, &session));
  return session;
}

static ConvNdError *run(ConvNdSession *session, const Client *client,
                        ConvNdError *(*action)(ConvNdSession *,
                                               const ConvNdCall *)) {
  int64_t taps = 1;
  ConvNdArray inputs[] = {{client->x, 1, &client->length},
                          {client->w, 1, &taps}};
  ConvNdArray result = {client->y, 1, &client->length};
  return action(session, &(ConvNdCall){inputs, 2, &result, 1, client->stream});
}

static void *work(void *client) {
  ConvNdSession *own = compile();
  for (int i = 0; i < kCalls; ++i)
    CHECK(run(i % 2 ? own : shared, client, convndRun));
  convndDestroy(own);
  return NULL;
}

int main(void) {
  enterDevice();
  shared = compile();
  Client clients[kThreads];
  pthread_t threads[kThreads];
  for (int i = 0; i < kThreads; ++i) {
    Client *client = &clients[i];
    client->length = 1001 + i;
    CHECK(cuStreamCreate(&client->stream, 0));
    CHECK(cuMemAlloc_v2(&client->x, 4096) || cuMemAlloc_v2(&client->w, 4) ||
          cuMemAlloc_v2(&client->y, 4096));
    printf("%zu %d\n", (size_t)client->stream, (int)client->length);
    CHECK(pthread_create(&threads[i], NULL, work, client));
  }
  for (int i = 0; i < kThreads; ++i)
    CHECK(pthread_join(threads[i], NULL));

  // While a stream is captured, the mock refuses to allocate or to wait.
  void *graph;
  CHECK(run(shared, clients, convndPrepare));
  CHECK(cuStreamBeginCapture_v2(clients->stream, 0));
  CHECK(run(shared, clients, convndRun));
  CHECK(cuStreamEndCapture(clients->stream, &graph) || cuGraphDestroy(graph));

  convndDestroy(shared);
  for (Client *client = clients; client < clients + kThreads; ++client)
    CHECK(cuStreamDestroy_v2(client->stream) || cuMemFree_v2(client->x) ||
          cuMemFree_v2(client->w) || cuMemFree_v2(client->y));
  return 0;
}
