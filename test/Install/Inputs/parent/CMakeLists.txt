cmake_minimum_required(VERSION 3.25)
project(Parent LANGUAGES C CXX)

add_subdirectory(${TOKIR_CHECKOUT} tokir EXCLUDE_FROM_ALL)
add_subdirectory(${TOKIR_CHECKOUT}/examples/c c)
add_subdirectory(${TOKIR_CHECKOUT}/examples/host-compiler host-compiler)

if(TARGET check-tokir OR CMAKE_BUILD_TYPE)
  message(FATAL_ERROR "tokir made choices that are its parent's to make")
endif()
