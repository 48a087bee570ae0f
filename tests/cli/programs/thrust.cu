#include <thrust/device_ptr.h>
#include <thrust/scan.h>

#include "check.cuh"

// Its blocks wait for those before them.
int main() {
  const int n = 50000;
  const thrust::device_ptr<int> data(upload(std::vector<int>(n, 3)));
  thrust::inclusive_scan(data, data + n, data);
  SAME(fetch(data.get() + n - 1), 3 * n);
  return verdict();
}
