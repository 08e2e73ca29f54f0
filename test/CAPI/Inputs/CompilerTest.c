//===- CompilerTest.c - The compiler's C interface, used from C -----------===//
//
// Prints what it sees; compiler.test holds what it must see.
//
//===----------------------------------------------------------------------===//

#include "tokir-c/Compiler.h"
#include "mlir-c/Pass.h"
#include "tokir-c/Dialect.h"
#include "tokir-c/Runtime.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define STRING mlirStringRefCreateFromCString
#define REQUIRE(condition)                                                     \
  do {                                                                         \
    if (!(condition)) {                                                        \
      fprintf(stderr, "line %d: %s\n", __LINE__, #condition);                  \
      exit(EXIT_FAILURE);                                                      \
    }                                                                          \
  } while (0)

static const char lookup[] =
    "func.func @main(%table: tensor<3x2xf32>, %ids: tensor<1xi32>)\n"
    "    -> tensor<1x2xf32> {\n"
    "  %0 = tok.embedding %table, %ids\n"
    "      : (tensor<3x2xf32>, tensor<1xi32>) -> tensor<1x2xf32>\n"
    "  return %0 : tensor<1x2xf32>\n"
    "}\n";

static void writeToFile(MlirStringRef text, void *file) {
  fwrite(text.data, 1, text.length, file);
}

static void countBytes(MlirStringRef text, void *count) {
  *(size_t *)count += text.length;
}

static void printDiagnostic(const TokirDiagnostic *diagnostic, void *file) {
  static const char *const severities[] = {"error", "warning", "note",
                                           "remark"};
  fprintf(file, "%s at [%.*s] %d %d: %.*s\n", severities[diagnostic->severity],
          (int)diagnostic->file.length, diagnostic->file.data,
          (int)diagnostic->line, (int)diagnostic->column,
          (int)diagnostic->message.length, diagnostic->message.data);
}

static TokirCompileOptions makeOptions(void) {
  return (TokirCompileOptions){.structSize = sizeof(TokirCompileOptions),
                               .sourceName = "mine.mlir",
                               .diagnosticCallback = printDiagnostic,
                               .diagnosticUserData = stdout};
}

/// Prints one row of the table, or the error, and destroys `program`.
static void run(TokirProgram program, int32_t id) {
  float table[] = {0, 1, 2, 3, 4, 5};
  int64_t tableShape[] = {3, 2}, idsShape[] = {1};
  DLTensor arguments[] = {
      {table, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, tableShape, NULL, 0},
      {&id, {kDLCPU, 0}, 1, {kDLInt, 32, 1}, idsShape, NULL, 0}};
  TokirDevice device;
  TokirExecutable executable;
  REQUIRE(tokirErrorIsNull(tokirDeviceOpen("cpu", NULL, &device)));
  REQUIRE(
      tokirErrorIsNull(tokirExecutableCreate(program, device, &executable)));
  DLManagedTensor *result;
  TokirError error =
      tokirExecutableCall(executable, tokirProgramGetInfo(program)->entries, 2,
                          arguments, 1, &result, NULL);
  if (tokirErrorIsNull(error)) {
    const float *row = result->dl_tensor.data;
    printf("row: %g %g\n", row[0], row[1]);
    result->deleter(result);
  } else {
    printf("failed: %s\n", tokirErrorGetMessage(error));
  }
  tokirErrorDestroy(error);
  tokirExecutableDestroy(executable);
  tokirDeviceDestroy(device);
  tokirProgramDestroy(program);
}

static void compileAndRun(MlirStringRef source,
                          const TokirCompileOptions *options, int32_t id) {
  TokirJITProgram code = tokirJITProgramCreate(source, options);
  REQUIRE(!tokirJITProgramIsNull(code));
  TokirProgram program;
  REQUIRE(tokirErrorIsNull(
      tokirProgramCreate(tokirJITProgramGetInfo(code), &program)));
  run(program, id);
  tokirJITProgramDestroy(code);
}

static void testDialectHandle(void) {
  MlirDialectHandle handle = mlirGetDialectHandle__tok__();
  MlirContext context = mlirContextCreateWithThreading(false);
  MlirStringRef op = STRING("tok.embedding");
  REQUIRE(
      mlirStringRefEqual(mlirDialectHandleGetNamespace(handle), STRING("tok")));
  REQUIRE(!mlirContextIsRegisteredOperation(context, op));
  mlirDialectHandleLoadDialect(handle, context);
  REQUIRE(mlirContextIsRegisteredOperation(context, op));
  mlirContextDestroy(context);
}

/// Runs our passes in the host's pass manager, and compiles what they leave.
static void testPasses(void) {
  tokirRegisterAllPasses();
  tokirRegisterAllPasses();
  MlirDialectRegistry registry = mlirDialectRegistryCreate();
  tokirRegisterAllDialects(registry);
  MlirContext context = mlirContextCreateWithRegistry(registry, false);
  MlirModule module = mlirModuleCreateParse(context, STRING(lookup));
  REQUIRE(!mlirModuleIsNull(module));
  MlirOperation op = mlirModuleGetOperation(module);

  MlirPassManager manager = mlirPassManagerCreate(context);
  REQUIRE(mlirLogicalResultIsSuccess(mlirParsePassPipeline(
      mlirPassManagerGetAsOpPassManager(manager),
      STRING("builtin.module(tok-shard,tok-to-linalg)"), writeToFile, stderr)));
  REQUIRE(mlirLogicalResultIsSuccess(mlirPassManagerRunOnOp(manager, op)));
  mlirOperationPrint(op, writeToFile, stdout);

  char *bytecode;
  size_t size;
  FILE *stream = open_memstream(&bytecode, &size);
  mlirOperationWriteBytecode(op, writeToFile, stream);
  fclose(stream);
  compileAndRun(mlirStringRefCreate(bytecode, size), NULL, 1);
  free(bytecode);
  mlirPassManagerDestroy(manager);
  mlirModuleDestroy(module);
  mlirContextDestroy(context);
  mlirDialectRegistryDestroy(registry);
}

static void testChecks(void) {
  TokirCompileOptions options = makeOptions();
  compileAndRun(STRING(lookup), &options, 7);
  options.noChecks = true;
  compileAndRun(STRING(lookup), &options, 7);
}

static void testLibrary(const char *path) {
  FILE *file = fopen(path, "wb");
  REQUIRE(file);
  REQUIRE(mlirLogicalResultIsSuccess(tokirCompile(
      STRING(lookup), NULL, TokirOutputShared, writeToFile, file)));
  fclose(file);
  TokirProgram program;
  REQUIRE(tokirErrorIsNull(tokirProgramLoad(path, &program)));
  run(program, 2);
}

static void testPTX(void) {
  TokirCompileOptions options = makeOptions();
  options.target = TokirTargetCUDA;
  options.chip = "sm_90";
  REQUIRE(mlirLogicalResultIsSuccess(tokirCompile(
      STRING(lookup), &options, TokirOutputPTX, writeToFile, stdout)));
}

static void refuse(const char *source, TokirCompileOptions options,
                   TokirOutputKind kind) {
  size_t size = 0;
  REQUIRE(mlirLogicalResultIsFailure(
      tokirCompile(STRING(source), &options, kind, countBytes, &size)));
  REQUIRE(size == 0);
}

static void testErrors(void) {
  TokirCompileOptions options = makeOptions();
  refuse("func.func private @f()\nfunc.func private @f()", options,
         TokirOutputLLVM);
  refuse(lookup, options, TokirOutputPTX);
  REQUIRE(mlirLogicalResultIsFailure(
      tokirCompile(STRING(lookup), &options, TokirOutputLLVM, NULL, NULL)));
  REQUIRE(tokirJITProgramIsNull(
      tokirJITProgramCreate(mlirStringRefCreate(NULL, 1), &options)));
  // The source need not end in a null.
  REQUIRE(tokirJITProgramIsNull(
      tokirJITProgramCreate(mlirStringRefCreate(lookup, 16), &options)));
  options.cpu = "abacus";
  refuse(lookup, options, TokirOutputLLVM);
  options.target = TokirTargetCUDA;
  refuse(lookup, options, TokirOutputLLVM);

  // These go to standard error.
  options.structSize = 0;
  refuse(lookup, options, TokirOutputLLVM);
  REQUIRE(tokirJITProgramIsNull(tokirJITProgramCreate(STRING("?"), NULL)));
}

static void *compileToCount(void *size) {
  REQUIRE(mlirLogicalResultIsSuccess(
      tokirCompile(STRING(lookup), NULL, TokirOutputLLVM, countBytes, size)));
  return NULL;
}

static void testThreads(void) {
  enum { numThreads = 4 };
  pthread_t threads[numThreads];
  size_t sizes[numThreads] = {0};
  for (int i = 0; i < numThreads; ++i)
    REQUIRE(!pthread_create(&threads[i], NULL, compileToCount, &sizes[i]));
  for (int i = 0; i < numThreads; ++i) {
    pthread_join(threads[i], NULL);
    REQUIRE(sizes[i] > 0 && sizes[i] == sizes[0]);
  }
}

int main(int argc, char **argv) {
  REQUIRE(argc == 2);
  // First, so that the threads also race to initialise LLVM.
  testThreads();
  testDialectHandle();
  testPasses();
  testChecks();
  testLibrary(argv[1]);
  testPTX();
  testErrors();
  return EXIT_SUCCESS;
}
