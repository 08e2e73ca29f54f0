add_executable(tokir-lsp-server tokir-lsp-server.cpp)
target_include_directories(tokir-lsp-server PRIVATE ${PROJECT_SOURCE_DIR}/lib)
target_link_libraries(tokir-lsp-server PRIVATE Tokir)
