//===- tokir-link.cpp - The linker of a self-contained build --------------===//
//
// This is lld, with the system's libraries added as `cc` would add them. It is
// a process of its own because lld resets all of LLVM's command-line options.
//
//===----------------------------------------------------------------------===//

#include "lld/Common/Driver.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/raw_ostream.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <link.h>

LLD_HAS_DRIVER(elf)

int main(int argc, char **argv) {
  llvm::SmallVector<const char *> arguments = {"ld.lld", "--eh-frame-hdr"};
  arguments.append(argv + 1, argv + argc);
  // Without development files, only the loader knows where these are.
  for (const char *name : {LIBM_SO, LIBGCC_S_SO, LIBC_SO}) {
    link_map *library = nullptr;
    void *handle = dlopen(name, RTLD_LAZY);
    if (!handle ||
        dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void *>(&library))) {
      llvm::errs() << dlerror() << "\n";
      return EXIT_FAILURE;
    }
    arguments.push_back(library->l_name);
  }
  return lld::lldMain(arguments, llvm::outs(), llvm::errs(),
                      {{lld::Gnu, &lld::elf::link}})
      .retCode;
}
