add_subdirectory(tokir-compile)
add_subdirectory(tokir-lsp-server)
add_subdirectory(tokir-opt)
add_subdirectory(tokir-run)
