# add_tokir_fuzzer(<name> <entry> <reader's sources>...)
# Only TOKIR_SANITIZE makes it a program, with its own copy of the reader. Other
# builds compile just the entry, so that it stays in step.
function(add_tokir_fuzzer name entry)
  if(TOKIR_SANITIZE)
    add_executable(${name} ${entry} ${ARGN})
    target_compile_options(${name} PRIVATE -fsanitize=fuzzer -O1)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name} OBJECT ${entry})
  endif()
endfunction()

set(run ${PROJECT_SOURCE_DIR}/tools/tokir-run)
add_tokir_fuzzer(tokir-array-fuzzer Inputs/ArrayFuzzer.cpp
  ${run}/Array.cpp ${run}/Npy.cpp ${run}/Safetensors.cpp)
target_include_directories(tokir-array-fuzzer PRIVATE ${run})
target_link_libraries(tokir-array-fuzzer PRIVATE TokirMLIR TokirRuntime)

if(TOKIR_HAS_CUDA)
  set(simulator ${PROJECT_SOURCE_DIR}/lib/Simulator)
  get_target_property(sources TokirSimulator SOURCES)
  list(FILTER sources EXCLUDE REGEX ^Driver/)
  list(TRANSFORM sources PREPEND ${simulator}/)
  add_tokir_fuzzer(tokir-ptx-fuzzer Inputs/PtxFuzzer.cpp ${sources})
  target_include_directories(tokir-ptx-fuzzer PRIVATE ${simulator})
  target_include_directories(tokir-ptx-fuzzer SYSTEM PRIVATE
    ${TOKIR_CUDA_ROOT}/include)
endif()
