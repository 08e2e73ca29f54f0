add_subdirectory(tokir-opt)
