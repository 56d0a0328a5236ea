// Past six remainders, a condition counts as one on data.
void many_remainders(int n, char *a) {
    for (int i = 0; i < n; i++) {
        if (i % 2 == 0) a[i] = 2;
        if (i % 3 == 0) a[i] = 3;
        if (i % 5 == 0) a[i] = 5;
        if (i % 7 == 0) a[i] = 7;
        if (i % 11 == 0) a[i] = 11;
        if (i % 13 == 0) a[i] = 13;
        if (i % 17 == 0) a[i] = 17;
    }
}

struct wide { float members[13]; };

// So many stores in a row are one statement.
void many_stores(int n, struct wide *a) {
    for (int i = 0; i < n; i++) a[i] = (struct wide){0};
}

//> // limits.c:3 in many_remainders
//> parameters: n
//> array a, strides in bytes: 1
//> assume: what is written of a overlaps neither itself nor anything else
//> statement S0[i], line 4: i = 2 * floor_div(i, 2) and 0 <= i and i <= n - 1
//>   write a[i]
//> statement S1[i], line 5: i = 3 * floor_div(i, 3) and 0 <= i and i <= n - 1
//>   write a[i]
//> statement S2[i], line 6: i = 5 * floor_div(i, 5) and 0 <= i and i <= n - 1
//>   write a[i]
//> statement S3[i], line 7: i = 7 * floor_div(i, 7) and 0 <= i and i <= n - 1
//>   write a[i]
//> statement S4[i], line 8: i = 11 * floor_div(i, 11) and 0 <= i and i <= n - 1
//>   write a[i]
//> statement S5[i], line 9: i = 13 * floor_div(i, 13) and 0 <= i and i <= n - 1
//>   write a[i]
//> statement S6[i], line 10: 0 <= i and i <= n - 1
//>   may write a[i]
//>
//> // limits.c:18 in many_stores
//> parameters: n
//> array a, strides in bytes: 52, 4
//> assume: what is written of a overlaps neither itself nor anything else
//> statement S0[i], line 18: 0 <= i and i <= n - 1
//>   write a[i][0]
//>   write a[i][1]
//>   write a[i][2]
//>   write a[i][3]
//>   write a[i][4]
//>   write a[i][5]
//>   write a[i][6]
//>   write a[i][7]
//>   write a[i][8]
//>   write a[i][9]
//>   write a[i][10]
//>   write a[i][11]
//>   write a[i][12]
