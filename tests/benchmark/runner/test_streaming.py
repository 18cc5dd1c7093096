"""Signals too large for their device. The device "meta" stands in for a GPU."""

from dataclasses import replace

import pytest
import torch

from benchmark import Factors, Signal
from benchmark.runner import jobs, loop
from fieldbench_baselines.video.patches import draw
from tests.support import Waves, jobs_of, records_of, run_for, waves

ONE = {"cases": ("fold0",), "inits": ("pretrained",)}


def test_only_batches_and_patches_go_to_the_device():
    run, signal = run_for(waves((5, 17, 13)), batch=3)
    signal = replace(signal, mask=signal.values > -0.5, outlet=torch.device("meta"))
    assert all(part.is_meta for part in Signal.stack([signal] * 2).batch(9, run.generator))
    assert all(part.is_meta for part in draw(signal, Factors(4, 2), run)[:4])
    assert signal.values.is_cpu


def test_streamed_batches_differ_and_follow_the_generators_state():
    signal, generator = replace(waves(), outlet=torch.device("cpu")), torch.Generator()
    state = generator.get_state()
    first, second = (signal.batch(50, generator).points for _ in range(2))
    assert not torch.equal(first, second)
    assert torch.equal(signal.batch(50, generator.set_state(state)).points, first)


def test_a_job_that_streams_says_so_has_the_same_quality_and_resumes(tmp_path, monkeypatch):
    (resident,) = records_of(Waves(), "kplanes", tmp_path / "a", **ONE)
    monkeypatch.setattr(jobs, "room", lambda device: 0)
    (job,) = jobs_of(Waves(), "kplanes", tmp_path / "b", **ONE)
    job.pretraining(print)
    streamed = job(print)
    assert streamed.notes == [f"in pretraining, {jobs.STREAMED}", jobs.STREAMED]
    assert streamed.row.psnr == pytest.approx(resident.row.psnr, abs=2)

    def interrupt(done, total):
        if done == 40:
            raise KeyboardInterrupt

    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(loop, "_REPORT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        jobs_of(Waves(), "kplanes", tmp_path, force=False, **ONE)[0](interrupt)
    (job,) = jobs_of(Waves(), "kplanes", tmp_path, force=False, **ONE)
    assert job(interrupt).row.psnr == streamed.row.psnr
