"""What whole steps are made of, in which tokir's ops stand among upstream's."""

from dataclasses import dataclass

from workload import Workload

ELEMENT_MAP = "affine_map<(i, j) -> (i, j)>"
ROW_MAP = "affine_map<(i, j) -> (i)>"
COLUMN_MAP = "affine_map<(i, j) -> (j)>"


def zeros(name: str, kind: str) -> str:
    return f"""%{name}_value = arith.constant 0.0 : f32
  %{name}_empty = tensor.empty() : tensor<{kind}>
  %{name} = linalg.fill ins(%{name}_value : f32) outs(%{name}_empty : tensor<{kind}>)
      -> tensor<{kind}>"""


def elementwise(result: str, operand: str, kind: str, body: str) -> str:
    """A generic on a matrix of f32, whose `body` computes %y from %x."""
    lines, rows = "", ""
    if kind.startswith("?"):
        rows = f"{result}_rows"
        lines = f"""{result}_axis = arith.constant 0 : index
  {rows} = tensor.dim {operand}, {result}_axis : tensor<{kind}>
  """
    return f"""{lines}{result}_empty = tensor.empty({rows}) : tensor<{kind}>
  {result} = linalg.generic {{indexing_maps = [{ELEMENT_MAP}, {ELEMENT_MAP}],
                             iterator_types = ["parallel", "parallel"]}}
      ins({operand} : tensor<{kind}>) outs({result}_empty : tensor<{kind}>) {{
  ^bb0(%x: f32, %unused: f32):
    {body}
    linalg.yield %y : f32
  }} -> tensor<{kind}>"""


def divide(result: str, operand: str, kind: str, divisor: float) -> str:
    body = f"""%divisor = arith.constant {divisor} : f32
    %y = arith.divf %x, %divisor : f32"""
    return elementwise(result, operand, kind, body)


def loss_of(logits: str, kind: str, rows: int) -> str:
    """The loss, with the third argument as its targets."""
    per_row = f"tensor<{rows}xf32>"
    return f"""%r:2 = tok.cross_entropy {logits}, %a2
      : (tensor<{kind}>, tensor<{rows}xi64>) -> ({per_row}, {per_row})"""


@dataclass(frozen=True)
class Step(Workload):
    """Its `op` is several ops, with their types. The results are called %r."""

    @property
    def source(self) -> str:
        return self._function_of(self.op)
