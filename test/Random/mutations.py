# RUN: %python %s --count 120
# END.
"""Mutated IR goes through the passes, in any order and twice over.

Each mutant must give valid IR or a diagnostic: no crash, hang or silent failure.
"""

import argparse
import itertools
import math
import os
import random
import re
import resource
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import harness
from generator import draw
from generator.sample import text_of

# Neighbouring seeds share a list of passes, and one run of tokir-opt.
BATCH = 20
SEPARATOR = "// -----\n"
UNREAD = "tokir-opt: error:"
LIMITS = {resource.RLIMIT_CPU: 30, resource.RLIMIT_CORE: 0}
# AddressSanitizer reserves terabytes.
if "ASAN_OPTIONS" not in os.environ:
    LIMITS[resource.RLIMIT_AS] = 4 << 30

NUMBERS = (0, 0, 1, 1, 2, 3, -1, 33, 2**31 - 1, 2**31, 2**40, 2**63 - 1, -(2**63))
ELEMENTS = ("i0", "i1", "i4", "i8", "ui8", "si32", "i32", "i64", "i128", "index", "f16")
ELEMENTS += ("bf16", "f8E5M2", "f32", "f64", "f80", "complex<f32>", "vector<2xf32>")
SPLITS = ("[]", "[0]", "[1]", "[0, 1]", "[1, 0]", "[0, 0]", "[9]", "[], []")
ELEMENT = r"(?<=[x< ])(?:bf|f|i)\d+\b"

# A pattern, what may replace a match, and whether all equal matches change with it.
MUTATIONS = [
    (r"(?<![\w%#.])\d+\b(?!\.)", NUMBERS, False),
    (r"(?<=\w = )-?\d+\b(?!\.)", NUMBERS, False),
    (r"(?<=constant )\d+(?= : index)", NUMBERS, False),
    (r"(?<=[<x])\d+(?=x)", ("?", *NUMBERS[:-1]), True),
    (r"(?<=[<x])\d+(?=x)", ("?", 0, 1), True),
    (r"(?<=[<x])\?(?=x)", (0, 1, 4), True),
    (r"(?<=tensor<)(?:[\d?]+x)*", ("", "*x", "?x", "?x?x", "1x1x1x"), True),
    (ELEMENT, ELEMENTS, True),
    (ELEMENT, ELEMENTS, True),
    (r"(?<=shape = )[\dx]+", (1, "1x1x1", "7x7x7", "?", "2x0", "1024x1024x2"), False),
    (r"(?<=[\[ ])\[[\d, ]*\](?=[\],])", SPLITS, False),
    (r"(?<=\]\])>", (", partial = [0]>", ", partial = [1]>"), False),
    (r"\w+ = [^,{}\n]+, |\{tok\.[^{}]*\}|annotate_for_users", ("",), False),
    (r" \{\n(?=  %)", (" attributes {tok.partitioned} {\n", " {\n^bb0:\n"), False),
    (r"func\.func (?:private )?", ("func.func ", "func.func private "), False),
]


def mutate(text, chooser):
    def matches(pattern):
        return list(re.finditer(pattern, text))

    pattern, options, everywhere = chooser.choice(MUTATIONS)
    if chooser.random() < 0.3:
        # Puts one of the program's values, symbols, ops or lines in another's place.
        pattern = chooser.choice([r"%\w+", r"%\w+", r"@\w+", r"= \w+\.\w+", r".*\n"])
        options, everywhere = [match[0] for match in matches(pattern)], False
    if not matches(pattern):
        return text
    old, new = chooser.choice(matches(pattern)), str(chooser.choice(options))
    if everywhere:
        return re.sub(pattern, lambda m: new if m[0] == old[0] else m[0], text)
    return text[: old.start()] + new + text[old.end() :]


def opt(text, *flags):
    def limit():
        for kind, most in LIMITS.items():
            resource.setrlimit(kind, (most, most))

    command = ["tokir-opt", "--split-input-file", "--mlir-disable-threading", *flags]
    return subprocess.run(
        command, input=text, capture_output=True, errors="replace", preexec_fn=limit
    )


def list_passes():
    """Every pass of ours, and the steps of the pipelines."""
    usage = harness.call("tokir-opt", "--help").stdout
    passes, pipelines = sorted(set(re.findall(r"--(tok-[\w-]+)", usage))), []
    for name in "cpu", "nvvm":
        dump = opt("module {}", f"--tok-lower-to-{name}", "--dump-pass-pipeline").stderr
        steps = re.findall(r"([a-z][\w-]+)(?:\{.*?\})?(?=,|\s*\))", dump)
        assert "tok-bufferize" in steps, dump
        pipelines.append(steps)
    return passes, pipelines


