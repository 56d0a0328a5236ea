struct shape { int rows, pitch; };
struct image { const struct shape *shape; float *pixels; };

// The two loads of `shape` are one. What the body loads is reached only if there are rows.
void chain(const struct image *image) {
    for (int y = 0; y < image->shape->rows; y++) image->pixels[y * image->shape->pitch] = 0;
}

void under_a_guard(int n, int level, const float *gain, float *a) {
    for (int i = 0; i < n; i++) a[i] = level >= 10 ? *gain : 1;
}

void in_two_contexts(int n, int m, const float *gain, float *a, float *b) {
    for (int i = 0; i < n; i++) a[i] = *gain;
    for (int i = 5; i < m; i++) b[i] = *gain;
}

void under_a_condition_on_data(int n, const float *rare, float *a) {
    for (int i = 0; i < n; i++)
        if (a[i] < 0) a[i] = *rare;
}

// The store cannot keep the first iteration from loading `terms`. It could change `rows` before the second nest.
void after_a_store(const int *rows, const int *terms, const float *late, float *a) {
    for (int i = 0; i < *rows; i++) {
        a[i] = 0;
        for (int k = 0; k < *terms; k++) a[i] += k;
    }
    for (int i = 0; i < *rows; i++) a[i] *= *late;
}

// It is in an array that the loop writes, so it stays an access.
void not_invariant(int n, float *a) {
    for (int i = 1; i < n; i++) a[i] /= a[0];
}

void bound_is_written(int *a) {
    for (int i = 0; i < a[0]; i++) a[i] = 7;
}

//> // invariant_loads.c:6 in chain
//> parameters: image.shape.rows, image.shape.pitch
//> invariant load image.shape, context: true
//> invariant load image.shape.rows, context: true
//> invariant load image.pixels, context: 1 <= image.shape.rows
//> invariant load image.shape.pitch, context: 1 <= image.shape.rows
//> array image.pixels, strides in bytes: 4 * image.shape.pitch, 4
//> assume: what is written of image.pixels overlaps neither itself nor anything else
//> statement S0[y], line 6: 0 <= y and y <= image.shape.rows - 1
//>   write image.pixels[y][0]
//>
//> // invariant_loads.c:10 in under_a_guard
//> parameters: n, level
//> invariant load *gain, context: 1 <= n and 10 <= level
//> array a, strides in bytes: 4
//> assume: what is written of a overlaps neither itself nor anything else
//> statement S0[i], line 10: 0 <= i and i <= n - 1
//>   write a[i]
//>
//> // invariant_loads.c:14 in in_two_contexts
//> parameters: n, m
//> invariant load *gain, context: 1 <= n or 6 <= m
//> array a, strides in bytes: 4
//> assume: what is written of a overlaps neither itself nor anything else
//> array b, strides in bytes: 4
//> assume: what is written of b overlaps neither itself nor anything else
//> statement S0[i], line 14: 0 <= i and i <= n - 1
//>   write a[i]
//> statement S1[i], line 15: 5 <= i and i <= m - 1
//>   write b[i]
//>
//> // invariant_loads.c:19 in under_a_condition_on_data
//> parameters: n
//> invariant load *rare, probed, context: 1 <= n
//> array a, strides in bytes: 4
//> assume: what is written of a overlaps neither itself nor anything else
//> statement S0[i], line 20: 0 <= i and i <= n - 1
//>   read a[i]
//>   may write a[i]
//>
//> // invariant_loads.c:25 in after_a_store
//> parameters: *rows, *terms
//> invariant load *rows, context: true
//> invariant load *terms, context: 1 <= *rows
//> invariant load *late, probed, context: 1 <= *rows
//> array a, strides in bytes: 4
//> assume: what is written of a overlaps neither itself nor anything else
//> statement S0[i], line 26: 0 <= i and i <= *rows - 1
//>   write a[i]
//> statement S1[i, k], line 27: 0 <= i and i <= *rows - 1 and 0 <= k and k <= *terms - 1
//>   read a[i]
//>   write a[i]
//> statement S2[i], line 29: 0 <= i and i <= *rows - 1
//>   read a[i]
//>   write a[i]
//>
//> // invariant_loads.c:34 in not_invariant
//> parameters: n
//> array a, strides in bytes: 4
//> assume: what is written of a overlaps neither itself nor anything else
//> statement S0[i], line 34: 1 <= i and i <= n - 1
//>   read a[0]
//>   read a[i]
//>   write a[i]
//> invariant_loads.c:38:5: remark: loop stays on the host: its number of iterations is not known when it starts (line 38) [-Rpass-missed=offload]
