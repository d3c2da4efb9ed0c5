import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

RADIOGRAPHY = Path(__file__).parents[3] / "shared" / "data" / "radiography"


@pytest.fixture(scope="session")
def reference(tmp_path_factory, write_images, command):
    """The default space on one undisturbed worker, on real X-rays if they are at hand."""
    root = tmp_path_factory.mktemp("reference")
    data = RADIOGRAPHY if RADIOGRAPHY.is_dir() else write_images(root / "images", per_class=50)
    arguments = ["--data", str(data.resolve()), "--per-class", "50", "--trials", "60"]
    result = command("bench.run", *arguments, "--workers", 1, "--out", "study", cwd=root)
    assert result.returncode == 0, result.stderr
    return SimpleNamespace(data=data.resolve(), arguments=arguments, folder=root / "study")


@pytest.fixture(scope="session")
def namespaces():
    try:
        subprocess.run(["unshare", "-mnpf", "ip", "link", "add", "type", "veth"], check=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("needs iproute2, and the rights to make namespaces")
