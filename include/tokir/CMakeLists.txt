add_subdirectory(Conversion)
add_subdirectory(Dialect/Tok/IR)
add_subdirectory(Dialect/Tok/Transforms)
add_subdirectory(Sharding)
