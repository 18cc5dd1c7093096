"""The transfer paper's protocol across time (its 4.3): pretrain on a frame, fit each later one."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from benchmark import Case, Options, Pretraining, Recipe, Signal, Source, Thresholds, Unsupported
from benchmark.readers import Member, NoValues, check_size

from .choice import label_of_files

RATIO = 10
PROTOCOL = {
    "smoke": (Recipe(steps=40, batch=1024, lr=1e-3), Thresholds(18, 0.5)),
    "small": (Recipe(steps=1250, batch=8192, lr=1e-3), Thresholds(35, 0.9)),
    "paper": (Recipe(steps=100_000, batch=2_000_000, lr=1e-4), Thresholds()),
}


def of_sources(frames: Mapping[int, Source], data: str, options: Options) -> list[Case]:
    """`frames` are by their distance in time from the first. One alone is fitted with no prior."""
    recipe, thresholds = PROTOCOL[options.scale]
    later = {dt: source for dt, source in frames.items() if dt}
    inits = {"pretrained": Pretraining((frames[0],))} if later else {}
    return [
        Case(f"dt{dt}", truth, recipe, RATIO, inits, thresholds, data)
        for dt, truth in (later or frames).items()
    ]


def of_files(frames: Mapping[int, Member], options: Options) -> list[Case]:
    """With `--data dev`, the one case is the frame that pretraining would get."""
    check_size(list(frames.values())[:2])  # a case's prior and truth
    sources = {
        dt: replace(frame.source, load=partial(_load, frame))
        for dt, frame in frames.items()
        if options.data != "dev" or not dt
    }
    return of_sources(sources, label_of_files(options), options)


def _load(frame: Member) -> Signal:
    try:
        return frame.load()
    except NoValues as error:  # a gap in the record, which should not end the other cases
        raise Unsupported(str(error)) from None
