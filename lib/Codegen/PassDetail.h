//===- PassDetail.h - The dialects that every step depends on ---*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_PASSDETAIL_H
#define TOKIR_LIB_CODEGEN_PASSDETAIL_H

#include "Support/Collect.h"
#include "tokir/Codegen/Passes.h"
#include "tokir/Dialect/Tok/IR/Tok.h"
#include "tokir/Support/Emitter.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#endif // TOKIR_LIB_CODEGEN_PASSDETAIL_H
