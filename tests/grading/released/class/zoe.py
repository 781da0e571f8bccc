def pca_decode(C, D):
    return -C @ D.T
