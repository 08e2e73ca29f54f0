"""A lit format in which one file is a test for each target that it names.

A line `TARGETS: cpu sm_80`, or `TARGETS: all`, names entries of targets.py, and
`%target` stands for each in turn. So a target that the machine lacks counts as
skipped, and hides no other.
"""

import re
from pathlib import Path

import lit.formats
import lit.Test
import lit.TestRunner

from targets import TARGETS


class TargetTest(lit.Test.Test):
    def __init__(self, test, target):
        *folders, name = test.path_in_suite
        path = (*folders, f"{name}:{target}")
        super().__init__(test.suite, path, test.config, test.getSourcePath())
        self.target = target
        self.requires += TARGETS[target].features

    def getSourcePath(self):
        return self.file_path


class ShTestPerTarget(lit.formats.ShTest):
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
