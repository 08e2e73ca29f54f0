// Ordinary CUDA kernels. nvcc-kernels.py holds their answers.

#define KERNEL extern "C" __global__ void

constexpr unsigned allLanes = 0xffffffff;

KERNEL saxpy(int n, float a, const float4 *__restrict__ x, float4 *y) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n;
       i += gridDim.x * blockDim.x)
    y[i] = {a * x[i].x + y[i].x, a * x[i].y + y[i].y, a * x[i].z + y[i].z,
            a * x[i].w + y[i].w};
}

KERNEL transpose(const short *in, short *out, int rows, int columns) {
  __shared__ short tile[16][17];
  int x = threadIdx.x, y = threadIdx.y;
  int row = blockIdx.y * 16, column = blockIdx.x * 16;
  if (row + y < rows && column + x < columns)
    tile[y][x] = in[(row + y) * columns + column + x];
  __syncthreads();
  if (row + x < rows && column + y < columns)
    out[(column + y) * rows + row + x] = tile[x][y];
}

KERNEL scan(int *data) {
  __shared__ int totals[32];
  int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  int sum = data[threadIdx.x];
  for (int distance = 1; distance < 32; distance *= 2) {
    int earlier = __shfl_up_sync(allLanes, sum, distance);
    if (lane >= distance)
      sum += earlier;
  }
  if (lane == 31)
    totals[warp] = sum;
  __syncthreads();
  for (int i = 0; i < warp; ++i)
    sum += totals[i];
  data[threadIdx.x] = sum;
}

KERNEL bitonicSort(long long *data) {
  extern __shared__ long long keys[];
  unsigned i = threadIdx.x;
  keys[i] = data[i];
  __syncthreads();
  for (unsigned size = 2; size <= blockDim.x; size *= 2)
    for (unsigned stride = size / 2; stride; stride /= 2) {
      unsigned j = i ^ stride;
      if (j > i && (keys[i] > keys[j]) == !(i & size)) {
        long long key = keys[i];
        keys[i] = keys[j];
        keys[j] = key;
      }
      __syncthreads();
    }
  data[i] = keys[i];
}

KERNEL histogram(const unsigned char *values, unsigned *bins, float *total,
                 int *largest) {
  __shared__ unsigned local[256];
  local[threadIdx.x] = 0;
  __syncthreads();
  int value = values[blockIdx.x * 256 + threadIdx.x];
  atomicAdd(&local[value], 1);
  atomicAdd(total, value);
  for (int seen = INT_MIN, old; value > seen; seen = old)
    if ((old = atomicCAS(largest, seen, value)) == seen)
      break;
  __syncthreads();
  atomicAdd(&bins[threadIdx.x], local[threadIdx.x]);
}

KERNEL warpWide(const int *in, int (*out)[32]) {
  int lane = threadIdx.x, x = in[lane];
  out[0][lane] = __shfl_sync(allLanes, x, 3, 8);
  out[1][lane] = __shfl_down_sync(allLanes, x, 3, 16);
  out[2][lane] = __shfl_up_sync(allLanes, x, 1, 4);
  out[3][lane] = __shfl_xor_sync(allLanes, x, 5);
  out[4][lane] = __ballot_sync(allLanes, x < 0);
  out[5][lane] = __match_any_sync(allLanes, x);
  out[6][lane] = __reduce_min_sync(allLanes, x);
  out[7][lane] = __reduce_add_sync(lane < 16 ? 0xffff : 0xffff0000, x);
  out[8][lane] = __any_sync(allLanes, x < 0) + 2 * __all_sync(allLanes, x < 0);
}

KERNEL blockVotes(int *out) {
  out[0] = __syncthreads_count(threadIdx.x % 3 == 0);
  out[1] = __syncthreads_and(threadIdx.x != 70);
  out[2] = __syncthreads_or(threadIdx.x == 70);
  out[3] = __syncthreads_and(threadIdx.x < 100);
}

