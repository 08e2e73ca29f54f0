//===- Processor.cpp - The CPU that a program is for ----------------------===//

#include "Codegen/CPU/Processor.h"

#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/AArch64TargetParser.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/SubtargetFeature.h"
#include "llvm/TargetParser/X86TargetParser.h"

using namespace llvm;
using mlir::tok::Processor;

static const Target *findTarget(const Triple &triple) {
  static std::once_flag isInitialized;
  std::call_once(isInitialized, [] {
    InitializeAllTargetInfos();
    InitializeAllTargets();
    InitializeAllTargetMCs();
    InitializeAllAsmPrinters();
  });
  std::string ignored;
  return TargetRegistry::lookupTarget(triple, ignored);
}

/// Sets the architecture that has a processor of this name, and lists what that
/// processor has.
static bool describeByName(Processor &processor, SubtargetFeatures &features) {
  if (X86::parseArchX86(processor.name, /*Only64Bit=*/true) != X86::CK_None) {
    processor.triple.setArch(Triple::x86_64);
    SmallVector<StringRef> names;
    X86::getFeaturesForCPU(processor.name, names);
    for (StringRef name : names)
      features.AddFeature(name);
    return true;
  }
  std::optional<AArch64::CpuInfo> arm = AArch64::parseCpu(processor.name);
  if (!arm)
    return false;
  processor.triple.setArch(Triple::aarch64);
  std::vector<StringRef> names;
  AArch64::getExtensionFeatures(arm->getImpliedExtensions(), names);
  for (StringRef name : names)
    features.AddFeature(name);
  return true;
}

Expected<Processor> Processor::lookUp(StringRef name) {
  Processor processor{Triple(sys::getProcessTriple()), name.str(), ""};
  SubtargetFeatures features;
  if (name == "native") {
    processor.name = sys::getHostCPUName();
    for (const auto &feature : sys::getHostCPUFeatures())
      features.AddFeature(feature.getKey(), feature.getValue());
  } else if (name != "generic" && !describeByName(processor, features)) {
    return createStringError(
        "unknown CPU '" + name +
        "': expected 'native', 'generic' or a name such as 'x86-64-v3', "
        "'znver4' or 'neoverse-v2'");
  }
  const Target *target = findTarget(processor.triple);
  if (!target)
    return createStringError("this LLVM cannot generate code for " +
                             processor.triple.str());

  processor.features = features.getString();
  // Without AVX-512BW there are no 512-bit vectors of 16-bit elements.
  if (is_contained(features.getFeatures(), "+avx512bw"))
    processor.vectorBytes = 64;
  else if (is_contained(features.getFeatures(), "+avx2"))
    processor.vectorBytes = 32;
  return processor;
}

std::unique_ptr<TargetMachine> Processor::createTargetMachine() const {
  return std::unique_ptr<TargetMachine>(findTarget(triple)->createTargetMachine(
      triple, name, features, TargetOptions(), Reloc::PIC_));
}
