//===- Registration.h - Making tokir known to MLIR --------------*- C++ -*-===//

#ifndef TOKIR_PIPELINES_REGISTRATION_H
#define TOKIR_PIPELINES_REGISTRATION_H

namespace mlir {
class DialectRegistry;

namespace tok {

/// Adds our dialects and the models that we attach to upstream's. The pipelines
/// also need upstream's own dialects and extensions.
void registerDialects(DialectRegistry &registry);

/// Makes our passes and pipelines available by name.
void registerPassesAndPipelines();

} // namespace tok
} // namespace mlir

#endif // TOKIR_PIPELINES_REGISTRATION_H
