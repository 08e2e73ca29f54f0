//===- SpecialRegisters.cpp - %tid and its kin ----------------------------===//

#include "Machine/Warp.h"
#include "PTX/Types.h"

using namespace tokir::sim;

using Getter = uint64_t (*)(const Warp &, unsigned lane);
using VectorGetter = Dim3 (*)(const Warp &, unsigned lane);

LaneInput tokir::sim::lookupSpecialRegister(std::string_view name) {
  static const std::map<std::string_view, VectorGetter> vectors = {
      {"%tid", [](const Warp &warp,
                  unsigned lane) { return warp.getThreadIndex(lane); }},
      {"%ntid",
       [](const Warp &warp, unsigned) { return warp.getLaunch().shape.block; }},
      {"%ctaid",
       [](const Warp &warp, unsigned) { return warp.getLaunch().blockIndex; }},
      {"%nctaid",
       [](const Warp &warp, unsigned) { return warp.getLaunch().shape.grid; }}};

  static const std::map<std::string_view, Getter> scalars = {
      {"WARP_SZ", [](const Warp &, unsigned) { return uint64_t{warpSize}; }},
      {"%laneid", [](const Warp &, unsigned lane) { return uint64_t{lane}; }},
      {"%warpid",
       [](const Warp &warp, unsigned) { return uint64_t{warp.getIndex()}; }},
      {"%lanemask_eq",
       [](const Warp &, unsigned lane) { return uint64_t{laneBit(lane)}; }},
      {"%lanemask_lt",
       [](const Warp &, unsigned lane) { return lowBits(lane); }},
      {"%lanemask_le",
       [](const Warp &, unsigned lane) { return lowBits(lane + 1); }},
      {"%lanemask_gt",
       [](const Warp &, unsigned lane) { return ~lowBits(lane + 1); }},
      {"%lanemask_ge",
       [](const Warp &, unsigned lane) { return ~lowBits(lane); }},
      {"%dynamic_smem_size", [](const Warp &warp, unsigned) -> uint64_t {
         return warp.getLaunch().shape.dynamicSharedBytes;
       }}};

  if (auto scalar = scalars.find(name); scalar != scalars.end())
    return scalar->second;

  auto vector = vectors.find(name.substr(0, name.find('.')));
  if (vector == vectors.end() || name.size() != vector->first.size() + 2)
    return nullptr;
  size_t axis = std::string_view("xyz").find(name.back());
  if (axis == std::string_view::npos)
    return nullptr;
  return [get = vector->second, axis](const Warp &warp, unsigned lane) {
    return get(warp, lane)[axis];
  };
}
