"""Ships the configs and tools inside the package, where `config_path` and mim look for them."""

from pathlib import Path
from shutil import copyfile, copytree, ignore_patterns, rmtree

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithConfigs(build_py):
    def run(self) -> None:
        super().run()
        target = Path(self.build_lib, "mvgeo_plugin", ".mim")
        rmtree(target, ignore_errors=True)  # An earlier build may hold configs that are gone.
        for folder in ("configs", "tools"):
            copytree(folder, target / folder, ignore=ignore_patterns("__pycache__", "setup_env.sh"))
        copyfile("model-index.yml", target / "model-index.yml")


setup(cmdclass={"build_py": BuildWithConfigs})
