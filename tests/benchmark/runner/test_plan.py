from dataclasses import dataclass
from typing import Literal

import pytest

from benchmark import Case, Recipe, Source, UsageError
from benchmark.runner import settings
from fieldbench_baselines.kplanes import KPlanes
from tests.methods import Dense, Mean
from tests.support import Waves, jobs_of, waves

ONE = {"cases": ("fold0",), "inits": ("random",)}


@dataclass(frozen=True)
class Knobs(Mean):
    count: int = 1
    rate: float | None = None
    on: bool = False
    kind: Literal["a", "b"] = "a"
    sizes: tuple[int, ...] = (1,)
    label: str = ""


@pytest.mark.parametrize(
    ("name", "given", "expected"),
    [
        ("count", "1e3", 1000),
        ("rate", "2", 2.0),
        ("rate", "none", None),
        ("on", "True", True),
        ("kind", "b", "b"),
        ("sizes", "2:3", (2, 3)),
        ("sizes", (2, 3), (2, 3)),
        ("label", "1", "1"),
    ],
)
def test_a_setting_takes_its_annotated_type(name, given, expected):
    value = getattr(settings.changed(Knobs(), {name: given}), name)
    assert (value, type(value)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("name", "given", "message"),
    [
        ("count", "1.5", "a whole number"),
        ("count", True, "a whole number"),
        ("rate", "nan", "a number or none"),
        ("on", "2", "true or false"),
        ("kind", "c", "a or b"),
        ("sizes", "2:x", "joined by ':'"),
    ],
)
def test_a_setting_of_the_wrong_type_is_refused(name, given, message):
    with pytest.raises(UsageError, match=f"{name} must be .*{message}"):
        settings.changed(Knobs(), {name: given})


def test_a_sweep_is_the_product_and_variants_spell_what_differs(tmp_path):
    sweep = {"lr": ("1e-2", "0.1"), "features": ("16", "8")}
    jobs = jobs_of("rt", "kplanes", tmp_path, settings=sweep, **ONE)
    assert [job.record.row.variant for job in jobs] == [
        *("", "features=8", "lr=0.1", "features=8,lr=0.1")
    ]
    assert (jobs[3].terms.recipe.lr, jobs[3].terms.method.features) == (0.1, 8)


def test_the_same_choice_has_one_identity_however_it_is_spelled(tmp_path):
    def identity(method, **choices):
        return jobs_of("rt", method, tmp_path, **ONE | choices)[0].record.identity

    usual = identity("kplanes")
    assert usual == identity(KPlanes()) == identity("fieldbench_baselines.kplanes:KPlanes")
    assert usual == identity("kplanes", steps=40, ratios=(53.0,), settings={"scales": ("3",)})
    assert identity(KPlanes(scales=2)) == identity("kplanes", settings={"scales": ("2",)})
    others = [{"steps": 9}, {"seeds": (1,)}, {"ratios": (9,)}, {"threshold": (9,)}]
    others += [{"backend": "torch"}, {"scale": "small"}, {"cases": ("fold1",)}, {}]
    assert len({identity("kplanes", **other) for other in others}) == len(others)


def test_paper_scale_keeps_the_papers_rate(tmp_path):
    small, paper = (jobs_of("schwefel-warp", "hash", tmp_path, s)[0] for s in ("small", "paper"))
    assert (small.terms.recipe.lr, paper.terms.recipe.lr) == (1e-2, 1e-4)


def test_a_methods_own_rate_is_the_recipes(tmp_path):
    @dataclass(frozen=True)
    class Own(Dense):
        lr: float = 0.5

    job = jobs_of(Waves(), Own(), tmp_path)[0]
    assert (job.terms.recipe.lr, job.record.row.variant) == (0.5, "")


def test_another_batch_leaves_the_closed_division(tmp_path):
    jobs = jobs_of("rt", "hash", tmp_path, settings={"batch": (1024, 2048)}, **ONE)
    assert [job.record.division for job in jobs] == ["closed", "open"]


def test_a_prior_is_shared_only_by_fits_that_would_train_the_same_one(tmp_path):
    def priors(**choices):
        jobs = jobs_of("rt", "hash", tmp_path, inits=("pretrained",), **choices)
        return {job.pretraining.identity for job in jobs}

    assert len(priors()) == 6
    assert priors(threshold=(20,)) == priors()
    assert len(priors(seeds=(0, 1), ratios=(10, 20), settings={"lr": (1, 2)})) == 48


def test_sirens_rate_falls_as_the_users_data_grows(tmp_path):
    @dataclass(frozen=True)
    class Sized:
        def cases(self, options):
            sources = [Source(str(size), waves, size=size) for size in (10**3, 10**6, 10**8)]
            return [Case(source.name, source, Recipe(1, 1, 1), 53) for source in sources]

    rates = [job.terms.recipe.lr for job in jobs_of(Sized(), "siren", tmp_path)]
    assert rates == [1e-3, 7e-4, 7e-5]


def test_a_hand_written_init_holds_settings_too(tmp_path):
    class ByHand(Dense):
        lr = 0.5

        def __init__(self, scale=1):
            self.scale = scale

    usual, other = (jobs_of(Waves(), ByHand(scale), tmp_path)[0] for scale in (1, 50))
    assert (usual.record.row.variant, other.record.row.variant) == ("", "scale=50")
    assert usual.record.identity != other.record.identity
    assert usual.terms.recipe.lr == 0.5


def test_the_protocol_binds_a_method_with_its_own_recipe(tmp_path):
    @dataclass(frozen=True)
    class Own(Dense):
        lr: float = 0.5
        steps: int = 35

    job = jobs_of(Waves(), Own(), tmp_path, steps=20)[0]
    assert (job.terms.recipe.steps, job.terms.method.steps) == (20, 20)
    scales = ("small", "paper")
    jobs = [jobs_of("schwefel-warp", Own(), tmp_path, scale, steps=20)[0] for scale in scales]
    assert [job.record.division for job in jobs] == ["closed", "open"]


def test_the_module_that_holds_an_instance_is_watched(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    file = tmp_path / "my_config.py"
    file.write_text("from tests.methods import Dense\nmine = Dense()")
    before = jobs_of(Waves(), f"{file}:mine", tmp_path)[0].record.stamp
    assert jobs_of(Waves(), f"{file}:mine", tmp_path)[0].record.stamp == before
    file.write_text("from tests.methods import Dense\nmine = Dense(storage='float16')")
    assert jobs_of(Waves(), f"{file}:mine", tmp_path)[0].record.stamp != before


def test_a_file_that_another_module_shadows_is_refused(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "random.py").write_text("")
    with pytest.raises(UsageError, match="rename"):
        jobs_of(Waves(), f"{tmp_path}/random.py:Mine", tmp_path)


@pytest.mark.parametrize("attribute", ["rank_by", "repeats"])
def test_a_task_that_the_board_could_not_rank_is_refused(attribute, tmp_path):
    with pytest.raises(UsageError, match=f"unknown {attribute} 'folds'"):
        jobs_of(type("Mine", (Waves,), {attribute: "folds"}), "cubic", tmp_path)
