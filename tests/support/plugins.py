"""Packages that offer plug-ins, in folders that only one test puts on its path."""

import shutil
import subprocess
import sys
import uuid
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples" / "plugin"


def install_example(site):
    install = ["install", "--quiet", "--no-index", "--no-build-isolation", "--target", site]
    subprocess.run([sys.executable, "-m", "pip", *install, EXAMPLE], check=True)
    return site


class Site:
    """A folder of installed packages, which starts as a copy of another."""

    def __init__(self, folder, like):
        self.folder = Path(shutil.copytree(like, folder))

    def add(self, name, source, checks=(), targets=(), version="1.0"):
        """A package of one module, as pip would leave it. Each kind is a function of its name."""
        module = f"{name}_{uuid.uuid4().hex}"  # This process may have imported another test's.
        (self.folder / f"{module}.py").write_text(source)
        (info := self.folder / f"{name}-{version}.dist-info").mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        groups = (
            f"[calibrant.{group}]\n" + "".join(f"{kind} = {module}:{kind}\n" for kind in kinds)
            for group, kinds in (("checks", checks), ("targets", targets))
        )
        (info / "entry_points.txt").write_text("".join(groups))
        return self.folder / f"{module}.py"

    def upgrade(self, name, version):
        """Only the version changes."""
        [info] = self.folder.glob(f"{name}-*.dist-info")
        metadata, old = info / "METADATA", info.stem.partition("-")[2]
        metadata.write_text(metadata.read_text().replace(f"Version: {old}", f"Version: {version}"))
        info.rename(self.folder / f"{name}-{version}.dist-info")
