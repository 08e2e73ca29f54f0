# RUN: %python %s %cc %tokir_source_dir/include %tokir_lib_dir
"""The C header that comes with a library."""

import sys

import harness

cc, include_dir, lib_dir = sys.argv[1:]
folder = harness.scratch_dir()
# It would end a string, a comment or a line, and it holds a trigraph.
NAME = b'"}; */ ??/\n#error \\\n\xff1'
source = folder / "source.mlir"
source.write_text(f"""
shard.grid @grid(shape = 2)
func.func @"{"".join(f"{chr(92)}{byte:02X}" for byte in NAME)}"() {{ return }}
func.func @plain(
    %x: tensor<?x4xf32> {{tok.sharding = #tok.sharding<@grid, [[0], []]>}}, %n: i32)
    -> i32 {{
  return %n : i32
}}""")


def build(*flags):
    return harness.call("tokir-compile", source, *flags)


def refuse(pattern, *flags):
    harness.assert_matches(harness.error_of(build, *flags), pattern)


# Two libraries link into one application, in C and in C++, each with its own symbol.
build("-o", folder / "1st-lib.so")
source.write_text("func.func @other() { return }")
build("-o", folder / "second.so", f"--header={folder}/two.h")
(folder / "main.c").write_text(r"""
#include "1st-lib.h"
#include "1st-lib.h"
#include "two.h"
#include <stdio.h>
#include <string.h>
int main(void) {
  for (int i = 0; tokirEntries_1st_lib[i].name; ++i) {
    if (strcmp(tokirEntries_1st_lib[i].name, tokirProgram_1st_lib.entries[i].name))
      return 1;
    printf("%d %s\n", tokirEntries_1st_lib[i].numArguments,
           tokirEntries_1st_lib[i].arguments);
  }
  for (const char *c = tokirEntries_1st_lib[0].name; *c; ++c)
    printf("%02x", (unsigned char)*c);
  printf("\n%s\n", tokirProgram_second.entries[0].name);
}""")
rpath = f"-Wl,-rpath,{lib_dir}:{folder}"
for language in "-xc -std=c99", "-xc++ -std=c++11":
    harness.call(
        cc, *language.split(), "-Wall", "-Wextra", "-Werror", f"-I{include_dir}",
        folder / "main.c", "-xnone", folder / "1st-lib.so", folder / "second.so",
        f"{lib_dir}/libTokirRuntime.so", rpath, "-o", folder / "main",
    )  # fmt: skip
    assert harness.call(folder / "main").stdout.splitlines() == [
        "0 ",
        "2 x: tensor<?x4xf32>, dimension 0 split over [0];n: i32;",
        NAME.hex(),
        "other",
    ]

# It replaces its own header, but not somebody else's.
build("-o", folder / "1st-lib.so")
assert '"other"' in (folder / "1st-lib.h").read_text()
(folder / "mine.h").write_text("int mine;")
refuse("would replace '.*mine.h'", "-o", folder / "mine.so")
assert not (folder / "mine.so").exists()
build("-o", folder / "mine.so", "--header=")
assert (folder / "mine.h").read_text() == "int mine;"

refuse("are both '.*x.h'", "-o", folder / "x.h")
refuse("for --emit=shared", "--emit=llvm", "-o", "-", f"--header={folder}/x.h")
refuse("cannot write", "-o", folder / "x.so", f"--header={folder}/absent/x.h")
assert "tokirProgram_x;" in build("-o", folder / "x.so", "--header=-").stdout
