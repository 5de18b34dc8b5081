import concurrent.futures
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import mousesim as ms
from mousesim.support import cache, chance, columns


@pytest.fixture
def small_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MOUSESIM_CACHE", str(tmp_path))
    monkeypatch.setenv("MOUSESIM_CACHE_MB", "1")
    return [f"{cache.digest(i)}.code" for i in range(40)]


def test_the_cache_drops_what_has_gone_unused_longest_and_no_file_of_the_users(
    small_cache, tmp_path
):
    (tmp_path / "notes.npz").write_bytes(bytes(2_000_000))
    for age, name in enumerate(small_cache[:3]):
        cache.write(name, bytes(300_000))
        os.utime(tmp_path / name, (age, age))
    assert cache.read(small_cache[0])
    cache.write(small_cache[3], bytes(300_000))
    assert {path.name for path in tmp_path.iterdir()} == {
        "notes.npz",
        *(small_cache[i] for i in (0, 2, 3)),
    }


def test_a_file_is_read_whole_or_not_at_all_while_others_prune(small_cache, tmp_path):
    def use(turn):
        number = turn % len(small_cache)
        cache.write(small_cache[number], bytes([number]) * 200_000)
        return cache.read(small_cache[number - 1]) in (None, bytes([(number - 1) % 40]) * 200_000)

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert all(pool.map(use, range(200)))
    assert 0 < sum(path.stat().st_size for path in tmp_path.iterdir()) <= 1_000_000


def test_a_size_that_is_no_number_is_refused(small_cache, monkeypatch):
    monkeypatch.setenv("MOUSESIM_CACHE_MB", "2 GB")
    with pytest.raises(ms.InputError, match="MOUSESIM_CACHE_MB"):
        cache.write(small_cache[0], b"")


def test_many_first_draws_are_numpys_own():
    paths = [(seed, "group", number, "draw") for seed in (0, 7) for number in range(500)]
    assert chance.first_uniforms(paths).tolist() == [
        chance.stream(*path).random() for path in paths
    ]


def test_a_table_with_gaps_reads_as_pandas_would_write_it(tmp_path):
    table = {
        "mouse": ["é", "", "é"],
        "units": [3, None, 5],
        "rate": [1, 0.5, None],
        "on": [True, False, True],
        "kind": [None, "a", "b"],
    }
    (tmp_path / "t").write_bytes(columns.as_parquet(table))
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "t"), pd.DataFrame(table))
    assert columns.column(np.arange(6).reshape(2, 3)[:, ::2]).to_pylist() == [[0, 2], [3, 5]]


def test_a_command_imports_only_what_it_needs():
    code = (
        "import sys, mousesim.cli; assert 'numpy' not in sys.modules\n"
        "mousesim.run('bandit', 'out', mice=1)\n"
        "assert not {'pandas', 'mesa', 'torch', 'matplotlib', 'scipy.stats'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("damage", ["zeros", "one bit", "cut short", "empty", "another's"])
def test_a_damaged_file_is_not_read_and_can_be_written_again(small_cache, tmp_path, damage):
    name, other = small_cache[:2]
    content = np.random.default_rng(0).bytes(20_000)
    cache.write(name, content)
    cache.write(other, content[::-1])
    whole = (tmp_path / name).read_bytes()
    damaged = {
        "zeros": whole[:8000] + bytes(4096) + whole[12096:],
        "one bit": whole[:-1] + bytes([whole[-1] ^ 1]),
        "cut short": whole[:-1],
        "empty": b"",
        "another's": (tmp_path / other).read_bytes(),
    }
    (tmp_path / name).write_bytes(damaged[damage])
    assert cache.read(name) is None
    cache.write(name, content)
    assert cache.read(name) == content
