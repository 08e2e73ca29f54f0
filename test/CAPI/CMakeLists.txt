# MLIR's C API is not in libMLIR.so. Its archive is named as a file, because the
# target would bring a second, static copy of MLIR along.
add_executable(tokir-capi-test Inputs/CompilerTest.c)
target_link_libraries(tokir-capi-test PRIVATE
  $<TARGET_FILE:MLIRCAPIIR> Tokir Threads::Threads)
set_target_properties(tokir-capi-test PROPERTIES LINKER_LANGUAGE CXX)
