struct __polygpu_site { const char *file, *function; long line; };
void __polygpu_omp_register(const void *image, long count, const char *const *symbols, void *const *addresses);
long __polygpu_omp_device(const struct __polygpu_site *, long device);
long __polygpu_omp_enter(const struct __polygpu_site *, long device, long count, void **bases, void *const *pointers,
                         const long *sizes, const long *types, const char *const *names);
long __polygpu_omp_exit(const struct __polygpu_site *, long device, long count, void **bases, void *const *pointers,
                        const long *sizes, const long *types, const char *const *names);
long __polygpu_omp_update(const struct __polygpu_site *, long device, long count, void **bases, void *const *pointers,
                          const long *sizes, const long *types, const char *const *names);
void __polygpu_omp_wait(long ticket);
struct __polygpu_launch {
    const void *image; const char *kernel; long teams, thread_limit, threads, iterations;
    const void *scheduled_code, *scheduled_image; long threads_share_iterations;
};
long __polygpu_omp_target(const struct __polygpu_site *, long device, long count, void **bases, void *const *pointers,
                          const long *sizes, const long *types, const char *const *names,
                          const struct __polygpu_launch *);
