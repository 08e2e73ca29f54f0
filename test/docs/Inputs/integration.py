from pathlib import Path

Path("program.mlir").write_text("""
func.func @main() {
  %x = arith.constant dense<[1.0, 3.0, 2.0]> : tensor<3xf32>
  %0:2 = tok.topk %x {k = 1} : (tensor<3xf32>) -> (tensor<1xf32>, tensor<1xi32>)
  %c0 = arith.constant 0 : index
  %one = arith.constant 1 : i32
  %best = tensor.extract %0#1[%c0] : tensor<1xi32>
  %is_right = arith.cmpi eq, %best, %one : i32
  cf.assert %is_right, "the wrong column"
  return
}""")
