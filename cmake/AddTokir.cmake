# What every target of ours uses: include paths and warnings, but no LLVM.
add_library(TokirHeaders INTERFACE)
target_include_directories(TokirHeaders INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_include_directories(TokirHeaders SYSTEM INTERFACE
  $<BUILD_INTERFACE:${TOKIR_DLPACK_INCLUDE_DIR}>)
add_compile_options(-Wall -Wextra -Wno-unused-parameter)

# The libraries compile their sources in batches, so that MLIR's templates are
# instantiated, and linted, once for many files. So within a library, the names
# that are local to a file must differ too.
option(TOKIR_UNITY_BUILD "Compile the libraries' sources in batches" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 36)

# Most of a compilation is spent in MLIR and LLVM themselves, so optimising our
# passes less costs little. The runtime and the simulator are not affected.
option(TOKIR_QUICK_BUILD "Build the compiler's own code with -O1" OFF)

# Generated code counts as a system header, so that it is not linted.
add_library(TokirMLIR INTERFACE)
target_include_directories(TokirMLIR SYSTEM INTERFACE
  $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>
  "$<BUILD_INTERFACE:${MLIR_INCLUDE_DIRS};${LLVM_INCLUDE_DIRS}>")
target_compile_features(TokirMLIR INTERFACE cxx_std_17)
target_link_libraries(TokirMLIR INTERFACE TokirHeaders)
if(TOKIR_QUICK_BUILD)
  target_compile_options(TokirMLIR INTERFACE $<BUILD_INTERFACE:-O1>)
endif()
if(NOT LLVM_ENABLE_RTTI)
  target_compile_options(TokirMLIR INTERFACE
    $<$<COMPILE_LANGUAGE:CXX>:-fno-rtti>)
endif()

# Parsing MLIR's headers is most of the build, so it is done once. Executables
# are compiled with -fPIE and cannot share the result: keep them thin.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/Precompiled.cpp CONTENT "")
add_library(TokirPrecompiled OBJECT ${PROJECT_BINARY_DIR}/Precompiled.cpp)
target_link_libraries(TokirPrecompiled PRIVATE TokirMLIR)
target_precompile_headers(TokirPrecompiled PRIVATE
  <mlir/Dialect/Affine/IR/AffineOps.h>
  <mlir/Dialect/Arith/IR/Arith.h>
  <mlir/Dialect/Bufferization/IR/Bufferization.h>
  <mlir/Dialect/Func/IR/FuncOps.h>
  <mlir/Dialect/GPU/IR/GPUDialect.h>
  <mlir/Dialect/LLVMIR/LLVMDialect.h>
  <mlir/Dialect/Linalg/IR/Linalg.h>
  <mlir/Dialect/Math/IR/Math.h>
  <mlir/Dialect/MemRef/IR/MemRef.h>
  <mlir/Dialect/SCF/IR/SCF.h>
  <mlir/Dialect/Shard/IR/ShardOps.h>
  <mlir/Dialect/Tensor/IR/Tensor.h>
  <mlir/Dialect/Vector/IR/VectorOps.h>
  <mlir/Pass/Pass.h>
  <mlir/Pass/PassManager.h>
  <mlir/Transforms/DialectConversion.h>
  <mlir/Transforms/GreedyPatternRewriteDriver.h>)

# Everything that TableGen generates.
add_custom_target(TokirGenerated)

# add_tokir_tablegen(<file.td> <output> <generator flags> [<output> <flags>...])
function(add_tokir_tablegen source)
  set(LLVM_TARGET_DEFINITIONS ${source})
  while(ARGN)
    list(POP_FRONT ARGN output flags)
    separate_arguments(flags)
    tablegen(MLIR ${output} ${flags}
      EXTRA_INCLUDES ${PROJECT_SOURCE_DIR}/include ${MLIR_INCLUDE_DIRS})
  endwhile()
  file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/${source})
  string(MAKE_C_IDENTIFIER ${name} name)
  add_custom_target(${name} DEPENDS ${TABLEGEN_OUTPUT})
  add_dependencies(TokirGenerated ${name})
endfunction()

# The whole compiler is one shared library. So the tools, the plugin and a host
# compiler agree on the identity of each op and interface, and link quickly.
add_library(Tokir SHARED)
target_link_libraries(Tokir PUBLIC TokirMLIR TokirRuntime)
target_link_options(Tokir PRIVATE LINKER:-z,defs,-Bsymbolic-functions)

option(TOKIR_SELF_CONTAINED "Link MLIR and a linker statically, for a wheel" OFF)
if(TOKIR_SELF_CONTAINED)
  include(TokirSelfContained)
else()
  target_link_libraries(TokirMLIR INTERFACE MLIR LLVM)
endif()

# add_tokir_library(<name> <sources>... [LINK <our libraries>...])
# A part of libTokir.so. Its headers under lib/ are not installed, so they may change.
function(add_tokir_library name)
  cmake_parse_arguments(ARG "" "" "LINK" ${ARGN})
  add_library(${name} OBJECT ${ARG_UNPARSED_ARGUMENTS})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/lib)
  target_link_libraries(${name} PUBLIC ${ARG_LINK} TokirMLIR)
  target_precompile_headers(${name} REUSE_FROM TokirPrecompiled)
  set_target_properties(${name} PROPERTIES UNITY_BUILD ${TOKIR_UNITY_BUILD})
  add_dependencies(${name} TokirGenerated)
  target_link_libraries(Tokir PRIVATE ${name})
endfunction()
