from copy import deepcopy
from dataclasses import replace
from uuid import uuid4

import pytest

from benchmark.records import Code
from tests.methods import Mean
from tests.support import Waves, records_of


@pytest.fixture(scope="session")
def entry(tmp_path_factory):
    """Makes a method's records from real ones: one for each PSNR given, of the task's three.

    A list among the row's changes has a value for each record.
    """
    real = records_of(Waves(), Mean(), tmp_path_factory.mktemp("runs"))

    def make(method, scores, row=(), **changes):
        cells = {"method": method, "psnr": list(scores)} | dict(row)
        return [
            replace(
                deepcopy(record),
                **{"method": Code(f"made:{method}", 1)} | changes,
                identity=uuid4().hex,
                row=replace(
                    record.row, **{k: v[i] if type(v) is list else v for k, v in cells.items()}
                ),
            )
            for i, record in enumerate(real[: len(scores)])
        ]

    return make
