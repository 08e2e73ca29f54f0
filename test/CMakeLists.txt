# Nothing here is required, so that the project builds without the test tools.

find_program(TOKIR_LIT NAMES lit llvm-lit HINTS ${LLVM_TOOLS_BINARY_DIR}
  DOC "LLVM's test runner")
configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

add_custom_target(tokir-test-deps)

# Folders with test programs in C or C++.
add_subdirectory(CAPI)
add_subdirectory(Dialect)
add_subdirectory(LibFuzzer)
add_subdirectory(Runtime)

# Makes tokir-test-deps depend on every target in and below `directory`.
function(add_tokir_test_dependencies directory)
  get_directory_property(targets DIRECTORY ${directory} BUILDSYSTEM_TARGETS)
  list(REMOVE_ITEM targets tokir-test-deps)
  if(targets)
    add_dependencies(tokir-test-deps ${targets})
  endif()
  get_directory_property(children DIRECTORY ${directory} SUBDIRECTORIES)
  foreach(child IN LISTS children)
    add_tokir_test_dependencies(${child})
  endforeach()
endfunction()
add_tokir_test_dependencies(${PROJECT_SOURCE_DIR})

# The tests build the examples against an installation. Here they only get the
# compile commands and the headers that clang-tidy and editors read.
foreach(example c host-compiler)
  add_subdirectory(../examples/${example} ../examples/${example} EXCLUDE_FROM_ALL)
endforeach()

if(TOKIR_LIT AND Python3_Interpreter_FOUND)
  add_custom_target(check-tokir
    COMMAND ${TOKIR_LIT} -sv ${CMAKE_CURRENT_BINARY_DIR}
    USES_TERMINAL)
  add_dependencies(check-tokir tokir-test-deps)
else()
  message(STATUS "No lit or no Python: there is no check-tokir target")
endif()
