import os

# The tests run side by side, on one thread each. These must be set before Keras is imported.
os.environ["TF_NUM_INTRAOP_THREADS"] = os.environ["TF_NUM_INTEROP_THREADS"] = "1"
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["PJRT_NPROC"] = "1"
os.environ["CUDA_VISIBLE_DEVICES"] = ""

import small_tasks  # noqa: E402, F401
