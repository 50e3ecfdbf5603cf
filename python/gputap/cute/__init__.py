"""Named scopes for CuTe DSL kernels. docs/dsls.md describes them.

A kernel that uses any of these gets the default tap in hidden parameters.

    _scopes     what a kernel's author writes
    _kernel     adds the parameters and the shim's calls to the kernel that is being traced
    _fences     keeps those calls from serialising `wgmma` instructions
    _launch     makes the host's code ask libgputap for the tap at each launch
"""

from ._scopes import counter, lanes, mark, role, scope, wait

__all__ = ["counter", "lanes", "mark", "role", "scope", "wait"]
