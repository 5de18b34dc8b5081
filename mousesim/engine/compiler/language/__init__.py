"""The part of Python and NumPy that compiles, with Python's and NumPy's own meaning.

Numba supplies control flow, memory and linking. Its arithmetic differs from Python's in many
corners, so it is not used: every operator and call in a hook goes to a rule in this package. What
has no rule does not compile. A rule covers the ordinary case and guards it, and a guard that fails
hands the trial back to Python, which then gives its own result or its own error.
"""

from mousesim.engine.compiler.language import (  # noqa: F401  (they add their rules)
    arrays,
    containers,
    draws,
    indexing,
    recipes,
    routines,
    scalars,
    sequences,
    special,
    tables,
    ufuncs,
)
