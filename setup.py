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
    "wraparound": False,
}

# These let the compiler vectorise short loops over doubles. None of them changes a result.
VECTORISE = ["-ftree-vectorize", "-fno-math-errno", "-fno-trapping-math"] if FLAGS else []

extensions = [
    Extension(
        "streamnb." + ".".join(path.with_suffix("").parts).removeprefix("streamnb."),
        [path.as_posix()],
        extra_compile_args=FLAGS + VECTORISE,
    )
    for path in sorted([*Path("streamnb").rglob("*.pyx"), *Path("replay").rglob("*.pyx")])
]

setup(
    packages=[
        *find_packages(include=["streamnb*"]),
        *(f"streamnb.{name}" for name in find_packages(include=["replay*"])),
    ],
    package_dir={"streamnb": "streamnb", "streamnb.replay": "replay"},
    ext_modules=cythonize(extensions, build_dir="build", compiler_directives=DIRECTIVES),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
