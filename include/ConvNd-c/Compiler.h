// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Compiles MLIR to a session, in the caller's process.

#ifndef CONVND_C_COMPILER_H
#define CONVND_C_COMPILER_H

#include "ConvNd-c/Device.h"

#include <stddef.h>

/// `source` is MLIR as text or bytecode. `options` is null, or a list that ends
/// in null, of these flags of convnd-runner without their dashes: entry=NAME,
/// target=NAME, chip=NAME, constant=INDEX, fast-math, tuning-db=PATH, no-cache.
/// The target may name a GPU, as for convndOpenDevice.
CONVND_EXTERN ConvNdError *convndCompile(const char *source, size_t sourceBytes,
                                         const char *const *options,
                                         ConvNdSession **session);

/// Receives named texts, one at a time. They last until it returns.
typedef struct {
  void (*receive)(const char *name, const char *text, void *userData);
  void *userData;
} ConvNdReceiver;

/// What convndCompile takes, and more. Members left as zero have no effect.
typedef struct {
  const char *source;
  size_t sourceBytes;
  const char *const *options;
  /// Where the session runs, in place of a device of its own. Sets the target.
  ConvNdDevice *device;
  /// Gets each remark or warning, named by its location.
  ConvNdReceiver remarks;
  /// Gets the IR after each pass that changes it. This turns the cache off.
  ConvNdReceiver stages;
} ConvNdRequest;

CONVND_EXTERN ConvNdError *convndCompileRequest(const ConvNdRequest *request,
                                                ConvNdSession **session);

/// Gives the code of each binary as assembly, named by its format.
CONVND_EXTERN ConvNdError *convndListCode(const ConvNdSession *session,
                                          ConvNdReceiver receiver);

/// Gives each schedule that the session took from the tuning database, named by
/// its key.
CONVND_EXTERN void convndListTuned(const ConvNdSession *session,
                                   ConvNdReceiver receiver);

/// Has the runner work on `request`, and gives its report, named "json". The
/// options may also be these of convnd-runner: explain, bench, bench-ms=MS,
/// shape=INDEX=EXTENTS, tune, tune-new, tune-seconds=N, tune-candidates=N,
/// emit=object, o=PATH. It runs on random data, and on a device of its own.
CONVND_EXTERN ConvNdError *convndReport(const ConvNdRequest *request,
                                        ConvNdReceiver receiver);

typedef struct {
  void (*write)(const char *bytes, size_t count, void *userData);
  void *userData;
} ConvNdWriter;

/// Writes a compiled session's program, in pieces. It has no checksum.
CONVND_EXTERN ConvNdError *convndSave(ConvNdSession *session,
                                      ConvNdWriter writer);

/// As convndCompileRequest, but the source is what convndSave wrote. Fails
/// unless the options and the device give the chip that it was compiled for.
CONVND_EXTERN ConvNdError *convndRestore(const ConvNdRequest *request,
                                         ConvNdSession **session);

/// Runs passes, spelled as in "convnd-vjp,cse", and gives the module as text.
CONVND_EXTERN ConvNdError *convndTransform(const char *source,
                                           size_t sourceBytes,
                                           const char *pipeline,
                                           ConvNdReceiver receiver);

typedef struct {
  bool (*shouldStop)(void *userData);
  void *userData;
} ConvNdInterruptCheck;

/// Makes this thread's later compilations and transformations call `check`, on
/// this thread, about 20 times a second. Once it gives true, they fail before
/// their next pass. Receivers are then called on other threads. A check of
/// zeros, which each thread starts with, turns this off.
CONVND_EXTERN void convndSetInterruptCheck(ConvNdInterruptCheck check);

typedef struct {
  /// "compiling", which counts kernels, or "tuning", which counts problems.
  const char *task;
  size_t done, total;
} ConvNdProgress;

/// For an interrupt check: how far the call has come. A total of 0 is unknown.
CONVND_EXTERN ConvNdProgress convndGetProgress(void);

#endif // CONVND_C_COMPILER_H
