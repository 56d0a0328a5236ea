// The test refuses 7001 with its location, 7002 for good, and 7003 with no location.
void use(int);
static int refused(void) { return 7001; }

void untranslatable_between(int *a) {
    a[0] = 0;
    while (a[1]) a[1]--;
    a[2] = 0;
    if (a[3]) while (a[3]) a[3]--;
    use(0);
    while (a[4]) a[4]--;
    a[5] = 0;
}

void refused_in_the_middle(int *a) {
    while (a[0]) a[0]--;
    while (a[1]) a[1]--;
    while (a[2]) {
        while (a[3]) a[3]--;
        a[2] = 7001;
        while (a[4]) a[4]--;
    }
    while (a[5]) a[5]--;
}

void refused_in_a_callee(int *a) {
    while (a[0]) a[0]--;
    while (a[1]) a[1]--;
    while (a[2]) a[2] = refused();
}

void refused_for_good(int *a) {
    while (a[0]) a[0]--;
    while (a[1])
        while (a[2]) a[2] = 7002;
}

void refused_somewhere(int *a) {
    while (a[0]) a[0] = 7003;
    while (a[1]) a[1]--;
    while (a[2]) a[2]--;
    while (a[3]) a[3]--;
}

//> accepted the loops on lines [7, 9] of untranslatable_between
//> accepted the loops on lines [11] of untranslatable_between
//> refused the loops on lines [16, 17, 18, 19, 21, 23] of refused_in_the_middle
//> accepted the loops on lines [16, 17] of refused_in_the_middle
//> refused the loops on lines [18, 19, 21] of refused_in_the_middle
//> refused the loops on lines [19, 21] of refused_in_the_middle
//> accepted the loops on lines [19] of refused_in_the_middle
//> accepted the loops on lines [21] of refused_in_the_middle
//> accepted the loops on lines [23] of refused_in_the_middle
//> refused the loops on lines [27, 28, 29] of refused_in_a_callee
//> accepted the loops on lines [27, 28] of refused_in_a_callee
//> refused the loops on lines [29] of refused_in_a_callee
//> refused the loops on lines [33, 34, 35] of refused_for_good
//> refused the loops on lines [39, 40, 41, 42] of refused_somewhere
//> refused the loops on lines [39, 40] of refused_somewhere
//> refused the loops on lines [39] of refused_somewhere
//> accepted the loops on lines [40] of refused_somewhere
//> accepted the loops on lines [41] of refused_somewhere
//> accepted the loops on lines [42] of refused_somewhere
//> splitting.c:18:5: remark: loop stays on the host: the test refuses it (line 20) [-Rpass-missed=offload]
//> splitting.c:29:5: remark: loop stays on the host: the test refuses it (line 3) [-Rpass-missed=offload]
//> splitting.c:33:5: remark: loop stays on the host: the test refuses it (line 35) [-Rpass-missed=offload]
//> splitting.c:34:5: remark: loop stays on the host: the test refuses it (line 35) [-Rpass-missed=offload]
//> splitting.c:35:9: remark: loop stays on the host: the test refuses it (line 35) [-Rpass-missed=offload]
//> splitting.c:39:5: remark: loop stays on the host: the test refuses it [-Rpass-missed=offload]
