//===- Bytecode.cpp - Reading every version of the dialect ----------------===//

#include "Bytecode.h"
#include "tokir/Dialect/Tok/IR/Tok.h"

using namespace mlir;
using namespace mlir::tok;

/// Each version is named for what it added.
static constexpr uint64_t kCodebookSizesVersion = 2;
static constexpr uint64_t kCurrentVersion = kCodebookSizesVersion;

namespace {
struct Version : DialectVersion {
  uint64_t number = 0;
};
} // namespace

void TokBytecodeInterface::writeVersion(DialectBytecodeWriter &writer) const {
  writer.writeVarInt(kCurrentVersion);
}

std::unique_ptr<DialectVersion>
TokBytecodeInterface::readVersion(DialectBytecodeReader &reader) const {
  auto version = std::make_unique<Version>();
  if (failed(reader.readVarInt(version->number)))
    return nullptr;
  if (version->number <= kCurrentVersion)
    return version;
  reader.emitError() << "the bytecode has version " << version->number
                     << " of the tok dialect, but this tokir reads up to "
                     << kCurrentVersion << ": use a later release";
  return nullptr;
}

//===----------------------------------------------------------------------===//
// Ops that have gained attributes
//===----------------------------------------------------------------------===//

static bool isAtLeast(DialectBytecodeReader &reader, uint64_t number) {
  FailureOr<const DialectVersion *> version =
      reader.getDialectVersion<TokDialect>();
  const DialectVersion *found = version.value_or(nullptr);
  return found && static_cast<const Version *>(found)->number >= number;
}

template <typename... Attrs>
static bool read(DialectBytecodeReader &reader, Attrs &...attrs) {
  return (succeeded(reader.readOptionalAttribute(attrs)) && ...);
}

template <typename... Attrs>
static void write(DialectBytecodeWriter &writer, Attrs... attrs) {
  (writer.writeOptionalAttribute(attrs), ...);
}

LogicalResult CodebookSumOp::readProperties(DialectBytecodeReader &reader,
                                            OperationState &state) {
  auto &p = state.getOrAddProperties<Properties>();
  return success(read(reader, p.codebook_offsets, p.pad_id, p.vocab_size) &&
                 (!isAtLeast(reader, kCodebookSizesVersion) ||
                  read(reader, p.codebook_sizes)));
}

void CodebookSumOp::writeProperties(DialectBytecodeWriter &writer) {
  const Properties &p = getProperties();
  write(writer, p.codebook_offsets, p.pad_id, p.vocab_size, p.codebook_sizes);
}

LogicalResult CodebookSumGradOp::readProperties(DialectBytecodeReader &reader,
                                                OperationState &state) {
  auto &p = state.getOrAddProperties<Properties>();
  return success(read(reader, p.codebook_offsets, p.pad_id, p.padding_idx,
                      p.scale_grad_by_freq, p.vocab_size) &&
                 (!isAtLeast(reader, kCodebookSizesVersion) ||
                  read(reader, p.codebook_sizes)));
}

void CodebookSumGradOp::writeProperties(DialectBytecodeWriter &writer) {
  const Properties &p = getProperties();
  write(writer, p.codebook_offsets, p.pad_id, p.padding_idx,
        p.scale_grad_by_freq, p.vocab_size, p.codebook_sizes);
}