KERNEL collatz(int *steps) {
  int count = 0;
  for (long long n = threadIdx.x + 1; n != 1; ++count) {
    if (n % 2 == 0) {
      n /= 2;
      continue;
    }
    n = 3 * n + 1;
  }
  steps[threadIdx.x] = count;
}

struct Pair {
  char tag;
  double value;
};

__device__ __noinline__ int fibonacci(int n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

__device__ __noinline__ Pair scale(Pair pair, const int *factor) {
  return {char(pair.tag + 1), pair.value * *factor};
}

__constant__ int primes[] = {2, 3, 5, 7};
__device__ int squares[6] = {0, 1, 4, 9};
__device__ int *fromFour = squares + 2;

// `scale` gets a generic pointer into each kind of memory.
KERNEL calls(Pair pair, double *out) {
  __shared__ int shared[32];
  int i = threadIdx.x, local[12];
  for (int j = 0; j < 12; ++j)
    local[j] = fibonacci(j);
  shared[i] = i;
  __syncwarp();
  const int *factors[] = {&local[i % 12], &shared[31 - i], &primes[i / 8],
                          &fromFour[i / 8]};
  Pair scaled = scale(pair, factors[i % 4]);
  out[i] = scaled.value + scaled.tag + fibonacci(i % 7);
}

template <typename T>
__device__ void applyFunctions(const T *in, T *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  T x = in[i], y = fabs(x);
  T results[] = {exp(x),  log(y), log1p(y),        sqrt(y),
                 tanh(x), erf(x), rsqrt(y),        sin(x),
                 cos(x),  1 / x,  pow(y, T(0.75)), fmod(x, T(3))};
  for (int j = 0; j < 12; ++j)
    out[i * 12 + j] = results[j];
}

KERNEL functions32(const float *in, float *out) { applyFunctions(in, out); }
KERNEL functions64(const double *in, double *out) { applyFunctions(in, out); }

#define MMA(shape, type, factors)                                              \
  asm("mma.sync.aligned." shape ".row.col.f32." type "." type ".f32 "          \
      "{%0, %1, %2, %3}, " factors ", {%0, %1, %2, %3};"                       \
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])                         \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))

// Adds `left * right` to `sums`, which is 16 x 8. The indices are those of the
// PTX manual's "Matrix Fragments for mma.m16n8k16", whose first halves are
// those for m16n8k8.
KERNEL matrixProduct(const unsigned short (*left)[16],
                     const unsigned short (*right)[8], float (*sums)[8],
                     int depth, int isBfloat) {
  int group = threadIdx.x >> 2, inGroup = threadIdx.x % 4;
  unsigned a[4] = {}, b[2] = {};
  float c[4];
  for (int i = 0; i < 8; ++i) {
    int row = i < 2 || (4 <= i && i < 6) ? group : group + 8;
    int column = inGroup * 2 + (i & 1) + (i < 4 ? 0 : 8);
    a[i / 2] |= unsigned(left[row][column]) << i % 2 * 16;
  }
  for (int i = 0; i < 4; ++i) {
    int row = inGroup * 2 + (i & 1) + (i < 2 ? 0 : 8);
    b[i / 2] |= unsigned(right[row][group]) << i % 2 * 16;
    c[i] = sums[i < 2 ? group : group + 8][inGroup * 2 + (i & 1)];
  }
  if (depth == 8 && isBfloat)
    MMA("m16n8k8", "bf16", "{%4, %5}, {%8}");
  else if (depth == 8)
    MMA("m16n8k8", "f16", "{%4, %5}, {%8}");
  else if (isBfloat)
    MMA("m16n8k16", "bf16", "{%4, %5, %6, %7}, {%8, %9}");
  else
    MMA("m16n8k16", "f16", "{%4, %5, %6, %7}, {%8, %9}");
  for (int i = 0; i < 4; ++i)
    sums[i < 2 ? group : group + 8][inGroup * 2 + (i & 1)] = c[i];
}
