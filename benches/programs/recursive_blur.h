struct image {
    float *pixels;
    int width, height;
};
