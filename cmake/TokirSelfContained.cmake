# Links MLIR, LLVM and lld statically, so that the installation needs none of them.
# This is for the wheel. A host compiler could not share such an MLIR, so there is
# no plugin, and the CMake package has only the component Runtime.

# The linker takes from the archives only what is used. A tool takes what
# libTokir.so lacks, and shares the rest.
file(GLOB archives ${LLVM_LIBRARY_DIR}/libMLIR*.a ${LLVM_LIBRARY_DIR}/libLLVM*.a)
find_package(ZLIB REQUIRED)
find_library(TOKIR_ZSTD zstd REQUIRED)
target_link_libraries(TokirMLIR INTERFACE ${archives} ZLIB::ZLIB ${TOKIR_ZSTD})
target_link_options(TokirMLIR INTERFACE LINKER:--as-needed,--gc-sections)

foreach(target AArch64 NVPTX X86)
  foreach(part CodeGen Desc Info)
    target_link_options(Tokir PRIVATE
      LINKER:--whole-archive,${LLVM_LIBRARY_DIR}/libLLVM${target}${part}.a,--no-whole-archive)
  endforeach()
endforeach()
target_sources(Tokir PRIVATE ${PROJECT_SOURCE_DIR}/cmake/StaticLLVM.cpp)

add_library(TokirConditionWait OBJECT ${PROJECT_SOURCE_DIR}/cmake/ConditionWait.cpp)
target_link_libraries(Tokir PRIVATE TokirConditionWait)

# What is linked in must travel with its licence. These are Debian's copies.
set(TOKIR_LLVM_LICENSES
  /usr/share/doc/llvm-${LLVM_VERSION_MAJOR}-dev/copyright
  /usr/share/common-licenses/Apache-2.0 CACHE STRING "LLVM's licence files")
set(TOKIR_ZSTD_LICENSES /usr/share/doc/libzstd1/copyright
  CACHE STRING "zstd's licence files")
install(FILES ${TOKIR_LLVM_LICENSES} DESTINATION share/licenses/LLVM)
install(FILES ${TOKIR_ZSTD_LICENSES} DESTINATION share/licenses/zstd)
