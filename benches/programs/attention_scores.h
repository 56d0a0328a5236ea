typedef struct {
    int batches, rows, columns;
    float *data;
} Tensor;
