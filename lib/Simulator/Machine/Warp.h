//===- Warp.h - Thirty-two threads in step ----------------------*- C++ -*-===//
//
// A warp's lanes are grouped into paths, one for each instruction at which some
// of them stand. The path that is furthest behind runs next, and paths that
// meet merge; see Convergence.cpp.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_SIMULATOR_MACHINE_WARP_H
#define TOKIR_SIMULATOR_MACHINE_WARP_H

#include "Fault.h"
#include "Machine/Launch.h"

namespace tokir::sim {

/// A call's arguments and results, in the caller's frame.
struct CallSite {
  const Function *callee;
  std::vector<Slot> arguments, results;
};

/// One thread's stack of frames.
struct LocalMemory {
  std::vector<uint8_t> bytes;
  std::vector<uint8_t> isWritten;
};

class Warp {
public:
  enum State { Ready, AtBarrier, Finished };

  Warp(Launch &launch, unsigned index);

  // For the launch.

  /// Readies the warp for the next block.
  void reset();
  /// Runs until the warp finishes, reaches a barrier, or has had its turn.
  void run();
  State getState() const { return state; }
  uint64_t getNumInstructions() const { return numInstructions; }
  unsigned getBarrierVotes() const { return barrierVotes; }
  void leaveBarrier(unsigned blockVotes);
  /// Throws `fault`, with the warp's location added.
  [[noreturn]] void raise(Fault fault) const;

  // For instructions.

  Row &operator[](Register reg) { return registers[reg]; }
  LaneMask filter(LaneMask lanes, Predicate predicate);

  Launch &getLaunch() const { return *launch; }
  const Instruction &getInstruction() const { return *instruction; }
  unsigned getIndex() const { return index; }
  /// A lane's linear position in the block, and its `%tid`.
  unsigned getThread(unsigned lane) const { return index * warpSize + lane; }
  Dim3 getThreadIndex(unsigned lane) const;
  LocalMemory &getLocalMemory(unsigned lane) { return localMemory[lane]; }
  uint64_t getFrameAddress() const { return frames.back().address; }

  /// For `griddepcontrol.wait`.
  void waitForPreviousKernel(LaneMask lanes) { waitedLanes |= lanes; }
  bool hasWaited(unsigned lane) const { return waitedLanes & laneBit(lane); }

  /// Names the lane that a fault from here on is due to.
  void blame(unsigned lane) { blamedLane = lane; }

  /// Sends lanes to one of the instruction's targets.
  void branch(LaneMask lanes, unsigned target);
  void call(LaneMask lanes, const CallSite &site);
  void returnFromCall(LaneMask lanes);
  void exit(LaneMask lanes);

  /// Returns whether all of `wanted` are among the `present` lanes. If not, the
  /// instruction must do nothing: it runs again when more lanes reach it.
  /// `what` names it in case they never do.
  bool gather(LaneMask present, LaneMask wanted, const char *what);

  /// Waits, in the same way, for the whole block. Returns the sum of its warps'
  /// `votes` once the instruction may go on.
  std::optional<unsigned> passBarrier(LaneMask present, unsigned votes);

private:
  struct Path {
    unsigned next;
    unsigned priority;
    LaneMask lanes;
    /// The lanes that this path waits for, and in what kind of instruction.
    LaneMask awaited = 0;
    const char *awaitedIn = nullptr;
  };

  struct Frame {
    const Function *function;
    /// Null for the kernel.
    const CallSite *site;
    LaneMask lanes;
    uint64_t address;
    std::vector<Row> registers;
    std::vector<Path> paths;
  };

  void step();
  Path takePath();
  void addPath(Frame &frame, const Path &path);
  void advance(Frame &frame, LaneMask lanes, unsigned next);
  void pushFrame(const Function &function, const CallSite *site,
                 LaneMask lanes);
  void popFrame();
  void copySlots(const std::vector<Slot> &from, const Frame &fromFrame,
                 const std::vector<Slot> &to, const Frame &toFrame);

  Launch *launch;
  unsigned index;
  /// The block's last warp may have fewer than 32 lanes.
  LaneMask existingLanes;
  LaneMask liveLanes = 0;
  LaneMask waitedLanes = 0;
  uint64_t numInstructions = 0;
  State state = Ready;
  std::vector<Frame> frames;
  std::array<LocalMemory, warpSize> localMemory;
  unsigned barrierVotes = 0;
  bool isLeavingBarrier = false;

  // The instruction that is running, or that ran last.
  const Instruction *instruction = nullptr;
  Row *registers = nullptr;
  Path current = {};
  /// The lanes that will go on to the instruction after it.
  LaneMask continuing = 0;
  unsigned blamedLane = 0;
};

/// Returns null if `name` is not one like `%tid.x`.
LaneInput lookupSpecialRegister(std::string_view name);

} // namespace tokir::sim

#endif // TOKIR_SIMULATOR_MACHINE_WARP_H
