"""The compile cache. A fault in it may cost time and nothing else."""

import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

from bayes_horizon.files import cache_folder
from bayes_horizon.model.kernel import cache

FIT = """
import bayes_horizon as bh
data = bh.simulate(bh.lineage(3), bh.World(families=4, tasks=9)).data
fit = bh.fit(data, progress=lambda stage, done: stage.startswith("Comp") and print(stage))
print(fit.identity)
"""


def start(folder):
    environment = os.environ | {"BAYES_HORIZON_CACHE": str(folder)}
    return subprocess.Popen([sys.executable, "-c", FIT], env=environment, stdout=subprocess.PIPE)


def finish(process):
    lines = process.communicate()[0].decode().splitlines()
    assert process.returncode == 0
    return "Compiling" in lines[0], lines[-1]


def test_two_fits_at_once_mend_a_damaged_cache_and_give_the_same_draws(tmp_path):
    cache.load_kernel()
    name = f"kernel-{cache._fingerprint()}.zip"
    archive = tmp_path / name
    shutil.copy(cache_folder() / name, archive)
    content = bytearray(archive.read_bytes())
    content[len(content) // 2] ^= 0xFF
    archive.write_bytes(content)

    at_once = [start(tmp_path), start(tmp_path)]
    (compiled, identities) = zip(*map(finish, at_once), strict=True)
    assert all(compiled)
    assert len(set(identities)) == 1
    assert finish(start(tmp_path)) == (False, identities[0])


def test_an_unwritable_cache_still_gives_the_compiled_kernel(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("BAYES_HORIZON_CACHE", str(tmp_path / "file" / "cache"))
    fresh = cache.Kernel(*[SimpleNamespace(cache_hits=0)] * 2)
    monkeypatch.setattr(cache, "_compile", lambda folder: fresh)
    monkeypatch.setattr(cache, "_loaded", [])
    assert cache.load_kernel() is fresh
