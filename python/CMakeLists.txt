# Assembles the package in build/python/tokir. It consists of links. A copy that
# follows them runs compiled programs anywhere.
set(package ${CMAKE_CURRENT_BINARY_DIR}/tokir)
add_library(TokirPython MODULE
  native/Allocator.cpp native/Errors.cpp native/Module.cpp native/Result.cpp)
target_include_directories(TokirPython SYSTEM PRIVATE ${Python3_INCLUDE_DIRS})
target_compile_definitions(TokirPython PRIVATE Py_LIMITED_API=0x030B0000)
target_link_libraries(TokirPython PRIVATE TokirRuntime)
set_target_properties(TokirPython PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${package}
  PREFIX "" OUTPUT_NAME _runtime SUFFIX .abi3.so
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN;$ORIGIN/lib"
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)

file(GLOB members CONFIGURE_DEPENDS
  tokir/*.py tokir/*.pyi tokir/py.typed tokir/numpy tokir/ops tokir/torch)

# In a wheel the package is the installation's root, with bin/ and lib/ inside.
install(TARGETS TokirPython DESTINATION . COMPONENT Python EXCLUDE_FROM_ALL)
install(DIRECTORY tokir/ DESTINATION . COMPONENT Python EXCLUDE_FROM_ALL
  PATTERN __pycache__ EXCLUDE)

foreach(library TokirRuntime TokirRuntimeMPI TokirSimulator)
  if(TARGET ${library})
    add_dependencies(TokirPython ${library})
    list(APPEND members ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/lib${library}.so)
  endif()
endforeach()
file(MAKE_DIRECTORY ${package})
# A link to a file that is gone would fail a copy.
file(GLOB links ${package}/*)
foreach(link IN LISTS links)
  if(IS_SYMLINK ${link} AND NOT EXISTS ${link})
    file(REMOVE ${link})
  endif()
endforeach()
foreach(member IN LISTS members)
  cmake_path(GET member FILENAME name)
  file(CREATE_LINK ${member} ${package}/${name} SYMBOLIC)
endforeach()

add_dependencies(TokirPython tokir-compile)
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${package}/bin SYMBOLIC)
