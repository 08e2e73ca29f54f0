# A compiler with an op of its own, which tokir shards and compiles with ours.
#
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=<where tokir is installed>

cmake_minimum_required(VERSION 3.25)
project(HostCompiler LANGUAGES C CXX)

# A parent project may already have tokir, through add_subdirectory.
if(NOT TARGET Tokir::Compiler)
  find_package(Tokir 0.1 REQUIRED)
endif()
find_package(MLIR REQUIRED CONFIG)
list(APPEND CMAKE_MODULE_PATH ${LLVM_CMAKE_DIR})
include(TableGen)

set(LLVM_TARGET_DEFINITIONS HostOps.td)
set(includes EXTRA_INCLUDES ${TOKIR_INCLUDE_DIR} ${MLIR_INCLUDE_DIRS})
tablegen(MLIR HostDialect.h.inc -gen-dialect-decls -dialect=host ${includes})
tablegen(MLIR HostDialect.cpp.inc -gen-dialect-defs -dialect=host ${includes})
tablegen(MLIR HostOps.h.inc -gen-op-decls ${includes})
tablegen(MLIR HostOps.cpp.inc -gen-op-defs ${includes})
add_custom_target(HostGenerated DEPENDS ${TABLEGEN_OUTPUT})

add_executable(host-compiler host-compiler.cpp)
add_dependencies(host-compiler HostGenerated)
target_include_directories(host-compiler SYSTEM PRIVATE
  ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(host-compiler PRIVATE Tokir::Compiler)
