// Plays the scene that its first argument names.
#include <cassert>
#include <cstdlib>
#include <string>

#include "check.cuh"

__global__ void greet(const char* name, double real) {
  printf("%d: %5.2f %s %-3x| %lld %c %*d%%\n", threadIdx.x, real, name, 255, 1LL << 40, 'z', 3, -7);
}
__global__ void insist(int limit) { assert(threadIdx.x < limit); }
__global__ void scale(float* data, float factor, int stride) {
  data[(blockIdx.x * blockDim.x + threadIdx.x) * stride] *= factor;
}
__global__ void gather(float* out, const float* in, const int* index) { out[threadIdx.x] = in[index[threadIdx.x]]; }

float between(cudaEvent_t start, cudaEvent_t end) {
  float milliseconds = 0;
  OK(cudaEventSynchronize(end)), OK(cudaEventElapsedTime(&milliseconds, start, end));
  return 1e3f * milliseconds;
}

// Prints the microseconds of a kernel, of a copy, and of the two in one stream and in two.
void events(float* data) {
  cudaEvent_t marks[5];
  cudaStream_t streams[2];
  char *pinned, *other;
  for (cudaEvent_t& mark : marks) OK(cudaEventCreate(&mark));
  for (cudaStream_t& stream : streams) OK(cudaStreamCreate(&stream));
  OK(cudaMallocHost(&pinned, 1 << 20)), OK(cudaMalloc(&other, 1 << 20));
  cudaEventRecord(marks[0]);
  for (int turn = 0; turn < 4; ++turn) {
    if (turn != 1) scale<<<64, 256, 0, streams[0]>>>(data, 2, 1);
    if (turn != 0) cudaMemcpyAsync(other, pinned, 1 << 20, cudaMemcpyDefault, streams[turn == 3]);
    cudaEventRecord(marks[turn + 1]);
    printf("%f ", between(marks[turn], marks[turn + 1]));
  }
}

// Only a change of the index can change the time.
void repeats(float* data) {
  std::vector<int> index(32);
  int* on_device = upload(index);
  for (int turn = 0; turn < 12; ++turn) {
    if (turn == 8) index[5] = 4096;
    OK(cudaMemcpy(on_device, index.data(), 128, cudaMemcpyDefault));
    scale<<<64, 256>>>(data, turn, turn < 10 ? 1 : 32);
    gather<<<1, 32>>>(data + 64, data + 128, on_device);
  }
}

int main(int count, char** words) {
  const std::string scene = words[1];
  float* data = upload(std::vector<float>(1 << 19, 1));
  if (scene == "echo") {
    for (int n = 2; n < count; ++n) printf("[%s]", words[n]);
    for (int letter; (letter = getchar()) != EOF;) putchar(letter);
    return 7;
  }
  if (scene == "print") {
    greet<<<1, 2>>>(upload(std::vector{'h', 'i', '\0'}), 1.5);
    printf("launched\n");
  }
  if (scene == "assert") {
    insist<<<1, 4>>>(3);
    SAME(cudaDeviceSynchronize(), cudaErrorAssert), SAME(cudaMalloc(&data, 4), cudaErrorAssert);
    return failures;
  }
  if (scene == "freed") cudaFree(data);
  if (scene == "overrun" || scene == "freed") scale<<<65, 256>>>(data, 2, 32);
  if (scene == "dereference") printf("%f", *data);
  if (scene == "lacking") cudaIpcGetMemHandle(nullptr, data);
  if (scene == "events") events(data);
  if (scene == "repeats") repeats(data);
  return verdict();
}