def draw_passes(chooser, passes, pipelines):
    """Some of a pipeline first, so that the later passes find work to do."""
    pipeline = chooser.choice(pipelines)
    chosen = pipeline[: chooser.choice([0, chooser.randint(0, len(pipeline))])]
    if chosen and chooser.random() < 0.5:
        del chosen[chooser.randrange(len(chosen))]
    for _ in range(chooser.randint(1, 4)):
        chosen += [chooser.choice(passes)] * chooser.choice([1, 2])
    if chooser.random() < 0.3:
        chosen += [chooser.choice(["tok-lower-to-cpu", "tok-lower-to-nvvm"])]
    return [f"--{name}" for name in chosen]


def draw_texts(seeds, chooser, corpus):
    if corpus:
        texts = [random.Random(seed).choice(corpus) for seed in seeds]
    else:
        grid = chooser.choice([[2], [3], [2, 2], [2, 1, 3]])
        samples = [draw(seed, grid) for seed in seeds[::4]]
        texts = [text_of([sample]) for sample in samples for _ in range(4)]
    if flag := chooser.choice([None, None, "--tok-shard-propagate", "--tok-shard"]):
        later = opt(SEPARATOR.join(texts), flag).stdout.split(SEPARATOR)
        texts = [text for text in later if text.strip()] or texts
    for seed, text in zip(seeds, itertools.cycle(texts)):
        mutator = random.Random(seed)
        for _ in range(mutator.choice([1, 1, 1, 2, 3])):
            text = mutate(text, mutator)
        yield text.rstrip() + "\n"


def crashed_in_upstream_parser(done):
    """Whether MLIR crashed while it read the text, with no code of ours running."""
    ours = re.search(
        r"libTokir|tok::|/lib/(Dialect/Tok|Sharding|Support)/", done.stderr
    )
    return "mlir::parseSourceFile" in done.stderr and not ours


def find_fault(texts, flags, outcomes):
    # The verifier would pass off a pass's invalid IR as a diagnostic.
    done = opt(SEPARATOR.join(texts), "--verify-each=false", *flags)
    # A mutant that cannot be read stops the whole batch.
    if len(texts) > 1 and (crashed_in_upstream_parser(done) or UNREAD in done.stderr):
        faults = [find_fault([text], flags, outcomes) for text in texts]
        return next(filter(None, faults), None)
    if crashed_in_upstream_parser(done):
        outcomes["unread"] += 1
        return None
    if done.returncode not in (0, 1) or "LLVM ERROR" in done.stderr:
        return f"tokir-opt ended with {done.returncode}:\n{done.stderr[-6000:]}"
    outputs = [text for text in done.stdout.split(SEPARATOR) if "module" in text]
    if len(outputs) + done.stderr.count("error:") < len(texts):
        return "a pass failed without a diagnostic"
    reread = opt(SEPARATOR.join(outputs))
    if reread.returncode:
        return f"the result is invalid:\n{reread.stderr[:1000]}"
    outcomes.update(valid=len(outputs), refused=len(texts) - len(outputs))
    return None


def report(text, flags):
    """Prints the mutant as a test, with no more passes than the fault needs."""
    for index in reversed(range(len(flags))):
        fewer = flags[:index] + flags[index + 1 :]
        if find_fault([text], fewer, Counter()):
            flags = fewer
    fault = find_fault([text], flags, Counter()) or "the fault comes and goes"
    print(f"// RUN: tokir-opt %s {' '.join(flags)}")
    print(
        *(f"// {line[:200]}" for line in fault.splitlines()), text, sep="\n", flush=True
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("files", nargs="*", type=Path, help="what to mutate (default: random programs)")
    add("--first", type=int, help="the first seed (default: any; with --count, 0)")
    add("--count", type=int, help="stop after this many mutants")
    add("--minutes", type=float, help="stop after this long (default: 1, or --count)")
    options = parser.parse_args()
    first = options.first or (0 if options.count else random.randrange(10**8) * BATCH)
    minutes = options.minutes or (math.inf if options.count else 1)
    deadline = time.monotonic() + 60 * minutes

    corpus = [part for f in options.files for part in f.read_text().split(SEPARATOR)]
    corpus = [re.sub(r"//.*", "", text) for text in corpus]
    known, outcomes = list_passes(), Counter()
    seeds = itertools.islice(itertools.count(first), options.count)
    for number, group in itertools.groupby(seeds, lambda seed: seed // BATCH):
        chooser = random.Random(number)
        flags = draw_passes(chooser, *known)
        texts = list(draw_texts(list(group), chooser, corpus))
        if find_fault(texts, flags, outcomes):
            # One mutant is enough: the others mostly fail in the same way.
            faulty = (text for text in texts if find_fault([text], flags, outcomes))
            print(f"FAILED: the batch from seed {number * BATCH}")
            report(next(faulty, SEPARATOR.join(texts)), flags)
            outcomes["failures"] += 1
        if time.monotonic() > deadline:
            break
    print(
        f"{outcomes['valid']} mutants from seed {first} gave valid IR and "
        f"{outcomes['refused']} a diagnostic, {outcomes['unread']} crashed MLIR's "
        f"own parser or verifier, {outcomes['failures']} failures"
    )
    assert outcomes["valid"], "no mutant reached the end of its passes"
    sys.exit(bool(outcomes["failures"]))


if __name__ == "__main__":
    main()
