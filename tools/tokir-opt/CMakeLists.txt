add_executable(tokir-opt tokir-opt.cpp)
target_link_libraries(tokir-opt PRIVATE TokirTool)
