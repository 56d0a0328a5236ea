#include "attention_scores.h"
#include "baseline.h"

KERNEL score(int m, int n, int k, const float *queries, const float *keys, float scale, float *scores) {
    int j = thread_x(), i = thread_y(), b = blockIdx.z;
    if (i >= m || j >= n) return;
    float dot = 0;
    for (int d = 0; d < k; d++) dot += queries[(b * m + i) * k + d] * keys[(b * n + j) * k + d];
    scores[(b * m + i) * n + j] = scale * dot;
}

extern "C" void baseline(const Tensor *host_queries, const Tensor *host_keys, float scale, Tensor *host_scores) {
    int batches = host_scores->batches, m = host_scores->rows, n = host_scores->columns, k = host_queries->columns;
    auto queries = input(host_queries->data, batches * m * k), keys = input(host_keys->data, batches * n * k);
    auto scores = output(host_scores->data, batches * m * n);
    DeviceTimer timer;
#ifdef WITH_CUBLAS
    const float zero = 0;
    CUBLAS(cublasSgemmStridedBatched, CUBLAS_OP_T, CUBLAS_OP_N, n, m, k, &scale, keys, k, n * k, queries, k, m * k,
           &zero, scores, n, m * n, batches);
#else
    LAUNCH(score, threads(n, m, batches), m, n, k, queries, keys, scale, scores);
#endif
}
