//===- LoadStore.cpp - Instructions that address memory -------------------===//
//
// Each access takes effect at once and in program order, so memory orders,
// scopes, fences and cache hints change nothing.
//
//===----------------------------------------------------------------------===//

#include "Instructions/Decoder.h"
#include "Machine/WarpAccess.h"

#include <mutex>

using namespace tokir::sim;

constexpr size_t maxAccessBytes = 32;
constexpr std::string_view scopes = "cta cluster gpu sys";

static Space takeSpace(Decoder &decoder) {
  static const std::map<std::string_view, Space> spaces = {
      {"", Space::Generic},    {"global", Space::Global},
      {"const", Space::Const}, {"shared", Space::Shared},
      {"local", Space::Local}, {"param", Space::Param}};
  std::string_view name = decoder.takeAny(
      "global const shared shared::cta local param param::entry param::func");
  return spaces.at(name.substr(0, name.find(':')));
}

/// Takes the cache hints. `policyIndex` is where their operand would be.
static void takeCacheHints(Decoder &decoder, unsigned policyIndex) {
  while (decoder.take("ca cg cs lu cv wb wt L1::evict_normal "
                      "L1::evict_unchanged L1::evict_first L1::evict_last "
                      "L1::no_allocate L2::evict_normal L2::evict_first "
                      "L2::evict_last L2::64B L2::128B L2::256B"))
    ;
  if (decoder.take("L2::cache_hint"))
    decoder.getSource(policyIndex, u64Type);
}

namespace {
/// An address operand, and the space that it points into.
class Address {
public:
  Address(Decoder &decoder, unsigned index) : space(takeSpace(decoder)) {
    const Operand &operand = decoder.getOperand(index, Operand::Address);
    base = operand.reg;
    offset = operand.offset;
    mask = lowBits(operand.registerBits);
    if (space == Space::Param &&
        (operand.space == Space::CallParam || !decoder.getFunction().isKernel))
      space = Space::CallParam;
    if (space == Space::Generic)
      space = operand.space;
    else if (operand.space != Space::Generic && operand.space != space)
      reject("the variable is in another state space");
  }

  uint64_t get(Warp &warp, unsigned lane) const {
    return (warp[base][lane] + offset) & mask;
  }

  Space space;

private:
  Register base;
  uint64_t offset, mask;
};

/// What `ld` and `st` share.
struct Transfer {
  Transfer(Decoder &decoder, unsigned addressIndex, unsigned valueIndex)
      : address(decoder, addressIndex),
        type(decoder.takeType(
            "b8 b16 b32 b64 u8 u16 u32 u64 s8 s16 s32 s64 f32 f64")),
        isAtomic(decoder.take("volatile relaxed acquire release")) {
    decoder.take("weak");
    decoder.take(scopes);
    takeCacheHints(decoder, 2);
    std::string_view vector = decoder.takeAny("v2 v4 v8");
    size_t count = vector.empty() ? 1 : vector[1] - '0';
    size = count * type.getBytes();
    if (decoder.getElements(valueIndex).size() != count)
      reject(format("expected %zu values", count));
    if (size > maxAccessBytes)
      reject("the vector is too wide");
  }

  WarpAccess begin(Warp &warp) const {
    return {warp, address.space, size, isAtomic};
  }

  Address address;
  Type type;
  bool isAtomic;
  size_t size;
};

/// A vector's bytes. Each element is moved as eight, hence the spare room.
using Buffer = std::array<uint8_t, maxAccessBytes + sizeof(uint64_t)>;
} // namespace

static Action decodeLoad(Decoder &decoder) {
  decoder.getInstruction().isReadOnly = decoder.take("nc");
  Transfer transfer(decoder, /*addressIndex=*/1, /*valueIndex=*/0);
  std::vector<Register> results = decoder.getResults(decoder.getElements(0));
  return [=](Warp &warp, LaneMask lanes) {
    WarpAccess access = transfer.begin(warp);
    Buffer buffer = {};
    for (unsigned lane : Lanes(lanes)) {
      access.load(lane, transfer.address.get(warp, lane), buffer.data());
      for (size_t i = 0; i < results.size(); ++i) {
        uint64_t value;
        std::memcpy(&value, &buffer[i * transfer.type.getBytes()],
                    sizeof(value));
        warp[results[i]][lane] = transfer.type.extend(value);
      }
    }
  };
}

