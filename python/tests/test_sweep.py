import os
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy
import pytest
import warpcast

GATHER = "param scale = 1; global i32 index[32]; global f32 a[256]; load a[scale * index[lane]]"
SECTORS = "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"


@pytest.fixture(autouse=True)
def in_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    (tmp_path / "gather.sketch").write_text(GATHER)
    monkeypatch.chdir(tmp_path)


def sweep(**options: Any) -> warpcast.Table:
    axes = {"scale": "1..=16:*2", "gpu": ["a100", "h100"]}
    return warpcast.sweep("gather.sketch", axes, args=[numpy.arange(32, dtype="i4")], where="scale != 2", **options)


def test_rows_have_their_axes_and_counters() -> None:
    table = sweep()
    sectors = {row.scale: row.get(SECTORS) for row in table if row.gpu == "h100"}
    assert sectors == {1: 4 + 4, 4: 4 + 16, 8: 4 + 32, 16: None}
    assert table.best.time_us == min(row.time_us for row in table if row.status == "ok")
    assert table.to_csv().startswith("rank,name,scale,gpu,status,time_us")


def test_pandas_takes_the_table() -> None:
    frame = pytest.importorskip("pandas").DataFrame(table := sweep())
    assert frame.groupby("scale")[SECTORS].max()[8] == 36
    assert frame.time_us.min() == table.best.time_us


def test_points_may_be_listed() -> None:
    table = warpcast.sweep("gather.sketch", points=[{"scale": 1, "gpu": "t4"}, {"scale": 2, "gpu": "a100"}])
    assert {(row.scale, row.gpu) for row in table} == {(1, "t4"), (2, "a100")}
    Path("points.csv").write_text(table.to_csv())
    assert warpcast.sweep("gather.sketch", points="points.csv") == table


def test_saved_rows_are_not_used_for_other_data() -> None:
    def run(step: int) -> None:
        warpcast.sweep("gather.sketch", {"scale": [1]}, args=[step * numpy.arange(32, dtype="i4")], resume="state")

    run(1)
    run(1)
    with pytest.raises(warpcast.InputError, match="another sweep"):
        run(2)


@pytest.mark.parametrize("processes", [False, True])
def test_an_executor_gives_the_same_table(processes: bool) -> None:
    seen: list[warpcast.Progress] = []
    pool: Executor = ProcessPoolExecutor(2, get_context("spawn")) if processes else ThreadPoolExecutor(2)
    with pool:
        assert sweep(executor=pool, shards=3, progress=seen.append).to_json() == sweep().to_json()
    assert (seen[-1].done, seen[-1].total) == (8, 8)


def test_a_dask_cluster_gives_the_same_table() -> None:
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        client.run(os.chdir, "/")
        for executor in client.get_executor(), client:
            assert sweep(executor=executor).to_json() == sweep().to_json()
