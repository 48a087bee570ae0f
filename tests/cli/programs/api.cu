#include <cooperative_groups.h>

#include <numeric>

#include "check.cuh"

__constant__ int weights[4];
__device__ int table[3] = {7, 8, 9};
__device__ int* middle = &table[1];
__managed__ int tally = 5;

struct Node {
  int value;
  Node* next;
};

struct Shape {
  __device__ virtual int sides() const { return 3; }
};
struct Square : Shape {
  __device__ int sides() const override { return 4; }
};

__global__ void add(int* data, int n, int amount) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) data[i] += amount;
}
__global__ void use_symbols(int* out) {
  *out = weights[2] * *middle + tally;
  table[0] += 1;
  tally = 11;
}
__global__ void walk(const Node* node, int* sum) {
  for (; node != nullptr; node = node->next) *sum += node->value;
}
__global__ void follow(int* const* rows, int* out) { out[threadIdx.x] = rows[threadIdx.x][1]; }
__global__ void construct(Shape* place, bool square) { square ? new (place) Square : new (place) Shape; }
__global__ void ask(const Shape* shape, int* out) { *out = shape->sides(); }
__global__ void sample(cudaTextureObject_t image, float x, float y, float* out) { *out = tex2D<float>(image, x, y); }
__global__ void sample_linear(cudaTextureObject_t line, int i, float* out) { *out = tex1Dfetch<float>(line, i); }
__global__ void sample_volume(cudaTextureObject_t volume, float* out) { *out = tex3D<float>(volume, 1.5f, 0.5f, 1.5f); }
__global__ void paint(cudaSurfaceObject_t image) { surf2Dwrite(42.0f, image, threadIdx.x * 4, 1); }
__global__ void two_phases(int* data) {
  data[blockIdx.x] = blockIdx.x;
  cooperative_groups::this_grid().sync();
  data[gridDim.x + blockIdx.x] = data[gridDim.x - 1 - blockIdx.x];
}
__global__ void __launch_bounds__(128) roomy(int* out) {
  extern __shared__ int room[];
  __shared__ int own[100];
  own[threadIdx.x] = room[15000 + threadIdx.x] = threadIdx.x;
  __syncthreads();
  *out = own[3] + room[15004];
}

void memory() {
  int *data = upload(std::vector<int>(1000, 1)), host[4] = {}, *managed, *pinned;
  add<<<32, 32>>>(data, 1000, 2);
  OK(cudaMemset(data + 1, 0xFF, 4));
  OK(cudaMemcpy(data + 2, data + 1, 4, cudaMemcpyDeviceToDevice));
  SAME(fetch(data + 999), 3), SAME(fetch(data + 2), -1);
  FAILS(cudaMemcpy(host, data + 999, 1 << 30, cudaMemcpyDeviceToHost), cudaErrorInvalidValue);
  FAILS(cudaMemcpy(host, data, 4, cudaMemcpyHostToDevice), cudaErrorInvalidValue);
  FAILS(cudaMemcpy(host, data, 4, cudaMemcpyKind(9)), cudaErrorInvalidMemcpyDirection);
  FAILS(cudaFree(host), cudaErrorInvalidValue);
  FAILS(cudaMalloc(&pinned, size_t{1} << 42), cudaErrorMemoryAllocation);
  OK(cudaFree(data));
  FAILS(cudaFree(data), cudaErrorInvalidValue);

  OK(cudaMallocManaged(&managed, 16));
  OK(cudaMallocHost(&pinned, 16));
  std::vector<int> own(2048, 6);
  OK(cudaHostRegister(own.data(), 8192, cudaHostRegisterMapped));
  FAILS(cudaHostRegister(own.data(), 8192, 0), cudaErrorHostMemoryAlreadyRegistered);
  managed[3] = 4, pinned[3] = 5;
  for (int* reached : {managed, pinned, own.data()}) add<<<1, 4>>>(reached, 4, 10);
  OK(cudaDeviceSynchronize());
  SAME(managed[3], 14), SAME(pinned[3], 15), SAME(own[3], 16);
  cudaPointerAttributes kind;
  OK(cudaPointerGetAttributes(&kind, managed + 1)), SAME(kind.type, cudaMemoryTypeManaged);
  OK(cudaPointerGetAttributes(&kind, pinned)), SAME(kind.type, cudaMemoryTypeHost);
  OK(cudaPointerGetAttributes(&kind, host)), SAME(kind.type, cudaMemoryTypeUnregistered);
  OK(cudaHostUnregister(own.data()));

  size_t pitch;
  const int rows[2][3] = {{1, 2, 3}, {4, 5, 6}};
  OK(cudaMallocPitch(&data, &pitch, 12, 2)), SAME(pitch, 512);
  OK(cudaMemcpy2D(data, pitch, rows, 12, 12, 2, cudaMemcpyHostToDevice)), SAME(fetch(data + 129), 5);
  FAILS(cudaMemcpy2D(data, pitch, rows, 8, 12, 2, cudaMemcpyHostToDevice), cudaErrorInvalidPitchValue);
}

