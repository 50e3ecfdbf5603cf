"""Runs a function on a module once the program has imported it. `gputap run --kernels` has every
Python load a copy of this file, so it imports nothing of gputap's, and any Python 3 can read it."""

import sys

TYPE_CHECKING = False  # importing `typing` would slow every process's start
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType


def after_import(name: str, action: "Callable[[ModuleType], None]") -> None:
    if name in sys.modules:
        action(sys.modules[name])
    else:
        sys.meta_path.insert(0, _Finder(name, action))


class _Finder:
    """Finds the module as the other finders would, and adds a step to the end of its import."""

    def __init__(self, name: str, action: "Callable[[ModuleType], None]") -> None:
        self.name = name
        self.action = action
        self.is_asking = False  # another tool's finder may ask all the others in its turn

    def find_spec(
        self, name: str, path: "Sequence[str] | None", target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name != self.name or self.is_asking:
            return None

        self.is_asking = True
        try:
            finders = (finder for finder in sys.meta_path if hasattr(finder, "find_spec"))
            spec = next(filter(None, (f.find_spec(name, path, target) for f in finders)), None)
        finally:
            self.is_asking = False

        if spec and spec.loader and spec.origin:
            execute = spec.loader.exec_module

            def execute_and_act(module: "ModuleType") -> None:
                execute(module)
                if module.__name__ == name:  # a loader may serve several modules
                    self.action(module)

            spec.loader.exec_module = execute_and_act  # type: ignore[method-assign]
        return spec
