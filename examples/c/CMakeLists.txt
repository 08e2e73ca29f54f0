# An application in C that links a compiled program and the runtime, but no LLVM.
#
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=<where tokir is installed>

cmake_minimum_required(VERSION 3.25)
project(Lookup LANGUAGES C)

# A parent project may already have tokir, through add_subdirectory.
if(NOT TARGET Tokir::Runtime)
  find_package(Tokir 0.1 REQUIRED COMPONENTS Runtime)
endif()

set(library ${CMAKE_CURRENT_BINARY_DIR}/embed.so)
add_custom_command(OUTPUT ${library} embed.h
  COMMAND Tokir::tokir-compile ${CMAKE_CURRENT_SOURCE_DIR}/embed.mlir -o ${library}
  DEPENDS embed.mlir)
add_custom_target(EmbedProgram DEPENDS ${library})
add_library(Embed SHARED IMPORTED)
set_target_properties(Embed PROPERTIES IMPORTED_LOCATION ${library})
add_dependencies(Embed EmbedProgram)

add_executable(lookup lookup.c)
target_include_directories(lookup PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(lookup PRIVATE Embed Tokir::Runtime)
