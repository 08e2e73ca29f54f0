add_subdirectory(Dialect/Tok/IR)
add_subdirectory(Pipelines)
add_subdirectory(Runtime)
add_subdirectory(Support)
