//===- tokir-run.cpp - Runs a program on files ----------------------------===//
//
// Compiles or loads a program, and runs one of its entries on whole tensors.
//
//===----------------------------------------------------------------------===//

#include "CompileFlags.h"
#include "Files.h"
#include "InputFiles.h"
#include "Report.h"
#include "Tool.h"
#include "tokir/Pipelines/Compiler.h"

#include "llvm/Support/CommandLine.h"
#include "llvm/Support/WithColor.h"

#include <cstdlib>

using namespace llvm;
using namespace tokir::run;

namespace {
enum class Collectives { Host, NCCL };

struct Options {
  cl::OptionCategory running{"Running"};
  cl::opt<std::string> program{cl::Positional, cl::Required, cl::cat(running),
                               cl::desc("<source or compiled program>")};
  cl::opt<std::string> entry{
      "entry", cl::cat(running), cl::value_desc("name"),
      cl::desc("The function to run (default: the only one, or main)")};
  cl::opt<std::string> device{"device", cl::cat(running), cl::init("cpu"),
                              cl::value_desc("cpu|cuda|sim"),
                              cl::desc("Where to run (default: cpu)")};
  cl::list<std::string> inputs{
      "input", cl::cat(running), cl::value_desc("file"),
      cl::desc("The next argument: x.npy, x.safetensors:name or "
               "x.safetensors.index.json:name")};
  cl::list<std::string> outputs{
      "output", cl::cat(running), cl::value_desc("file"),
      cl::desc("Where the next result goes (default: print a summary)")};
  cl::opt<std::string> stats{"stats", cl::cat(running), cl::value_desc("file"),
                             cl::desc("Write rank 0's counts as JSON")};
  cl::opt<unsigned> threads{
      "threads", cl::cat(running), cl::value_desc("n"),
      cl::desc("Threads for a CPU kernel (default: one for each core)")};
  cl::opt<unsigned> gpu{"gpu", cl::cat(running), cl::value_desc("n"),
                        cl::desc("Which GPU (default: 0; with NCCL, the "
                                 "process's rank on its machine)")};
  cl::opt<Collectives> collectives{
      "collectives", cl::cat(running), cl::init(Collectives::Host),
      cl::desc("What carries the collectives"),
      cl::values(
          clEnumValN(Collectives::Host, "host",
                     "Host memory: threads, or MPI under mpirun (default)"),
          clEnumValN(Collectives::NCCL, "nccl",
                     "NCCL under mpirun, with a GPU for each process"))};
  cl::opt<bool> poison{
      "poison", cl::cat(running),
      cl::desc("Fill padding and fresh memory with hostile values, for tests")};

  cl::OptionCategory compiling{"Compiling a source program"};
  tokir::CompileFlags compileFlags{compiling};
};

/// Owns one of the runtime's handles.
template <typename Handle, void (*destroy)(Handle)>
struct Owned : Handle {
  explicit Owned(Handle handle = {}) : Handle(handle) {}
  Owned(const Owned &) = delete;
  Owned &operator=(const Owned &) = delete;
  ~Owned() { destroy(*this); }
};

/// One process's part in a run.
class Runner {
public:
  explicit Runner(const Options &options) : options(options) {}
  ~Runner();

  Error run();
  /// Whether this process is the one that writes and reports.
  bool isFirst() const {
    return !communicator.ptr || tokirCommunicatorGetRank(communicator) == 0;
  }

private:
  Error prepare();
  Error checkFlags() const;
  Error openDevice();
  Error loadProgram();
  Error compile(std::unique_ptr<MemoryBuffer> source);
  Error call();
  Error writeResults();
  /// Gives every process the errors of all.
  Error share(Error error);

