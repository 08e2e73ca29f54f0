add_executable(tokir-lsp-server tokir-lsp-server.cpp)
target_link_libraries(tokir-lsp-server PRIVATE Tokir)
