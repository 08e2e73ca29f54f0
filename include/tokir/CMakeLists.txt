add_subdirectory(Dialect/Tok/IR)