void symbols_and_pointers() {
  int *out = upload(std::vector<int>(2)), three = 3, first = 0;
  OK(cudaMemcpyToSymbol(weights, &three, 4, 8));
  SAME(tally++, 5);
  use_symbols<<<1, 1>>>(out);
  OK(cudaMemcpyFromSymbol(&first, table, 4));
  SAME(fetch(out), 3 * 8 + 6), SAME(first, 8), SAME(tally, 11);
  FAILS(cudaMemcpyToSymbol(weights, &three, 4, 16), cudaErrorInvalidValue);
  FAILS(cudaMemcpyToSymbol(three, &three, 4), cudaErrorInvalidSymbol);

  Node* head = nullptr;
  for (int value : {1, 20, 300}) head = upload(std::vector{Node{value, head}});
  walk<<<1, 1>>>(head, out + 1);
  SAME(fetch(out + 1), 321);
  follow<<<1, 2>>>(upload(std::vector{upload(std::vector{1, 2}), upload(std::vector{3, 4, 5}) + 1}), out);
  SAME(fetch(out), 2), SAME(fetch(out + 1), 5);
  Shape* shape = reinterpret_cast<Shape*>(upload(std::vector<long>(1)));
  construct<<<1, 1>>>(shape, true);
  ask<<<1, 1>>>(shape, out);
  SAME(fetch(out), 4);
}

