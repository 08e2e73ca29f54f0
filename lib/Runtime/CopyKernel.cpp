//===- CopyKernel.cpp - Strided copies on a GPU ---------------------------===//
//
// Each thread moves one *unit*: the most bytes, up to 16, that are aligned on
// both sides. The kernel is PTX, so the runtime needs no compiler to build.
//
//===----------------------------------------------------------------------===//

#include "CopyKernel.h"

#include <array>

using namespace tokir::runtime;

/// With the row itself. More than these take a launch for each outer index.
static constexpr size_t maxDims = 8;
static constexpr int64_t blockThreads = 256;
static constexpr const char *kernelName = "tokir_copy";

static std::string writePtx() {
  std::string parameters, steps, moves;
  for (size_t dim = 0; dim < maxDims; ++dim) {
    parameters += concat(", .param .u64 size", dim, ", .param .u64 toPitch",
                         dim, ", .param .u64 fromPitch", dim);
    steps += concat("ld.param.u64 %size, [size", dim, "];\n",
                    "ld.param.u64 %toPitch, [toPitch", dim, "];\n",
                    "ld.param.u64 %fromPitch, [fromPitch", dim, "];", R"(
      rem.u64 %position, %index, %size;
      div.u64 %index, %index, %size;
      mad.lo.s64 %to, %position, %toPitch, %to;
      mad.lo.s64 %from, %position, %fromPitch, %from;
      setp.eq.u64 %test, %index, 0;
      @%test bra found;
    )");
  }
  auto move = [&](int unit, const char *type, const char *registers) {
    moves += concat("setp.eq.u64 %test, %unit, ", unit, ";\n",
                    "@%test ld.global.", type, " ", registers, ", [%from];\n",
                    "@%test st.global.", type, " [%to], ", registers, ";\n");
  };
  move(1, "u8", "%word");
  move(2, "u16", "%word");
  move(4, "u32", "%word");
  move(8, "u64", "%low");
  move(16, "v2.u64", "{%low, %high}");
  return concat(".version 7.0\n.target sm_80\n.address_size 64\n",
                ".visible .entry ", kernelName,
                "(.param .u64 to, .param .u64 from, .param .u64 count, "
                ".param .u64 unit",
                parameters, R"() {
      .reg .pred %test;
      .reg .b32 %block, %thread, %word;
      .reg .b64 %to, %from, %count, %unit, %index, %position, %low, %high;
      .reg .b64 %size, %toPitch, %fromPitch;
      ld.param.u64 %to, [to];
      ld.param.u64 %from, [from];
      ld.param.u64 %count, [count];
      ld.param.u64 %unit, [unit];
      mov.u32 %block, %ctaid.x;
      mov.u32 %thread, %tid.x;
      cvt.u64.u32 %index, %thread;
      mad.wide.u32 %index, %block, )",
                blockThreads, R"(, %index;
      setp.ge.u64 %test, %index, %count;
      @%test bra done;
    )",
                steps, "found:\n", moves, "done:\nret;\n}\n");
}

const TokirProgramInfo &tokir::runtime::getCopyProgram() {
  // Never destroyed: a thread may still be inside a call at exit.
  static const auto *ptx = new std::string(writePtx());
  static const TokirProgramInfo program = [] {
    TokirProgramInfo info = {};
    info.chip = "sm_80";
    info.numKernels = 1;
    info.kernels = &kernelName;
    info.ptx = ptx->c_str();
    return info;
  }();
  return program;
}

static int64_t chooseUnit(const RowCopy &rows) {
  constexpr uint64_t largest = 16;
  uint64_t bits = largest | rows.width | reinterpret_cast<uintptr_t>(rows.to) |
                  reinterpret_cast<uintptr_t>(rows.from);
  for (const RowCopy::Dim &dim : rows.dims)
    bits |= dim.toPitch | dim.fromPitch;
  return static_cast<int64_t>(bits & -bits);
}

void tokir::runtime::launchCopy(Kernels &kernels, const RowCopy &rows,
                                Stream stream) {
  if (rows.dims.size() >= maxDims) {
    for (int64_t i = 0; i < rows.dims.back().size; ++i)
      launchCopy(kernels, rows.getPart(i), stream);
    return;
  }
  int64_t unit = chooseUnit(rows), count = rows.width / unit;
  std::array<RowCopy::Dim, maxDims> dims = {{{count, unit, unit}}};
  for (size_t i = 0; i < rows.dims.size(); ++i) {
    dims[i + 1] = rows.dims[i];
    count *= rows.dims[i].size;
  }

  auto to = reinterpret_cast<uintptr_t>(rows.to);
  auto from = reinterpret_cast<uintptr_t>(rows.from);
  std::vector<void *> parameters = {&to, &from, &count, &unit};
  for (RowCopy::Dim &dim : dims)
    parameters.insert(parameters.end(),
                      {&dim.size, &dim.toPitch, &dim.fromPitch});
  int64_t launch[] = {
      divideCeil(count, blockThreads), 1, 1, blockThreads, 1, 1};
  kernels.launch(0, launch, parameters.data(), stream, /*startsEarly=*/false);
}