static Action decodeStore(Decoder &decoder) {
  Transfer transfer(decoder, /*addressIndex=*/0, /*valueIndex=*/1);
  std::vector<Register> values =
      decoder.getSources(decoder.getElements(1), transfer.type);
  return [=](Warp &warp, LaneMask lanes) {
    WarpAccess access = transfer.begin(warp);
    Buffer buffer;
    for (unsigned lane : Lanes(lanes)) {
      for (size_t i = 0; i < values.size(); ++i)
        std::memcpy(&buffer[i * transfer.type.getBytes()],
                    &warp[values[i]][lane], sizeof(uint64_t));
      access.store(lane, transfer.address.get(warp, lane), buffer.data());
    }
  };
}

/// Returns the new value, given the old one and the operand.
static std::function<uint64_t(uint64_t, uint64_t)>
getAtomicUpdate(std::string_view operation, Type type, bool flushes) {
  if (operation == "exch" || operation == "cas")
    return [](uint64_t, uint64_t value) { return value; };
  if (operation == "inc")
    return [](uint32_t old, uint32_t top) { return old >= top ? 0 : old + 1; };
  if (operation == "dec")
    return [](uint32_t old, uint32_t top) {
      return old == 0 || old > top ? top : old - 1;
    };
  if (!type.isFloat())
    return getIntegerReduction(operation, type);
  if (operation != "add")
    reject("floats can only be added");
  auto flush = [=](uint64_t a) { return flushes ? type.flush(a) : a; };
  auto add = [=](uint64_t a, uint64_t b) {
    return flush(
        type.fromDouble(type.toDouble(flush(a)) + type.toDouble(flush(b))));
  };
  return [=](uint64_t a, uint64_t b) { return type.mapElements(add, a, b); };
}

/// `red` is `atom` without a result.
static Action decodeAtomic(Decoder &decoder) {
  unsigned index = decoder.getName() == "atom";
  Register result = index ? decoder.getResult() : sinkRegister;
  Address address(decoder, index++);
  Type type = decoder.takeType(
      "b16 b32 b64 u32 u64 s32 s64 f16 f16x2 bf16 bf16x2 f32 f64");
  std::string_view operation =
      decoder.require("add min max and or xor inc dec exch cas");
  bool compares = operation == "cas";
  Register expected =
      compares ? decoder.getSource(index++, type) : sinkRegister;
  Register operand = decoder.getSource(index++, type);
  decoder.take("relaxed acquire release acq_rel");
  decoder.take(scopes);
  takeCacheHints(decoder, index);
  bool flushes = !decoder.take("noftz") && type.bits == 32 &&
                 address.space != Space::Shared;
  auto update = getAtomicUpdate(operation, type, flushes);

  return [=](Warp &warp, LaneMask lanes) {
    // Kernels on other host threads may be updating the same memory.
    static std::mutex mutex;
    std::lock_guard lock(mutex);
    WarpAccess access(warp, address.space, type.getBytes(), /*isAtomic=*/true);
    for (unsigned lane : Lanes(lanes)) {
      uint64_t at = address.get(warp, lane), old = 0;
      access.load(lane, at, &old);
      bool keeps = compares && type.extend(old ^ warp[expected][lane]) != 0;
      uint64_t updated = keeps ? old : update(old, warp[operand][lane]);
      access.store(lane, at, &updated);
      warp[result][lane] = old;
    }
  };
}

static Action decodeConvertAddress(Decoder &decoder) {
  bool toSpace = decoder.take("to");
  uint64_t base = getGenericBase(takeSpace(decoder));
  uint64_t shift = toSpace ? -base : base;
  return decoder.compute([=](uint64_t address) { return address + shift; },
                         decoder.takeType("u64"));
}

static Action decodeIsInSpace(Decoder &decoder) {
  Space space = takeSpace(decoder);
  if (space == Space::Generic || space == Space::Const)
    reject("expected .global, .shared, .local or .param");
  return decoder.compute(
      [=](uint64_t address) { return classifyAddress(address) == space; },
      u64Type);
}

static Action decodeFence(Decoder &decoder) {
  decoder.take("sc acq_rel acquire release");
  decoder.require("cta cluster gpu gl sys");
  return [](Warp &, LaneMask) {};
}

static Action decodePrefetch(Decoder &decoder) {
  takeSpace(decoder);
  decoder.getOperand(0, Operand::Address);
  decoder.require("L1 L2 L2::evict_normal L2::evict_last");
  return [](Warp &, LaneMask) {};
}

InstructionTable tokir::sim::getLoadStoreInstructions() {
  return {{"atom", decodeAtomic},  {"cvta", decodeConvertAddress},
          {"fence", decodeFence},  {"isspacep", decodeIsInSpace},
          {"ld", decodeLoad},      {"ldu", decodeLoad},
          {"membar", decodeFence}, {"prefetch", decodePrefetch},
          {"red", decodeAtomic},   {"st", decodeStore}};
}