  const Options &options;
  Owned<TokirCommunicator, tokirCommunicatorDestroy> communicator;
  std::unique_ptr<mlir::tok::JITProgram> compiled;
  Owned<TokirProgram, tokirProgramDestroy> program;
  Owned<TokirDevice, tokirDeviceDestroy> device;
  Owned<TokirExecutable, tokirExecutableDestroy> executable;
  Owned<TokirCommunicator, tokirCommunicatorDestroy> nccl;
  Owned<TokirStats, tokirStatsDestroy> stats{tokirStatsCreate()};
  const TokirEntryInfo *entry = nullptr;
  std::vector<Array> arguments;
  std::vector<DLManagedTensor *> results;
};
} // namespace

static Error toError(TokirError error) {
  if (tokirErrorIsNull(error))
    return Error::success();
  Owned<TokirError, tokirErrorDestroy> owned(error);
  return fail("{0}", tokirErrorGetMessage(owned));
}

/// Launchers tell their processes so through the environment.
static bool isUnderMpiLauncher() {
  return std::getenv("OMPI_COMM_WORLD_SIZE") || std::getenv("PMIX_RANK") ||
         std::getenv("PMI_RANK");
}

/// This process's rank among those of its machine.
static unsigned getLocalRank() {
  for (const char *name :
       {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID"})
    if (unsigned rank = 0; !StringRef(std::getenv(name)).getAsInteger(10, rank))
      return rank;
  return 0;
}

Runner::~Runner() {
  for (DLManagedTensor *result : results)
    if (result)
      result->deleter(result);
}

Error Runner::share(Error error) {
  TokirError own = {};
  if (error)
    own = tokirErrorCreate(TokirErrorInvalidValue,
                           toString(std::move(error)).c_str());
  return toError(tokirCommunicatorCombineErrors(communicator, own));
}

Error Runner::compile(std::unique_ptr<MemoryBuffer> source) {
  mlir::tok::CompileOptions compileOptions = options.compileFlags.getOptions(
      options.device == "cpu" ? mlir::tok::Target::CPU
                              : mlir::tok::Target::CUDA);
  if (!isFirst())
    compileOptions.stageDirectory.clear();
  compiled = mlir::tok::compileInProcess(std::move(source), compileOptions,
                                         isFirst() ? errs() : nulls());
  if (!compiled)
    return fail("cannot compile '{0}'", options.program.getValue());
  return toError(tokirProgramCreate(compiled->getInfo(), &program));
}

Error Runner::loadProgram() {
  const std::string &path = options.program;
  if (path == "-" && !isFirst())
    return fail("only one process gets standard input, so name a file");
  auto file = tokir::readProgram(path);
  if (!file)
    return file.takeError();
  if (!(*file)->getBuffer().starts_with("\177ELF"))
    return compile(std::move(*file));

  if (path == "-")
    return fail("a compiled program cannot come from standard input");
  for (const cl::Option *option : cl::getRegisteredOptions().values())
    if (option->getNumOccurrences() && isFirst() &&
        is_contained(option->Categories, &options.compiling))
      WithColor::warning(errs(), "tokir-run")
          << "--" << option->ArgStr << " has no effect on a compiled program\n";
  return toError(tokirProgramLoad(path.c_str(), &program));
}

Error Runner::checkFlags() const {
  for (const cl::Option *flag : std::initializer_list<const cl::Option *>{
           &options.gpu, &options.compileFlags.chip,
           &options.compileFlags.dependentLaunch,
           &options.compileFlags.cudaRoot})
    if (flag->getNumOccurrences() && options.device == "cpu")
      return fail("--{0} is for --device=cuda or sim", flag->ArgStr);
  if (options.collectives == Collectives::NCCL && !communicator.ptr)
    return fail("--collectives=nccl needs mpirun, with a process for each GPU");
  return checkReplacements(options.program, options.inputs, options.outputs,
                           options.stats);
}

Error Runner::openDevice() {
  bool usesNccl = options.collectives == Collectives::NCCL;
  TokirDeviceOptions deviceOptions = {};
  deviceOptions.structSize = sizeof(deviceOptions);
  deviceOptions.numThreads = options.threads;
  deviceOptions.index = options.gpu;
  if (usesNccl && options.device == "cuda" && !options.gpu.getNumOccurrences())
    deviceOptions.index = getLocalRank();
  return toError(
      tokirDeviceOpen(options.device.c_str(), &deviceOptions, &device));
}

Error Runner::prepare() {
  if (Error error = checkFlags())
    return error;
  if (Error error = openDevice())
    return error;
  if (Error error = loadProgram())
    return error;
  const char *name = options.entry.empty() ? nullptr : options.entry.c_str();
  if (Error error = toError(tokirProgramFindEntry(program, name, &entry)))
    return error;
  if (Error error = readArguments(*entry, options.inputs).moveInto(arguments))
    return error;
  if (Error error = checkOutputs(*entry, options.outputs))
    return error;
  return toError(tokirExecutableCreate(program, device, &executable));
}

Error Runner::call() {
  SmallVector<DLTensor> tensors;
  for (Array &argument : arguments)
    tensors.push_back(argument.toDLTensor());
  TokirCallOptions callOptions = {};
  callOptions.structSize = sizeof(callOptions);
  callOptions.communicator = nccl.ptr ? nccl : communicator;
  callOptions.stats = stats;
  callOptions.poison = options.poison;
  callOptions.resultsOnFirstRankOnly = true;
  results.resize(entry->numResults);
  TokirError error =
      tokirExecutableRunGrid(executable, entry, tensors.size(), tensors.data(),
                             results.size(), results.data(), &callOptions);
  if (!nccl.ptr)
    return toError(error);
  if (tokirErrorIsNull(error) || tokirErrorGetKind(error) == TokirErrorBadData)
    return share(toError(error));
  // The others may be waiting inside NCCL, where only the launcher can end
  // them.
  WithColor::error(errs(), "tokir-run")
      << tokirErrorGetMessage(error) << " (on rank "
      << tokirCommunicatorGetRank(nccl) << ")\n";
  std::_Exit(EXIT_FAILURE);
}

Error Runner::writeResults() {
  SmallVector<Array, 4> arrays;
  for (auto [position, result] : enumerate(results))
    arrays.push_back(Array::view(
        result->dl_tensor,
        static_cast<TokirElementType>(entry->results[position].elementType)));
  std::vector<mlir::tok::OutputFile> files =
      planOutputs(options.outputs, arrays);
  if (options.outputs.empty())
    files.push_back({"-", [&](raw_ostream &os) { writeSummary(os, arrays); }});
  if (!options.stats.empty())
    files.push_back({options.stats, [&](raw_ostream &os) {
                       writeStats(os, stats, arguments);
                     }});
  return mlir::tok::writeFiles(files);
}

Error Runner::run() {
  if (isUnderMpiLauncher())
    if (Error error =
            toError(tokirCommunicatorCreateMPI(nullptr, &communicator)))
      return error;
  if (Error error = share(prepare()))
    return error;
  if (options.collectives == Collectives::NCCL)
    if (Error error = share(
            toError(tokirCommunicatorCreateNCCL(device, communicator, &nccl))))
      return error;
  Error failure = call();
  // This may also be the cause of a failure, such as a bad id.
  Error change = share(checkInputsAreUnchanged());
  if (Error error = joinErrors(std::move(change), std::move(failure)))
    return error;
  return share(isFirst() ? writeResults() : Error::success());
}

int main(int argc, char **argv) {
  tokir::Tool tool("tokir-run", argc, argv);
  // The shared LLVM library has options of its own under these names.
  for (StringRef name : {"stats", "threads"})
    if (cl::Option *option = cl::getRegisteredOptions().lookup(name))
      option->removeArgument();
  Options options;
  cl::HideUnrelatedOptions({&options.running, &options.compiling});
  tokir::registerVersion();
  cl::ParseCommandLineOptions(argc, argv,
                              "Runs a tokir program on whole tensors\n");

  // The runner outlives the report: when it dies, the other processes can exit,
  // and the launcher then kills this one.
  Runner runner(options);
  Error error = runner.run();
  if (runner.isFirst())
    return tool.finish(std::move(error));
  return errorToBool(std::move(error)) ? EXIT_FAILURE : EXIT_SUCCESS;
}
