//===- Executable.h - A program on a device ---------------------*- C++ -*-===//
//
// What a program keeps on a device between calls: its kernels, its constants
// and its record of bad data.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_LIB_RUNTIME_EXECUTABLE_H
#define TOKIR_LIB_RUNTIME_EXECUTABLE_H

#include "Device.h"
#include "Program.h"

namespace tokir::runtime {

class Executable {
public:
  Executable(Program program, std::shared_ptr<Device> device);

  /// Returns an executable that shares all but the record of bad data.
  Executable withOwnRecord() const;

  const Program &getProgram() const { return program; }
  Device &getDevice() const { return *device; }
  Kernels &getKernels() const;
  const void *getConstant(const void *host, int64_t bytes, Stats &stats) const;

  /// Null on the CPU, where each call has its own.
  TokirBadDataRecord *getRecord() const {
    return reinterpret_cast<TokirBadDataRecord *>(record.get());
  }
  /// As `tokirExecutableCheck`.
  void check(Stream stream) const;

private:
  struct Constants {
    std::mutex mutex;
    std::map<std::pair<const void *, int64_t>, Buffer> copies;
  };

  void createRecord();
  void clearRecord() const;

  Program program;
  std::shared_ptr<Device> device;
  std::shared_ptr<Kernels> kernels;
  std::shared_ptr<Constants> constants = std::make_shared<Constants>();
  Buffer record;
};

} // namespace tokir::runtime

#endif // TOKIR_LIB_RUNTIME_EXECUTABLE_H