void images() {
  std::vector<float> texels(256);
  std::iota(texels.begin(), texels.end(), 0.0f);
  float *out = upload(std::vector<float>(1)), *linear = upload(texels);
  const cudaChannelFormatDesc floats = cudaCreateChannelDesc<float>();
  cudaResourceDesc resource{cudaResourceTypeArray};
  cudaTextureDesc sampling{{cudaAddressModeClamp, cudaAddressModeClamp, cudaAddressModeClamp}, cudaFilterModeLinear};
  cudaTextureObject_t texture;
  cudaSurfaceObject_t surface;
  OK(cudaMallocArray(&resource.res.array.array, &floats, 16, 16, cudaArraySurfaceLoadStore));
  OK(cudaMemcpy2DToArray(resource.res.array.array, 0, 0, texels.data(), 64, 64, 16, cudaMemcpyHostToDevice));
  OK(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
  OK(cudaCreateSurfaceObject(&surface, &resource));
  sample<<<1, 1>>>(texture, 2.0f, 2.5f, out), SAME(fetch(out), 33.5);
  paint<<<1, 16>>>(surface);
  sample<<<1, 1>>>(texture, -3.0f, 1.5f, out), SAME(fetch(out), 42);

  cudaMemcpy3DParms copy{};
  OK(cudaMalloc3DArray(&resource.res.array.array, &floats, copy.extent = {4, 2, 3}));
  copy.dstArray = resource.res.array.array, copy.srcPtr = {texels.data(), 16, 4, 2}, copy.kind = cudaMemcpyDefault;
  OK(cudaMemcpy3D(&copy));
  OK(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
  sample_volume<<<1, 1>>>(texture, out), SAME(fetch(out), 9);

  resource.resType = cudaResourceTypePitch2D, resource.res.pitch2D = {linear, floats, 10, 8, 128};
  OK(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
  sample<<<1, 1>>>(texture, 20.5f, 1.5f, out), SAME(fetch(out), 41);
  resource.resType = cudaResourceTypeLinear, resource.res.linear = {linear + 128, floats, 512}, sampling = {};
  OK(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
  sample_linear<<<1, 1>>>(texture, 3, out), SAME(fetch(out), 131);
}

void launches() {
  cudaDeviceProp device;
  cudaFuncAttributes attributes;
  int *data = upload(std::vector<int>(16)), number;
  OK(cudaGetDeviceProperties(&device, 0));
  OK(cudaDeviceGetAttribute(&number, cudaDevAttrMultiProcessorCount, 0)), SAME(number, device.multiProcessorCount);
  SAME(device.major, 9), SAME(device.warpSize, 32), SAME(device.maxThreadsDim[2], 64), SAME(device.clusterLaunch, 1);
  SAME(device.sharedMemPerBlock, 49152), SAME(device.sharedMemPerBlockOptin, 232448), SAME(device.maxTexture3D[2], 16384);
  SAME(device.maxThreadsPerMultiProcessor, 2048), SAME(device.regsPerMultiprocessor, 65536);
  FAILS(cudaSetDevice(99), cudaErrorInvalidDevice);
  OK(cudaFuncGetAttributes(&attributes, roomy));
  SAME(attributes.sharedSizeBytes, 400), SAME(attributes.maxThreadsPerBlock, 128), SAME(attributes.ptxVersion, 90);
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&number, add, 192, 0)), SAME(number, 10);

  add<<<1, 2048>>>(data, 1, 1), SAME(cudaGetLastError(), cudaErrorInvalidValue);
  add<<<0, 32>>>(data, 1, 1), SAME(cudaGetLastError(), cudaErrorInvalidValue);
  roomy<<<1, 256>>>(data), SAME(cudaGetLastError(), cudaErrorInvalidValue);
  roomy<<<1, 32, 65536>>>(data), SAME(cudaGetLastError(), cudaErrorInvalidValue);
  OK(cudaFuncSetAttribute(roomy, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536));
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&number, roomy, 32, 65536)), SAME(number, 3);
  roomy<<<1, 32, 65536>>>(data), SAME(fetch(data), 7);

  void* arguments[] = {&data};
  OK(cudaLaunchCooperativeKernel(two_phases, 8, 1, arguments)), SAME(fetch(data + 8), 7);
  FAILS(cudaLaunchCooperativeKernel(two_phases, 100000, 1, arguments), cudaErrorCooperativeLaunchTooLarge);
}

void streams_and_graphs() {
  cudaStream_t first, second;
  cudaEvent_t fork, join;
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  int *data, calls = 0;
  float milliseconds;
  size_t nodes;
  OK(cudaStreamCreate(&first)), OK(cudaStreamCreate(&second)), OK(cudaEventCreate(&fork)), OK(cudaEventCreate(&join));
  FAILS(cudaEventElapsedTime(&milliseconds, fork, join), cudaErrorInvalidResourceHandle);
  OK(cudaMallocAsync(&data, 8, first)), OK(cudaMemsetAsync(data, 0, 8, first));

  OK(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
  add<<<1, 2, 0, first>>>(data, 2, 1);
  OK(cudaEventRecord(fork, first)), OK(cudaStreamWaitEvent(second, fork));
  add<<<1, 1, 0, second>>>(data + 1, 1, 10);
  OK(cudaEventRecord(join, second)), OK(cudaStreamWaitEvent(first, join));
  OK(cudaLaunchHostFunc(first, [](void* count) { ++*static_cast<int*>(count); }, &calls));
  OK(cudaStreamEndCapture(first, &graph));
  OK(cudaGraphGetNodes(graph, nullptr, &nodes)), SAME(nodes, 3), SAME(fetch(data), 0);
  OK(cudaGraphInstantiate(&executable, graph)), OK(cudaGraphDestroy(graph));
  for (int turn = 0; turn < 3; ++turn) OK(cudaGraphLaunch(executable, second));
  OK(cudaStreamSynchronize(second));
  SAME(fetch(data), 3), SAME(fetch(data + 1), 33), SAME(calls, 3);

  OK(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
  FAILS(cudaStreamSynchronize(first), cudaErrorStreamCaptureUnsupported);
  FAILS(cudaStreamEndCapture(first, &graph), cudaErrorStreamCaptureInvalidated);
  OK(cudaFreeAsync(data, first));
}

int main() {
  memory();
  symbols_and_pointers();
  images();
  launches();
  streams_and_graphs();
  return verdict();
}
