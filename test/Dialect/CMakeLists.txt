add_executable(tokir-builders-test Tok/IR/Inputs/Builders.cpp)
target_link_libraries(tokir-builders-test PRIVATE Tokir)
