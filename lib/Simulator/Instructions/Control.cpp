//===- Control.cpp - Branches, calls and exits ----------------------------===//

#include "Instructions/Decoder.h"

using namespace tokir::sim;

/// Makes the instruction one that leaves for the labels of operand `index`.
static size_t takeTargets(Decoder &decoder, unsigned index) {
  decoder.take("uni");
  Instruction &instruction = decoder.getInstruction();
  instruction.targets = decoder.getOperand(index, Operand::Labels).labels;
  instruction.fallsThrough = false;
  return instruction.targets.size();
}

static Action decodeBranch(Decoder &decoder) {
  if (takeTargets(decoder, 0) != 1)
    reject("expected one label");
  return [](Warp &warp, LaneMask lanes) { warp.branch(lanes, 0); };
}

static Action decodeIndexedBranch(Decoder &decoder) {
  decoder.require("idx");
  size_t numTargets = takeTargets(decoder, 1);
  return
      [=, source = decoder.getSource(0, u32Type)](Warp &warp, LaneMask lanes) {
        for (unsigned lane : Lanes(lanes)) {
          uint32_t index = warp[source][lane];
          warp.blame(lane);
          if (index >= numTargets)
            fail(CUDA_ERROR_INVALID_PC, "branch to target %u of %zu", index,
                 numTargets);
          warp.branch(laneBit(lane), index);
        }
      };
}

/// Takes operand `index` if it is a list of parameters, and moves past it.
static std::vector<Slot> takeSlots(Decoder &decoder, unsigned &index) {
  std::vector<Slot> slots;
  if (index == decoder.getNumOperands() ||
      decoder.getOperand(index).kind != Operand::List)
    return slots;
  for (const Operand &operand : decoder.getElements(index++)) {
    if (operand.space != Space::CallParam)
      reject("arguments and results must be .param variables");
    slots.push_back(operand.slot);
  }
  return slots;
}

static Action decodeCall(Decoder &decoder) {
  decoder.take("uni");
  unsigned index = 0;
  CallSite site;
  site.results = takeSlots(decoder, index);
  site.callee = decoder.getOperand(index++).callee;
  if (!site.callee || site.callee->isKernel)
    reject("only a direct call of a .func is simulated");
  site.arguments = takeSlots(decoder, index);
  decoder.getFunction().callees.insert(site.callee);
  return [site](Warp &warp, LaneMask lanes) { warp.call(lanes, site); };
}

static Action decodeReturn(Decoder &decoder) {
  decoder.take("uni");
  decoder.getInstruction().fallsThrough = false;
  return &Warp::returnFromCall;
}

static Action decodeExit(Decoder &decoder) {
  decoder.getInstruction().fallsThrough = false;
  return &Warp::exit;
}

static Action decodeTrap(Decoder &decoder) {
  decoder.getInstruction().fallsThrough = false;
  return [](Warp &, LaneMask) { fail(CUDA_ERROR_LAUNCH_FAILED, "trap"); };
}

static Action decodeSleep(Decoder &decoder) {
  decoder.getSource(0, decoder.takeType("u32"));
  return [](Warp &, LaneMask) {};
}

static Action decodeGridDependency(Decoder &decoder) {
  if (decoder.require("wait launch_dependents") != "wait")
    return [](Warp &, LaneMask) {};
  decoder.getFunction().waitsForPreviousKernel = true;
  return &Warp::waitForPreviousKernel;
}

InstructionTable tokir::sim::getControlInstructions() {
  return {{"bra", decodeBranch},
          {"brx", decodeIndexedBranch},
          {"call", decodeCall},
          {"exit", decodeExit},
          {"griddepcontrol", decodeGridDependency},
          {"nanosleep", decodeSleep},
          {"ret", decodeReturn},
          {"trap", decodeTrap}};
}
