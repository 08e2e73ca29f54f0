"""Reads a cubin's machine code, to count what PTX does not show."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

_INSTRUCTION = re.compile(r"/\*[0-9a-f]+\*/\s+(@\S+\s+)?([A-Z][\w.]*)([^;]*);")
_LABEL = re.compile(r"(\.L\w+):")
_KERNEL = re.compile(r"\.text\.(\w+):")


@dataclass(frozen=True)
class Instruction:
    opcode: str
    operands: str
    guard: str
    # That of a branch which comes here.
    label: str | None

    @property
    def is_load(self) -> bool:
        return self.opcode.startswith("LDG")

    @property
    def is_wide_load(self) -> bool:
        return self.is_load and ".128" in self.opcode

    def split_registers(self) -> tuple[list[str], list[str]]:
        """The registers that it writes, and those that it reads."""
        first, _, others = self.operands.partition(",")
        data = 4 if ".128" in self.opcode else 2 if ".64" in self.opcode else 1
        if self.opcode.startswith(("ST", "RED.", "BRA", "EXIT")):
            return [], _name_registers(self.guard + first) + _name_registers(
                others, data
            )
        width = 2 if ".WIDE" in self.opcode else data
        return _name_registers(first, width), _name_registers(self.guard + others)


def _name_registers(text: str, width: int = 1) -> list[str]:
    return [
        f"{kind}{int(number) + i}"
        for kind, number, pair in re.findall(r"\b(U?[RP])(\d+)(\.64)?", text)
        for i in range(2 if pair else width)
    ]


Code = list[Instruction]


def disassemble(cubin: Path, nvdisasm: str) -> dict[str, Code]:
    """Each kernel's instructions, without the padding at its end."""
    text = subprocess.check_output([nvdisasm, "--print-code", cubin], text=True)
    kernels: dict[str, Code] = {}
    code: Code = []
    label = None
    for line in text.splitlines():
        if found := _KERNEL.match(line):
            code = kernels[found[1]] = []
        elif found := _LABEL.match(line):
            label = found[1]
        elif found := _INSTRUCTION.search(line):
            guard, opcode, operands = found.groups("")
            if opcode != "NOP" and f"({label})" not in operands:
                code.append(Instruction(opcode, operands, guard, label))
            label = None
    return kernels


def find_streaming_loop(code: Code) -> Code:
    """The shortest loop with the most 16-byte loads, or else all the code."""
    starts = {f"({each.label})": i for i, each in enumerate(code) if each.label}
    loops = [
        code[start : end + 1]
        for end, branch in enumerate(code)
        for target, start in starts.items()
        if start <= end
        and branch.opcode.startswith("BRA")
        and target in branch.operands
    ]
    loops = [loop for loop in loops if count_wide_loads(loop)]
    return max(loops or [code], key=lambda loop: (count_wide_loads(loop), -len(loop)))


def count_wide_loads(code: Code) -> int:
    return sum(each.is_wide_load for each in code)


def number_trips(code: Code) -> list[tuple[Instruction, int]]:
    """For each load, the trips to memory that a thread has waited for before it.

    A thread issues the instructions in order, and waits at the first that reads what a
    load has yet to bring. Every branch counts as not taken.
    """
    ready: dict[str, int] = {}
    trips, loads = 0, []
    for each in code:
        written, read = each.split_registers()
        trips = max([trips, *(ready.get(register, 0) for register in read)])
        ready |= dict.fromkeys(written, trips + each.is_load)
        if each.is_load:
            loads.append((each, trips))
    return loads


def count_trips(code: Code) -> int:
    return max((trips + 1 for _, trips in number_trips(code)), default=0)


def count_loads_in_flight(code: Code) -> int:
    """The most 16-byte loads that share one trip."""
    trips = [trip for load, trip in number_trips(code) if load.is_wide_load]
    return max(map(trips.count, trips), default=0)


def count_loads_after_a_store(code: Code) -> int:
    """Only 16-byte accesses count, which leaves out the reports of bad data."""
    stores = (i for i, each in enumerate(code) if each.opcode.startswith("STG.E.128"))
    return count_wide_loads(code[next(stores, len(code)) :])
