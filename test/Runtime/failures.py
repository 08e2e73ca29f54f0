# RUN: %python %s %cc threads
"""When some ranks fail, all end, with one message that holds every report."""

import subprocess

import numpy as np

import harness
from handmade import MODE, Program, Value

# Records its second parameter as bad data, or faults on a null record.
PTX = """
.version 7.0
.target sm_80
.address_size 64
.visible .entry kernel(.param .u64 record, .param .u64 value) {
  .reg .b64 %rd<3>;
  ld.param.u64 %rd0, [record];
  ld.param.u64 %rd1, [value];
  atom.global.add.u64 %rd2, [%rd0], 1;
  st.global.u64 [%rd0+16], %rd1;
  ret;
}
"""
LAUNCH = "tokirRtLaunch(0, (int64_t[]){1, 1, 1, 1, 1, 1}, (void *[]){&record, &value});"
STORE = "record->count = 1; record->value = value;"


def expect(pattern, before="", between="", after=""):
    """Runs two all-reduces on a 2x2 grid, with the given statements around them."""
    program = Program(
        [2, 2],
        [Value(np.int32, [[]])],
        [Value(np.int32, [[]])],
        f"""int64_t rank = tokirRtGetRank(), n = x->shape[0], value = 10 + rank / 2;
            TokirBadDataRecord *record = tokirRtGetBadDataRecord();
            void *a = tokirRtAllocate(&n, 1, 4, -1), *b = tokirRtAllocate(&n, 1, 4, 0);
            {before}
            tokirRtAllReduce(GROUP(1, 0), x->data, a, n, TokirTypeI32, 0);
            {between}
            tokirRtAllReduce(GROUP(1, 1), a, b, n, TokirTypeI32, 0);
            {after}
            tokirRtSetResult(0, b, &n, &n);""",
        messages=("id {} is out of range", "the sizes differ"),
        ptx=PTX if MODE == "sim" else "",
    )
    x = np.arange(3, dtype=np.int32)
    if pattern is None:
        harness.assert_equal(program.run(x).outputs[0], 4 * x)
        return
    message = harness.error_of(program.run, x)
    harness.assert_matches(message, f"error: {pattern}\n")
    assert message.count("tokir-run: error") == 1, message


expect(None)
expect("the sizes differ", between="tokirRtFail(1);")
for place in ("before", "between", "after"):
    expect(
        r"the sizes differ \(on rank 3\)", **{place: "if (rank == 3) tokirRtFail(1);"}
    )
expect(
    r"out of \w+ memory: could not allocate 1125899906842624 bytes \(on rank 0\)",
    between="if (!rank) tokirRtAllocate(&(int64_t){1L << 50}, 1, 1, -1);",
)

report = LAUNCH if MODE == "sim" else STORE
expect(
    r"id 10 is out of range \(on rank 1\)\nid 11 is out of range \(on ranks 2, 3\)",
    before=f"if (rank) {{ {report} }}",
)
if MODE == "sim":
    expect(
        r"the simulator failed to run kernel: (?s:.*)\(on rank 2\)",
        between=f"if (rank == 2) {{ record = 0; {LAUNCH} }}",
    )

# Programs whose ranks part ways would otherwise hang or overrun a buffer.
expect(
    "the ranks disagree: rank 0 .* all_reduce of 3 x i32 .*, but rank 1 .*",
    between="if (rank == 1) { tokirRtSetResult(0, a, &n, &n); return; }",
)
expect(
    "the ranks disagree: rank 2 .* of 3 x i32 .*, but rank 3 .* of 2 x i32 .*",
    between="n -= rank == 3;",
)
expect("result 0 has shape 3 on rank 0, but 2 on rank 2", after="n -= rank == 2;")
if MODE != "mpi":
    expect(
        "result 0 is replicated, but rank 1 holds a different copy",
        after="if (rank == 1) b = a;",
    )

if MODE == "mpi":
    # The others wait in a collective for a rank that is killed.
    killed = Program(
        [3],
        [],
        [Value(np.int32, [[]])],
        """extern int raise(int);
           int64_t n = 1;
           void *a = tokirRtAllocate(&n, 1, 4, -1), *b = tokirRtAllocate(&n, 1, 4, 0);
           if (tokirRtGetRank() == 1) raise(9);
           tokirRtAllReduce(GROUP(1, 0), a, b, n, TokirTypeI32, 0);
           tokirRtSetResult(0, b, &n, &n);""",
    )
    folder = harness.scratch_dir()
    command = ["mpiexec", "-n", "3", "tokir-run", killed.path, "--output=x.npy"]
    done = subprocess.run(command, cwd=folder, capture_output=True, timeout=600)
    assert done.returncode == 128 + 9 and not list(folder.iterdir()), done

    for grid, reason in (([2, 2], "has a grid of shape 2x2"), ([], "is not sharded")):
        path = Program(grid, [], [], "").path
        message = harness.error_of(harness.run, path, [], results=0, mpi_ranks=3)
        harness.assert_matches(message, f"error: @main {reason}, .*, not on 3\n")
