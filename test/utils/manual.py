"""Runs a page of the manual. docs/development.md describes the comments in one."""

import inspect
import os
import re
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import harness

SOURCE_DIR = Path(__file__).resolve().parents[2]

_STEP = re.compile(
    r"^ *(?:<!-- (?P<verb>[a-z ]+): (?P<argument>[^\n]*) -->$\n? *)?"
    r"(?:```(?P<language>\S*)\n(?P<text>.*?)^ *```$)?",
    re.MULTILINE | re.DOTALL,
)
# These would change the machine, or the build that the other tests are using.
_CHANGES_THE_BUILD = re.compile(
    r"\./dev (?!python|help)|\.ci/run|\b(apt|apt-get|pip|ninja|git clone) |-B ?build\b"
)


@dataclass
class Step:
    """A comment, a fenced block, or one with the other."""

    line: int
    verb: str | None
    argument: str | None
    language: str | None
    text: str


def _parse(markdown):
    for found in _STEP.finditer(markdown):
        if found[0].strip():
            line = markdown.count("\n", 0, found.start()) + 1
            parts = found.group("verb", "argument", "language")
            yield Step(line, *parts, textwrap.dedent(found["text"] or ""))


def _assert_shows(shown, actual, is_excerpt=False):
    """Spacing does not count, and `...` stands for anything."""
    parts = (re.escape("".join(part.split())) for part in shown.split("..."))
    pattern, dense = ".*?".join(parts), "".join(actual.split())
    match = re.search if is_excerpt else re.fullmatch
    assert match(pattern, dense), f"the page shows\n{shown}\nbut there is\n{actual}"


def _run_shell(script, *flags):
    done = subprocess.run(
        ["bash", "-e", "-o", "pipefail", *flags, "-c", script],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    return done.returncode, done.stdout


def _run_command(script, must_fail=False):
    assert not _CHANGES_THE_BUILD.search(script), "this needs a `not run` comment"
    status, output = _run_shell(script)
    assert status == int(must_fail), f"{script}\n{status}: {output}"
    # The linker has complaints about a sanitizer's runtime.
    return re.sub(r".*libclang_rt\.asan.*: warning: .*\n", "", output)


def _split_console(text):
    """Returns each command with its output."""
    before, *parts = re.split(r"^\$ ((?:.*[\\|]\n)*.*)\n", text, flags=re.MULTILINE)
    assert parts and not before, "a console block starts with `$ `"
    return zip(parts[::2], parts[1::2], strict=True)


def _check_without_running(step):
    if step.language == "python":
        compile(step.text, "block", "exec")
    elif step.language in ("sh", "console"):
        pairs = (
            [(step.text, "")] if step.language == "sh" else _split_console(step.text)
        )
        for script, _ in pairs:
            status, output = _run_shell(script, "-n")
            assert status == 0, output


def _run_block(step, page, names):
    if step.language == "sh":
        _run_command(step.text)
    elif step.language == "console":
        for command, shown in _split_console(step.text):
            _assert_shows(shown, _run_command(command, must_fail="error:" in shown))
    elif step.language == "python":
        # So that a traceback has the page's line numbers.
        exec(compile("\n" * step.line + step.text, page, "exec"), names)
    elif step.language == "mlir":
        harness.opt(step.text)
    else:
        raise AssertionError(f"cannot run a block of `{step.language}`")


def _run_step(step, page, names):
    assert step.text or step.verb == "requires", "a block must follow"
    if step.verb == "file":
        path = Path(step.argument)
        assert path.resolve().is_relative_to(Path.cwd()), "that is in the checkout"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(step.text)
        if step.language == "mlir":
            harness.opt(path)
    elif step.verb == "from":
        _assert_shows(step.text, Path(step.argument).read_text(), is_excerpt=True)
    elif step.verb == "not run":
        _check_without_running(step)
        print(f"{page.name}:{step.line}: NOT RUN: {step.argument}")
    else:
        assert step.verb in (None, "requires"), f"unknown comment `{step.verb}`"
        if step.text:
            _run_block(step, page, names)


def _without_blocks(markdown):
    return re.sub(r"^ *```.*?^ *```$", "", markdown, flags=re.MULTILINE | re.DOTALL)


def _list_anchors(page):
    headings = re.findall(r"^#+ (.*)", _without_blocks(page.read_text()), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def _check_references(page):
    """Whatever the page links to or names is there."""
    text = page.read_text()
    prose = re.sub(r"`[^`]*`", "", _without_blocks(text))
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), f"the link {link} is dead"
        assert not anchor or anchor in _list_anchors(target), f"the link {link} is dead"
    folders = "benchmarks|cmake|docs|examples|include|lib|python|test|tools"
    for path in re.findall(rf"(?<=[\s`])(?:{folders})/[\w./-]*\w(?=[\s`])", text):
        assert (SOURCE_DIR / path).exists(), f"there is no {path}"
    usage = harness.call(SOURCE_DIR / "dev", "help").stdout
    for command in re.findall(r"\./dev ([a-z][a-z-]*)", text):
        assert command == "help" or f"\n  {command} " in usage, f"no ./dev {command}"
    if flags := re.findall(r"--tok-[a-z-]*[a-z](?![\w*-])", text):
        known = harness.call("tokir-opt", "--help").stdout.split()
        assert set(flags) <= set(known), f"there is no {set(flags) - set(known)}"


def run_page(page, build_dir):
    """Works in a new folder that looks like the checkout."""
    _check_references(page)
    folder = harness.scratch_dir().resolve()
    for entry in SOURCE_DIR.iterdir():
        (folder / entry.name).symlink_to(entry)
    (folder / "build").unlink(missing_ok=True)
    (folder / "build").symlink_to(build_dir)
    os.chdir(folder)
    python_dir = os.path.dirname(sys.executable)
    os.environ.update(HOME=str(folder), PATH=f"{python_dir}:{os.environ['PATH']}")

    names = {"__name__": "__main__"}
    given = SOURCE_DIR / "test/docs/Inputs" / f"{page.stem}.py"
    if given.exists():
        exec(compile(given.read_text(), given, "exec"), names)
    for step in _parse(page.read_text()):
        try:
            _run_step(step, page, names)
        except Exception as error:
            error.add_note(f"at {page}:{step.line}")
            raise
    if check := names.get("check"):
        check(*(names[name] for name in inspect.signature(check).parameters))


if __name__ == "__main__":
    run_page(Path(sys.argv[1]), Path(sys.argv[2]))
