//===- Executable.cpp - A program on a device -----------------------------===//
//
// A GPU's record of bad data is cleared only by a check that found some, so
// calls pay nothing for it.
//
//===----------------------------------------------------------------------===//

#include "Executable.h"

using namespace tokir::runtime;

Executable::Executable(Program loaded, std::shared_ptr<Device> opened)
    : program(std::move(loaded)), device(std::move(opened)) {
  bool isForCpu = program.getInfo().target == TokirTargetCPU;
  if (isForCpu != device->isHost())
    throw Error(TokirErrorInvalidProgram, "the program was compiled for ",
                isForCpu ? "the CPU" : "CUDA", ", so it needs the device ",
                isForCpu ? "'cpu'" : "'cuda' or 'sim'");
  kernels = device->loadKernels(program.getInfo());
  createRecord();
}

Executable Executable::withOwnRecord() const {
  Executable copy = *this;
  copy.createRecord();
  return copy;
}

void Executable::createRecord() {
  if (device->isHost())
    return;
  record = device->allocateUnpooled(sizeof(TokirBadDataRecord));
  clearRecord();
}

void Executable::clearRecord() const {
  TokirBadDataRecord clean = {};
  device->uploadNow(record.get(), &clean, sizeof(clean));
}

void Executable::check(Stream stream) const {
  if (!record)
    return;
  TokirBadDataRecord found = {};
  device->download(&found, record.get(), sizeof(found), stream);
  if (found.count != 0)
    clearRecord();
  throwIfError(program.describe(found));
}

Kernels &Executable::getKernels() const {
  if (!kernels)
    throw Error(TokirErrorInternal, "the program has no kernels to launch");
  return *kernels;
}

const void *Executable::getConstant(const void *host, int64_t bytes,
                                    Stats &stats) const {
  if (device->isHost())
    return host;
  std::lock_guard lock(constants->mutex);
  Buffer &copy = constants->copies[{host, bytes}];
  if (!copy) {
    // Calls on other streams will use it, so it must have arrived.
    Buffer fresh = device->allocateUnpooled(bytes);
    device->uploadNow(fresh.get(), host, bytes);
    ++stats.hostSyncs;
    copy = std::move(fresh);
  }
  return copy.get();
}
