add_executable(tokir-runtime-test Inputs/InterfaceTest.c Inputs/Program.c)
target_link_libraries(tokir-runtime-test PRIVATE TokirRuntime Threads::Threads)
