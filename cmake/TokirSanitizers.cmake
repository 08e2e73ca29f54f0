# AddressSanitizer and UndefinedBehaviorSanitizer, for the project's own code.

option(TOKIR_SANITIZE "Build with the sanitizers, and build the fuzzers" OFF)
if(NOT TOKIR_SANITIZE)
  return()
endif()

# The shared runtime, because Python and mlir-opt load our libraries.
set(runtime libclang_rt.asan-${CMAKE_SYSTEM_PROCESSOR}.so)
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${runtime}
  OUTPUT_VARIABLE TOKIR_SANITIZER_RUNTIME OUTPUT_STRIP_TRAILING_WHITESPACE)
if(NOT IS_ABSOLUTE "${TOKIR_SANITIZER_RUNTIME}")
  message(FATAL_ERROR "TOKIR_SANITIZE needs clang and its ${runtime}. On "
    "Debian, install clang-22 and libclang-rt-22-dev.")
endif()
cmake_path(GET TOKIR_SANITIZER_RUNTIME PARENT_PATH runtime_dir)

# The check of indirect calls reads before the callee, which in generated code
# may be before the page.
set(sanitizers -fsanitize=address,undefined -fno-sanitize=function)
add_compile_options(${sanitizers} -fno-sanitize-recover=all)
add_link_options(${sanitizers} -shared-libsan LINKER:-rpath,${runtime_dir})
