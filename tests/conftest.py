import gc
import os
import tempfile

os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")  # as in the workers
gc.set_threshold(100_000)  # as in the commands: with torch loaded, frequent collections are slow
os.environ.pop("TQDM_DISABLE", None)
CACHE = tempfile.TemporaryDirectory()
os.environ["SKEWBENCH_CACHE"] = CACHE.name

from hypothesis import settings  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")
