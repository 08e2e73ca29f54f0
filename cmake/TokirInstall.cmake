# The installation. Nothing in it names its own folder, so it can be moved.

include(CMakePackageConfigHelpers)
set(package_dir lib/cmake/Tokir)

# tokir_install(<export set> <target> <name under Tokir::>)
function(tokir_install export_set target name)
  get_target_property(type ${target} TYPE)
  if(type STREQUAL EXECUTABLE)
    add_executable(Tokir::${name} ALIAS ${target})
  else()
    add_library(Tokir::${name} ALIAS ${target})
  endif()
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS ${target} EXPORT ${export_set}
    RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
endfunction()

# Two sets, because users of the runtime need not have MLIR.
tokir_install(TokirRuntimeTargets TokirHeaders Headers)
tokir_install(TokirRuntimeTargets TokirRuntime Runtime)
foreach(tool tokir-compile tokir-lsp-server tokir-opt tokir-run)
  tokir_install(TokirRuntimeTargets ${tool} ${tool})
endforeach()
install(EXPORT TokirRuntimeTargets NAMESPACE Tokir:: DESTINATION ${package_dir})
if(TOKIR_SELF_CONTAINED)
  install(TARGETS Tokir LIBRARY DESTINATION lib)
else()
  tokir_install(TokirCompilerTargets TokirMLIR MLIR)
  tokir_install(TokirCompilerTargets Tokir Compiler)
  tokir_install(TokirCompilerTargets TokirPlugin Plugin)
  install(EXPORT TokirCompilerTargets NAMESPACE Tokir:: DESTINATION ${package_dir})
endif()

# The runtime loads these from its own folder.
foreach(target TokirRuntimeMPI TokirSimulator)
  if(TARGET ${target})
    install(TARGETS ${target} LIBRARY DESTINATION lib)
  endif()
endforeach()

install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ ${PROJECT_BINARY_DIR}/include/
  DESTINATION include
  FILES_MATCHING PATTERN *.h PATTERN *.td PATTERN *.h.inc
  PATTERN CMakeFiles EXCLUDE)

configure_package_config_file(cmake/TokirConfig.cmake.in
  ${PROJECT_BINARY_DIR}/package/TokirConfig.cmake
  INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(
  ${PROJECT_BINARY_DIR}/package/TokirConfigVersion.cmake
  COMPATIBILITY AnyNewerVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package_dir})

# What the package's config file defines, for a host that uses add_subdirectory.
set(TOKIR_INCLUDE_DIR ${PROJECT_SOURCE_DIR}/include CACHE INTERNAL "")
