import importlib.util
import sys

import pytest

KERNEL = "from wtban.jit import compiled\n@compiled\ndef double(x):\n    return 2 * x\n"


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[: len(b) // 2], lambda b: bytes(len(b))]
)
def test_damaged_machine_code_is_compiled_again(tmp_path, monkeypatch, suffix, damage):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    (tmp_path / "kernel.py").write_text(KERNEL)

    def double(x):
        spec = importlib.util.spec_from_file_location("kernel", tmp_path / "kernel.py")
        monkeypatch.setitem(sys.modules, "kernel", module := importlib.util.module_from_spec(spec))
        spec.loader.exec_module(module)
        return module.double(x)

    assert double(2) == 4
    [entry] = tmp_path.rglob(f"*.{suffix}")
    entry.write_bytes(damaged := damage(entry.read_bytes()))
    assert double(3) == 6
    assert entry.read_bytes() != damaged
