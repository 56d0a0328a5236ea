#ifdef __cplusplus
extern "C" {
#endif

void fill(int n, double *values);
/* Gives the number of OpenMP devices. */
int square(int n, double *values);

#ifdef __cplusplus
}
#endif
