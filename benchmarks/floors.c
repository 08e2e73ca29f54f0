//===- floors.c - The limits of a CPU -------------------------------------===//
//
// Loops that only read memory, or only multiply and add. cpu_floors.py builds
// them for the machine at hand. Their results keep them from being optimised
// away.
//
//===----------------------------------------------------------------------===//

#include <stdint.h>

#if defined(__AVX512F__)
enum { vectorBytes = 64, numChains = 24 };
#elif defined(__AVX__)
enum { vectorBytes = 32, numChains = 12 };
#elif defined(__aarch64__)
enum { vectorBytes = 16, numChains = 24 };
#else
enum { vectorBytes = 16, numChains = 12 };
#endif
enum { lineBytes = 64, vectorsPerLine = lineBytes / vectorBytes };

typedef int32_t Words __attribute__((vector_size(vectorBytes), aligned(1)));
typedef float Floats __attribute__((vector_size(vectorBytes)));
enum { numLanes = vectorBytes / sizeof(float) };

/// Reads `data`, but for a remainder of less than a cache line per stream. Each
/// thread reads `numStreams` places in turn, which keeps more misses in flight.
int32_t readMemory(const void *data, int64_t bytes, int numStreams,
                   int numThreads) {
  int64_t length = bytes / lineBytes / numThreads / numStreams * vectorsPerLine;
  int32_t result = 0;
#pragma omp parallel for num_threads(numThreads) reduction(^ : result)
  for (int thread = 0; thread < numThreads; ++thread) {
    const Words *start = (const Words *)data + length * numStreams * thread;
    Words seen = {0};
    for (int64_t line = 0; line < length; line += vectorsPerLine)
      for (int stream = 0; stream < numStreams; ++stream)
        for (int i = 0; i < vectorsPerLine; ++i)
          seen ^= start[stream * length + line + i];
    for (int lane = 0; lane < numLanes; ++lane)
      result ^= seen[lane];
  }
  return result;
}

/// Does `count` multiply-adds of f32 in registers, in enough independent chains
/// to hide their latency.
float multiplyAndAdd(int64_t count, float factor, int numThreads) {
  int64_t steps = count / numThreads / numChains / numLanes;
  float result = 0;
#pragma omp parallel for num_threads(numThreads) reduction(+ : result)
  for (int thread = 0; thread < numThreads; ++thread) {
    Floats chains[numChains], factors = (Floats){0} + factor;
    for (int i = 0; i < numChains; ++i)
      chains[i] = factors + (float)i;
    for (int64_t step = 0; step < steps; ++step)
#pragma GCC unroll 24
      for (int i = 0; i < numChains; ++i)
        chains[i] = chains[i] * factors + factors;
    for (int i = 0; i < numChains; ++i)
      for (int lane = 0; lane < numLanes; ++lane)
        result += chains[i][lane];
  }
  return result;
}
