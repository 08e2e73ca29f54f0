"""The project's formats of lit tests."""

import re
from pathlib import Path

import lit.formats
import lit.Test
import lit.TestRunner

from targets import TARGETS


class FileTest(lit.Test.Test):
    """A test whose name is not the path of its file."""

    def getSourcePath(self):
        return self.file_path


class TargetTest(FileTest):
    def __init__(self, test, target):
        *folders, name = test.path_in_suite
        path = (*folders, f"{name}:{target}")
        super().__init__(test.suite, path, test.config, test.getSourcePath())
        self.target = target
        self.requires += TARGETS[target].features


class ShTestPerTarget(lit.formats.ShTest):
    """One file is a test for each target that it names.

    A line `TARGETS: cpu sm_80`, or `TARGETS: all`, names entries of targets.py, and
    `%target` stands for each in turn. So a target that the machine lacks counts as
    skipped, and hides no other.
    """

    def getTestsForPath(self, *arguments):
        for test in super().getTestsForPath(*arguments):
            line = re.search(r"\bTARGETS: (.+)", Path(test.getSourcePath()).read_text())
            if not line:
                yield test
                continue
            for target in TARGETS if line[1] == "all" else line[1].split():
                yield TargetTest(test, target)

    def execute(self, test, lit_config):
        target = [("%target", test.target)] if isinstance(test, TargetTest) else []
        return lit.TestRunner.executeShTest(test, lit_config, False, target)


class ManualPages(lit.formats.ShTest):
    """Each page of the manual is a test, which manual.py runs."""

    def getTestsInDirectory(self, suite, path, lit_config, config):
        yield from super().getTestsInDirectory(suite, path, lit_config, config)
        root = Path(config.source_dir)
        for page in [root / "README.md", *sorted(root.glob("docs/*.md"))]:
            test = FileTest(suite, (*path, page.name), config, str(page))
            for features in re.findall(
                r"(?m)^<!-- requires: (.*) -->", page.read_text()
            ):
                test.requires += features.split()
            yield test

    def execute(self, test, lit_config):
        if not isinstance(test, FileTest):
            return super().execute(test, lit_config)
        python = "%torch_python" if "torch" in test.requires else "%python"
        command = f"{python} -m manual %s {test.config.build_dir}"
        return lit.TestRunner.executeShTest(test, lit_config, False, [], [command])
