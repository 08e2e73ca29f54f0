add_executable(tokir-runtime-test Inputs/InterfaceTest.c Inputs/Program.c)
target_link_libraries(tokir-runtime-test PRIVATE TokirRuntime Threads::Threads)

# In a folder of its own, where only the tests look for it.
if(TOKIR_HAS_NCCL)
  add_library(TokirStandInNccl SHARED
    Inputs/StandInNccl.cpp ${PROJECT_SOURCE_DIR}/lib/Runtime/Reduction.cpp)
  target_include_directories(TokirStandInNccl PRIVATE
    ${PROJECT_SOURCE_DIR}/lib/Runtime)
  target_include_directories(TokirStandInNccl SYSTEM PRIVATE
    ${TOKIR_CUDA_ROOT}/include ${TOKIR_NCCL_INCLUDE_DIR})
  target_link_libraries(TokirStandInNccl PRIVATE TokirHeaders TokirSimulator)
  set_target_properties(TokirStandInNccl PROPERTIES
    OUTPUT_NAME nccl SOVERSION 2
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/nccl)
endif()
