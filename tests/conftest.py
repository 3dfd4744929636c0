import os

# As the command does. Several test workers share the cores, and waiting BLAS threads would burn them.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
