"""Checks that everything slopegate needs can be installed on 64-bit Raspberry Pi OS 12 and 13.

Run it from the checkout: python systemd/check_wheels.py
"""

import configparser
import subprocess
import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
# System: its Python, and the minor version of its glibc.
SYSTEMS = {"Raspberry Pi OS 12": ("3.11", 36), "Raspberry Pi OS 13": ("3.13", 41)}
# The installer compiles these; all that they need in turn is required by slopegate itself.
COMPILED = ("hnswlib",)
BUILD_TOOLS = ("setuptools", "wheel", "pybind11")
_OLDEST_GLIBC = 17


def requirements() -> list[str]:
    setup = configparser.ConfigParser()
    setup.read(CHECKOUT / "setup.cfg", encoding="utf-8")
    lines = f"{setup['options']['install_requires']}\n{setup['options.extras_require']['collect']}"
    return [line for line in lines.splitlines() if line and not line.startswith(COMPILED)]


def has_wheels(python: str, glibc: int, folder: str) -> bool:
    tags = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(_OLDEST_GLIBC, glibc + 1))]
    command = [
        *(sys.executable, "-m", "pip", "download", "--quiet", "--only-binary=:all:", f"--dest={folder}"),
        *(f"--platform={tag}_aarch64" for tag in tags),
        f"--python-version={python}",
        f"--constraint={CHECKOUT / 'constraints.txt'}",
    ]
    return subprocess.run([*command, *requirements(), *BUILD_TOOLS], check=False).returncode == 0


def main() -> int:
    failures = 0
    for system, (python, glibc) in SYSTEMS.items():
        with tempfile.TemporaryDirectory() as folder:
            found = has_wheels(python, glibc, folder)
            sizes = [wheel.stat().st_size for wheel in Path(folder).iterdir()]
        result = f"{len(sizes)} wheels, {sum(sizes) / 1e6:.0f} MB" if found else "a wheel is missing"
        print(f"{system} (aarch64, Python {python}, glibc 2.{glibc}): {result}")
        failures += not found
    print(f"Compiled on the box: {', '.join(COMPILED)}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
