// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Runs compiled programs on the caller's buffers. This part needs no LLVM.

#ifndef CONVND_C_RUNTIME_H
#define CONVND_C_RUNTIME_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
#define CONVND_EXTERN extern "C"
#else
#define CONVND_EXTERN extern
#endif

/// A function that can fail returns null, or else an error to destroy.
typedef struct ConvNdError ConvNdError;

CONVND_EXTERN const char *convndErrorGetMessage(const ConvNdError *error);
CONVND_EXTERN void convndErrorDestroy(ConvNdError *error);

/// A program on a device, with its packed weights and its workspace. Any thread
/// may use it, and calls take turns. Calls on different streams at once must
/// each bring a workspace.
typedef struct ConvNdSession ConvNdSession;

/// What `convnd-runner --emit=object` defines.
typedef struct {
  const char *program;
  uint64_t programBytes;
  void (*const *kernels)(const int64_t *arguments);
} ConvNdImage;

/// A CUDA program uses the thread's current context, or else device 0.
CONVND_EXTERN ConvNdError *convndLoad(const ConvNdImage *image,
                                      ConvNdSession **session);
CONVND_EXTERN void convndDestroy(ConvNdSession *session);

typedef struct {
  /// As MLIR spells it.
  const char *elementType;
  int64_t elementBytes;
  int64_t rank;
  /// -1 for an extent that is known only at run time.
  const int64_t *shape;
  /// For a result, the input whose memory it must be given; else -1.
  int64_t overwrites;
  /// An `index` scalar, which is read from the host's memory.
  bool isOnHost;
} ConvNdPort;

typedef struct {
  const ConvNdPort *inputs;
  int64_t numInputs;
  const ConvNdPort *results;
  int64_t numResults;
} ConvNdSignature;

/// Its pointers last as long as the session.
CONVND_EXTERN ConvNdSignature convndGetSignature(const ConvNdSession *session);

/// A row-major array in the device's memory; on CUDA it is 16-byte aligned. An
/// `index` scalar is an int64_t in the host's memory.
typedef struct {
  void *data;
  int64_t rank;
  const int64_t *shape;
} ConvNdArray;

typedef struct {
  const ConvNdArray *inputs;
  int64_t numInputs;
  const ConvNdArray *results;
  int64_t numResults;
  /// A CUstream; null is the default stream. The CPU ignores it.
  void *stream;
  /// Device memory for this call's temporaries, aligned to 256 bytes; or null,
  /// to use the session's own.
  void *workspace;
  int64_t workspaceBytes;
} ConvNdCall;

/// Gives the shape of a result for the inputs of `call`. `*rank` holds the room
/// in `shape`, and is set to the result's rank.
CONVND_EXTERN ConvNdError *convndGetResultShape(ConvNdSession *session,
                                                const ConvNdCall *call,
                                                int64_t result, int64_t *rank,
                                                int64_t *shape);

/// Gives the size of the workspace that the inputs of `call` need.
CONVND_EXTERN ConvNdError *convndGetWorkspaceBytes(ConvNdSession *session,
                                                   const ConvNdCall *call,
                                                   int64_t *bytes);

/// Allocates the workspace and packs the weights, and waits for that. Running
/// does the same where it must: when a size or the address of weights has
/// changed. Call this to do it ahead, or after changing weights in place.
CONVND_EXTERN ConvNdError *convndPrepare(ConvNdSession *session,
                                         const ConvNdCall *call);

/// On the CPU the results are ready on return. On CUDA the kernels are queued,
/// and after convndPrepare they can be captured in a graph.
CONVND_EXTERN ConvNdError *convndRun(ConvNdSession *session,
                                     const ConvNdCall *call);

#endif // CONVND_C_RUNTIME_H
