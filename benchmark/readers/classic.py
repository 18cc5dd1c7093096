"""Finds truncated NetCDF-3 files, whose missing values the netCDF library reads as zeros."""

import math
from pathlib import Path
from typing import BinaryIO

from ..errors import UsageError
from .variables import check_length

ITEMSIZES = dict(enumerate([1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8], start=1))  # by type code


def check_complete(path: Path) -> None:
    with path.open("rb") as file:
        if file.read(3) != b"CDF":
            return
        try:
            declared = _Header(file).file_length()
        except EOFError:
            raise UsageError(f"{path} is truncated: it ends inside its header") from None
    check_length(path, declared)


class _Header:
    """A cursor in the header of a CDF-1, CDF-2 or CDF-5 file, which is big-endian."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        version = self.integer(1)
        self.count_width = 8 if version == 5 else 4
        self.offset_width = 4 if version == 1 else 8

    def file_length(self) -> int:
        """Where the last value ends."""
        records = self.count()
        lengths = []  # 0 for the record dimension
        for _ in self.entries():
            self.skip(self.count())
            lengths.append(self.count())
        self.skip_attributes()
        ends, slots = [0], []
        for _ in self.entries():
            self.skip(self.count())
            shape = [lengths[self.count()] for _ in range(self.count())]
            self.skip_attributes()
            size = ITEMSIZES[self.integer(4)] * math.prod(filter(None, shape))
            self.count()  # the stored size, which overflows for large variables
            end = self.integer(self.offset_width) + size
            if 0 in shape:
                slots.append((end, size))
            else:
                ends.append(end)
        # Each record holds a slice of every record variable, padded unless it is the only one.
        stride = sum(_padded(size) if len(slots) > 1 else size for _, size in slots)
        return max(ends + [end + (records - 1) * stride for end, _ in slots if records])

    def integer(self, width: int) -> int:
        if len(data := self.file.read(width)) < width:
            raise EOFError
        return int.from_bytes(data)

    def count(self) -> int:
        return self.integer(self.count_width)

    def entries(self) -> range:
        self.integer(4)  # the list's tag
        return range(self.count())

    def skip(self, size: int) -> None:
        self.file.seek(_padded(size), 1)

    def skip_attributes(self) -> None:
        for _ in self.entries():
            self.skip(self.count())
            self.skip(ITEMSIZES[self.integer(4)] * self.count())


def _padded(size: int) -> int:
    return size + -size % 4
