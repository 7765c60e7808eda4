"""Turns Python's garbage collector off in the environment in which the scenarios run pytest.

Those processes live for a fraction of a second, and would spend a third of it on looking for cycles.
"""

import atexit
import gc

gc.disable()
# pytest asks for several collections as it ends, and the interpreter for one more.
gc.collect = lambda generation=2: 0
atexit.register(gc.freeze)
