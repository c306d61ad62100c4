"""Build the compiled core, and install `replay/` as `streamnb.replay`."""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

# Double-double arithmetic needs every product rounded on its own, so no fused contraction.
FLAGS = [] if sys.platform == "win32" else ["-O2", "-g0", "-ffp-contract=off", "-Wno-unused"]

DIRECTIVES = {
    "language_level": 3,
    "auto_pickle": False,
    "boundscheck": False,
    "cdivision": True,
    "initializedcheck": False,
    "wraparound": False,
}
# A .py file with a .pxd beside it takes its C types from there, and otherwise behaves as Python.
PYTHON_DIRECTIVES = {"language_level": 3, "auto_pickle": False, "annotation_typing": False}

# These let the compiler vectorise short loops over doubles. None of them changes a result.
VECTORISE = ["-ftree-vectorize", "-fpeel-loops", "-fno-math-errno", "-fno-trapping-math"]


def compiled(paths: list[Path], directives: dict[str, object]) -> list[Extension]:
    extensions = [
        Extension(
            "streamnb." + ".".join(path.with_suffix("").parts).removeprefix("streamnb."),
            [path.as_posix()],
            extra_compile_args=FLAGS + VECTORISE if FLAGS else [],
        )
        for path in sorted(paths)
    ]
    return cythonize(extensions, build_dir="build", compiler_directives=directives)


in_cython = [*Path("streamnb").rglob("*.pyx"), *Path("replay").rglob("*.pyx")]
in_python = [path for path in Path("streamnb").rglob("*.py") if path.with_suffix(".pxd").exists()]

setup(
    packages=[
        *find_packages(include=["streamnb*"]),
        *(f"streamnb.{name}" for name in find_packages(include=["replay*"])),
    ],
    package_dir={"streamnb": "streamnb", "streamnb.replay": "replay"},
    ext_modules=compiled(in_cython, DIRECTIVES) + compiled(in_python, PYTHON_DIRECTIVES),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
