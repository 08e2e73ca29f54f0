// RUN: tokir-opt %s --tok-lower-checks | FileCheck %s --implicit-check-not=tok.check

// Two checks share one branch, and only the first failure leaves its value.
// CHECK: module attributes {{.*}}first {} is bad{{.*}}
// CHECK-LABEL: func.func @two_checks(
// CHECK: %[[RECORD:.*]] = llvm.call @tokirRtGetBadDataRecord
// CHECK-DAG: %[[FIRST_FAILED:.*]] = arith.xori %arg0,
// CHECK-DAG: %[[SECOND_FAILED:.*]] = arith.xori %arg1,
// CHECK-DAG: %[[FAILED:.*]] = arith.ori %[[FIRST_FAILED]], %[[SECOND_FAILED]] :
// CHECK-DAG: %[[MESSAGE:.*]] = arith.select %[[FIRST_FAILED]],
// CHECK: scf.if %[[FAILED]] {
// CHECK: %[[EARLIER:.*]] = llvm.atomicrmw add %[[RECORD]],
// CHECK: %[[IS_FIRST:.*]] = arith.cmpi eq, %[[EARLIER]], %c0_i64
// CHECK-NEXT: scf.if %[[IS_FIRST]] {
// CHECK-NEXT: %[[FIELD:.*]] = llvm.getelementptr %[[RECORD]][1]
// CHECK-NEXT: llvm.store %[[MESSAGE]], %[[FIELD]] {
// CHECK-NEXT: %[[FIELD:.*]] = llvm.getelementptr %[[RECORD]][2]
// CHECK-NEXT: llvm.store %arg2, %[[FIELD]] {
// CHECK-NOT: scf.if
// CHECK: return %arg0, %arg1
func.func @two_checks(%first: i1, %second: i1, %value: i64) -> (i1, i1) {
  %0 = tok.check %first, %value {message = "first {} is bad"} : (i1, i64) -> i1
  %1 = tok.check %second, %value {message = "second {} is bad"} : (i1, i64) -> i1
  return %0, %1 : i1, i1
}

// In a CPU's task, each check is an unlikely branch of its own.
// CHECK-LABEL: func.func @task(
// CHECK: scf.parallel
// CHECK: %[[FAILED:.*]] = arith.xori %arg0
// CHECK: %[[UNLIKELY:.*]] = llvm.intr.expect %[[FAILED]], %false
// CHECK-NEXT: scf.if %[[UNLIKELY]]
// CHECK: llvm.atomicrmw
// CHECK: %[[FAILED:.*]] = arith.xori %arg1
// CHECK: %[[UNLIKELY:.*]] = llvm.intr.expect %[[FAILED]], %false
// CHECK-NEXT: scf.if %[[UNLIKELY]]
// CHECK: llvm.atomicrmw
func.func @task(%first: i1, %second: i1, %value: i64, %n: index) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  scf.parallel (%i) = (%zero) to (%n) step (%one) {
    %0 = tok.check %first, %value {message = "first {} is bad"} : (i1, i64) -> i1
    %1 = tok.check %second, %value {message = "second {} is bad"} : (i1, i64) -> i1
  }
  return
}
