// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The numbers of the CPU cost model that come from measuring a chip.

#ifndef CONVND_CODEGEN_CPU_COEFFICIENTS_H
#define CONVND_CODEGEN_CPU_COEFFICIENTS_H

#include "ConvNd/Codegen/Common/CoefficientTable.h"

namespace mlir::convnd {

/// In cycles, unless the name says otherwise. A factor multiplies a term. An
/// exposed share is the part of a job's time that overlapping it with another
/// does not hide.
struct CPUCoefficients {
  NamedCoefficients getFields();

  /// The micro-kernel.
  struct Core {
    double fmaLatency;
    /// What two load ports sustain.
    double loadsPerCycle;
    /// Beyond what the ports allow: loads also take issue slots and power.
    double load;
    /// For each trip of the unrolled loop.
    double loopBranch;
    /// At 512 bits, the broadcasts that one product hides, and what each of the
    /// rest costs.
    double hiddenBroadcasts, exposedBroadcast;
    /// On a product that is no single instruction: a multiplication and an
    /// addition, or one of 32-bit integers.
    double unfusedProductFactor, wideIntegerProductFactor;
    /// The share of its time that a last block saves on idle vectors.
    double narrowBlockSaving;
    double loopEntry, blockEntry, taskEntry, kernelEntry;
    /// On entering a loop whose exit is not predicted.
    double mispredictedLoopFactor;
    /// For each accumulator of a block: stored once, or loaded and stored on
    /// every pass.
    double storedSum, reloadedSum;
  } core;

  /// Staging, packing and write-back.
  struct Copy {
    double vector, transposedVector, gatheredElement;
    /// To start a row, and a run of the input's cache lines.
    double row, inputRun;
  } copy;

  struct Cache {
    /// The share of L1 that operands can hold, and how many of their lines fit
    /// in one set.
    double l1Share, l1Ways;
    /// The input rows that share a set of L1 freely, and how many more double
    /// the cost of a load.
    double freeRowsInSet, rowsToDoubleLoad;
    double lineFromL2;
    /// On a line of the filter from L2: prepacked, in place, or in place and
    /// competing for a set.
    double packedFilterFactor, unpackedFilterFactor, conflictingFilterFactor;
    /// On a line of the input: in too many runs for the hardware prefetcher,
    /// and competing for a set.
    double scatteredInputFactor, conflictingInputFactor;
    /// The least that a line from L2 takes, however well it is prefetched, and
    /// the share of any excess over the arithmetic that shows.
    double leastFilterLine, leastInputLine, l2BandwidthExposed;
    /// The shares of L2 that hold: all operands, over all cores; the input of
    /// one group; a tile's operands.
    double l2ShareOfProblem, l2ShareOfInput, l2ShareOfTile;
    /// The share of L2 that a task's scratch may take, and the slowdown for
    /// each whole L2 beyond that.
    double l2ShareOfScratch, scratchOverflow;
  } cache;

  /// What lies beyond L2.
  struct Memory {
    double line;
    /// Until the hardware prefetcher has found a new run of lines.
    double run;
    /// Operands that together are smaller than this stay in L3, where a run
    /// takes this share of the time.
    double l3ResidentBytes, l3RunShare;
    /// Shares of a line's wait: if a neighbouring tile has read it as its halo,
    /// and if phases store into it one after another.
    double haloLineShare, phasedLineShare;
    /// The share of the filter's wait that prefetching never hides, and the
    /// further share if a slab serves only one block.
    double prefetchExposed, shortSlabExposed;
    /// A line that two cores contend for, and how many the hardware prefetcher
    /// takes beyond the end of a run.
    double sharedLine, linesAhead;
  } memory;

  struct Winograd {
    /// To call the micro-kernel, and for each of its accumulators.
    double blockEntry, storedSum;
    /// A line of the transformed filter: from each level, and to make.
    double filterLineFromL2, filterLineFromL3, filterLineFromMemory,
        filterLineTransform;
    /// The shares of L2 that the filter, and a task's scratch, may take, and
    /// the slowdown for each whole L2 beyond that.
    double l2ShareOfFilter, l2ShareOfScratch, scratchOverflow;
    /// To stage a vector of the input: in long runs, short ones, or transposed.
    double inputVector, shortInputVector, transposedInputVector;
    double outputVector, transposedOutputVector;
    /// For each vector in the transformed domain, and on that if a patch
    /// overflows the registers.
    double inputTransform, outputTransform, spilledTransformFactor;
    /// The share of the shorter of multiplying and streaming the filter that
    /// the longer does not hide.
    double overlapExposed;
  } winograd;
};

/// The chips that have been measured. Their values are in
/// `lib/Codegen/CPU/Chips`.
extern const CPUCoefficients kIceLakeCoefficients;
extern const CPUCoefficients kZen3Coefficients;
extern const CPUCoefficients kZen5Coefficients;

} // namespace mlir::convnd

#endif // CONVND_CODEGEN_CPU_COEFFICIENTS_H
