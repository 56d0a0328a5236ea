void use(int *);

void pragmas(int *a) {
    while (a[0]) a[0]--;
#pragma scop
    while (a[1]) a[1]--;
#pragma omp parallel for
    for (int i = 0; i < 9; i++) a[i] = 0;
#pragma endscop
    while (a[2]) a[2]--;
}

void declarations(int *a) {
    while (a[0]) a[0]--;
    int inside = 1;
    while (a[1]) a[1] -= inside;
    int used_later = 1, *pointer_used_later = a;
    while (a[2]) a[2]--;
    int lives_on[1];
    while (a[3]) a = lives_on;
    typedef int type;
    while (a[4]) a[4]--;
    use(pointer_used_later + used_later);
}

void jumps(int *a) {
    switch (*a) {
    case 0:
        while (a[1]) a[1]--;
    case 1:
        while (a[2]) a[2]--;
        if (a[3]) break;
        while (a[3]) a[3]--;
        do { while (a[4]) a[4]--; } while (0);
    }
}

//> accepted the loops on lines [4] of pragmas
//> accepted the loops on lines [6, 8] of pragmas
//> accepted the loops on lines [10] of pragmas
//> accepted the loops on lines [14, 16] of declarations
//> accepted the loops on lines [18] of declarations
//> accepted the loops on lines [20] of declarations
//> accepted the loops on lines [22] of declarations
//> accepted the loops on lines [29] of jumps
//> accepted the loops on lines [31] of jumps
//> accepted the loops on lines [33, 34] of jumps
