add_executable(tokir-run
  Array.cpp
  Files.cpp
  InputFiles.cpp
  Npy.cpp
  Report.cpp
  Safetensors.cpp
  tokir-run.cpp)
target_link_libraries(tokir-run PRIVATE TokirTool)
if(TOKIR_HAS_CUDA AND TARGET TokirSimulator)
  add_dependencies(tokir-run TokirSimulator)
endif()
