"""The fork server imports this first, to start and to end sooner."""

import atexit
import gc
import os

gc.set_threshold(100_000)  # its other imports make many objects and little garbage
atexit.register(os._exit, 0)  # it holds the command's pipes open, and taking torch apart takes a second
