"""Package discovery over two roots, which setup.cfg cannot express. All else is in setup.cfg."""

from setuptools import find_packages, setup

setup(
    packages=find_packages(include=["gateway*", "firmware_protocol*"]) + find_packages("models"),
    package_dir={"slopegate_models": "models/slopegate_models"},
)
