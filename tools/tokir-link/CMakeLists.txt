add_executable(tokir-link tokir-link.cpp)
target_link_libraries(tokir-link PRIVATE Tokir TokirConditionWait
  ${LLVM_LIBRARY_DIR}/liblldELF.a ${LLVM_LIBRARY_DIR}/liblldCommon.a)
# Debian's link-time optimiser names Polly, which has no archive. It never runs here.
target_link_options(tokir-link PRIVATE LINKER:--defsym=_Z18getPollyPluginInfov=0)
# The compiler finds it beside the runtime. It is no tool for users.
set_target_properties(tokir-link PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
install(TARGETS tokir-link DESTINATION lib)
