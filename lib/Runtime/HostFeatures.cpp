//===- HostFeatures.cpp - What this CPU can execute -----------------------===//
//
// The tables hold the extensions that LLVM may select for ordinary code. A
// CPU's name also implies many that only an intrinsic reaches, such as `sgx`
// and `rdseed`. Virtual machines often hide those, so they are not demanded.
//
//===----------------------------------------------------------------------===//

#include "HostFeatures.h"

#include <cstdint>
#include <sstream>

#if defined(__x86_64__)
#include <cpuid.h>

namespace {
enum Register { EAX, EBX, ECX, EDX };

/// The registers that the operating system must save, as bits of XCR0.
enum State : uint32_t {
  None = 0,
  YMM = 0x6,
  ZMM = 0xe6,
  APX = 1 << 19,
};

struct Feature {
  bool isPresent() const;

  const char *name;
  unsigned leaf, subleaf;
  Register output;
  int bit;
  State state;
};
} // namespace

static constexpr unsigned extended = 0x80000001;
static constexpr Feature knownFeatures[] = {
    {"sse3", 1, 0, ECX, 0, None},
    {"pclmul", 1, 0, ECX, 1, None},
    {"ssse3", 1, 0, ECX, 9, None},
    {"fma", 1, 0, ECX, 12, YMM},
    {"cx16", 1, 0, ECX, 13, None},
    {"sse4.1", 1, 0, ECX, 19, None},
    {"sse4.2", 1, 0, ECX, 20, None},
    {"movbe", 1, 0, ECX, 22, None},
    {"popcnt", 1, 0, ECX, 23, None},
    {"avx", 1, 0, ECX, 28, YMM},
    {"f16c", 1, 0, ECX, 29, YMM},
    {"bmi", 7, 0, EBX, 3, None},
    {"avx2", 7, 0, EBX, 5, YMM},
    {"bmi2", 7, 0, EBX, 8, None},
    {"avx512f", 7, 0, EBX, 16, ZMM},
    {"avx512dq", 7, 0, EBX, 17, ZMM},
    {"adx", 7, 0, EBX, 19, None},
    {"avx512ifma", 7, 0, EBX, 21, ZMM},
    {"avx512cd", 7, 0, EBX, 28, ZMM},
    {"avx512bw", 7, 0, EBX, 30, ZMM},
    {"avx512vl", 7, 0, EBX, 31, ZMM},
    {"avx512vbmi", 7, 0, ECX, 1, ZMM},
    {"avx512vbmi2", 7, 0, ECX, 6, ZMM},
    {"gfni", 7, 0, ECX, 8, None},
    {"vpclmulqdq", 7, 0, ECX, 10, YMM},
    {"avx512vnni", 7, 0, ECX, 11, ZMM},
    {"avx512bitalg", 7, 0, ECX, 12, ZMM},
    {"avx512vpopcntdq", 7, 0, ECX, 14, ZMM},
    {"avx512fp16", 7, 0, EDX, 23, ZMM},
    {"avxvnni", 7, 1, EAX, 4, YMM},
    {"avx512bf16", 7, 1, EAX, 5, ZMM},
    {"avxifma", 7, 1, EAX, 23, YMM},
    {"avxvnniint8", 7, 1, EDX, 4, YMM},
    {"avxneconvert", 7, 1, EDX, 5, YMM},
    {"avxvnniint16", 7, 1, EDX, 10, YMM},
    {"avx10.1", 7, 1, EDX, 19, ZMM},
    // The lowest byte is AVX10's version, and this bit is set in 2 and 3.
    {"avx10.2", 0x24, 0, EBX, 1, ZMM},
    {"egpr", 7, 1, EDX, 21, APX},
    {"sahf", extended, 0, ECX, 0, None},
    {"lzcnt", extended, 0, ECX, 5, None},
    {"sse4a", extended, 0, ECX, 6, None},
    {"xop", extended, 0, ECX, 11, YMM},
    {"fma4", extended, 0, ECX, 16, YMM},
    {"tbm", extended, 0, ECX, 21, None}};

static bool hasBit(unsigned leaf, unsigned subleaf, Register output, int bit) {
  unsigned registers[4] = {};
  __get_cpuid_count(leaf, subleaf, &registers[EAX], &registers[EBX],
                    &registers[ECX], &registers[EDX]);
  return registers[output] >> bit & 1;
}

static uint32_t getSavedState() {
  constexpr int osxsave = 27;
  uint32_t low = 0, high = 0;
  if (hasBit(1, 0, ECX, osxsave))
    asm volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
}

bool Feature::isPresent() const {
  static const uint32_t savedState = getSavedState();
  return hasBit(leaf, subleaf, output, bit) && (savedState & state) == state;
}

#elif defined(__aarch64__)
#include <sys/auxv.h>

namespace {
struct Feature {
  bool isPresent() const { return getauxval(word) >> bit & 1; }

  const char *name;
  unsigned long word;
  int bit;
};
} // namespace

static constexpr Feature knownFeatures[] = {
    {"neon", AT_HWCAP, 1},      {"lse", AT_HWCAP, 8},
    {"fullfp16", AT_HWCAP, 10}, {"rcpc", AT_HWCAP, 15},
    {"sha3", AT_HWCAP, 17},     {"dotprod", AT_HWCAP, 20},
    {"sve", AT_HWCAP, 22},      {"fp16fml", AT_HWCAP, 23},
    {"sve2", AT_HWCAP2, 1},     {"i8mm", AT_HWCAP2, 13},
    {"bf16", AT_HWCAP2, 14}};

#else
#error "tokir's runtime knows x86-64 and AArch64"
#endif

std::string tokir::runtime::findMissingFeatures(const std::string &features) {
  std::string missing;
  std::istringstream list(features);
  for (std::string item; std::getline(list, item, ',');)
    for (const Feature &feature : knownFeatures)
      if (item == std::string("+") + feature.name && !feature.isPresent())
        missing.append(missing.empty() ? "" : ", ").append(feature.name);
  return missing;
}
