"""A finished random program, and its text."""

import re
from dataclasses import dataclass, replace

from program import names, types

_NAME = re.compile(r"[%@]s\d+_\d+")


@dataclass(frozen=True)
class Sample:
    """Part of a function. Samples with different seeds can share one."""

    seed: int
    grid: list
    callees: list
    lines: list
    # What the lines compute.
    tensors: list
    # Each is a tensor and its split, which is None if that is to be inferred.
    arguments: list
    results: list
    donated: set
    # The values of the arguments and the tensors, by name.
    arrays: dict

    def narrowed(self, tensor):
        """The part that computes `tensor`."""
        needed = {tensor.name}

        def keep(texts, end_of_definitions):
            kept = []
            for text in reversed(texts):
                if needed & set(_NAME.findall(text.split(end_of_definitions)[0])):
                    needed.update(_NAME.findall(text))
                    kept.insert(0, text)
            return kept

        return replace(
            self,
            lines=keep(self.lines, "="),
            callees=keep(self.callees, "("),
            arguments=[pair for pair in self.arguments if pair[0].name in needed],
            results=[(tensor, dict(self.results).get(tensor))],
        )


def text_of(samples, is_sharded=True):
    """One function that does what all the samples do."""
    donated = set().union(*(sample.donated for sample in samples))

    def declare(tensor, split, may_donate=False):
        attributes = ["tok.donate"] * (may_donate and tensor.name in donated)
        if is_sharded and split is not None:
            attributes.append(f"tok.sharding = #tok.sharding<@grid, {split}>")
        return tensor.type + f" {{{', '.join(attributes)}}}" * bool(attributes)

    arguments = [pair for sample in samples for pair in sample.arguments]
    results = [pair for sample in samples for pair in sample.results]
    returned = [tensor for tensor, _ in results]
    parameters = [f"{x.name}: {declare(x, split, True)}" for x, split in arguments]
    body = "\n".join(line for sample in samples for line in sample.lines)
    text = "\n".join(
        [
            f"shard.grid @grid(shape = {'x'.join(map(str, samples[0].grid))})",
            *(callee for sample in samples for callee in sample.callees),
            "func.func @main(" + ",\n    ".join(parameters) + ")",
            "    -> (" + ",\n        ".join(declare(*r) for r in results) + ") {",
            "  " + body.replace("\n", "\n  "),
            f"  return {names(returned)} : {types(returned)}",
            "}\n",
        ]
    )
    if is_sharded:
        return text
    text = re.sub(r".*shard\.(grid|sharding) .*\n", "", text)
    return re.sub(r"shard\.shard (\S+) .* : (.*)", r"tensor.cast \1 : \2 to \2", text)
