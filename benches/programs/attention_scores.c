// A batch of scaled products Q K^T, with shapes in structs and an indexing helper.
// class: product
// tiny: 2 70 19
// small: 3 200 64
// medium: 16 768 128
// full: 32 1024 128
#include "attention_scores.h"
#include "bench.h"

static inline float *at(const Tensor *t, int batch, int row, int column) {
    return &t->data[((size_t)batch * t->rows + row) * t->columns + column];
}

void score(const Tensor *queries, const Tensor *keys, float scale, Tensor *scores) {
    for (int b = 0; b < scores->batches; b++)
        for (int i = 0; i < scores->rows; i++)
            for (int j = 0; j < scores->columns; j++) {
                float dot = 0;
                for (int d = 0; d < queries->columns; d++) dot += *at(queries, b, i, d) * *at(keys, b, j, d);
                *at(scores, b, i, j) = scale * dot;
            }
}

static Tensor random_tensor(int batches, int rows, int columns) {
    return (Tensor){batches, rows, columns, random_array(F32, (size_t)batches * rows * columns, -1, 1)};
}

int main(int argc, char **argv) {
    const int *size = read_sizes(argc, argv, "BATCHES TOKENS FEATURES");
    size_t batches = size[0], tokens = size[1], features = size[2];
    Tensor queries = random_tensor(batches, tokens, features);
    Tensor keys = random_tensor(batches, tokens, features);
    Tensor scores = random_tensor(batches, tokens, tokens);
    MEASURE(score, &queries, &keys, 0.3f, &scores);
    report_work(2.0 * batches * tokens * tokens * features, 4.0 * batches * tokens * (2 * features + tokens));
    report_result("scores", F32, scores.data, batches * tokens * tokens);
}
