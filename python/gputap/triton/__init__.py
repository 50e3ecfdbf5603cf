"""Named scopes for Triton and Gluon kernels. docs/triton.md describes them.

Triton compiles every kernel as if it had no scopes. While a trace is being taken, gputap compiles a
traced copy from the IR that Triton has kept, and launches that instead. The files are the steps:

    _scopes     leaves markers in the front end's IR, which Triton deletes as dead code
    _compile    finds the copy in the cache, or has another process run _build
    _build      runs the next three steps between the stages of Triton's compiler
    _anchors    makes the markers stores, which Triton's optimiser keeps, and tags each scope's code
    _placement  checks where the optimiser has left them
    _calls      replaces them with calls of the shim
    _launch     loads the copy, and puts it in the kernel's place
"""

import os

import triton

from . import _inductor
from ._scopes import scope, wait
from ._support import IS_KNOWN, KNOWN_VERSIONS, say

__all__ = ["scope", "wait"]

_inductor.install()
if IS_KNOWN:
    from . import _launch

    _launch.install()
else:
    os.environ.pop("_GPUTAP_KERNELS", None)  # or each child process would say it again
    say(
        f"Triton {triton.__version__} is not one that this gputap knows ({KNOWN_VERSIONS[0]} to "
        f"{KNOWN_VERSIONS[-1]}), so its kernels run untraced."
    )
