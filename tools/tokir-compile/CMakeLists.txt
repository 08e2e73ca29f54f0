add_executable(tokir-compile tokir-compile.cpp)
target_link_libraries(tokir-compile PRIVATE TokirTool)
