add_library(TokirTool STATIC CompileFlags.cpp Tool.cpp)
target_include_directories(TokirTool PUBLIC . ${PROJECT_SOURCE_DIR}/lib)
target_link_libraries(TokirTool PUBLIC Tokir)
target_compile_definitions(TokirTool PRIVATE TOKIR_VERSION="${PROJECT_VERSION}")
