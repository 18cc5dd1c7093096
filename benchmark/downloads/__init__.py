"""Fetching published data. `remote` is imported apart, by those who need it: it is slow to load."""

from .transfer import Advance, Download, fetch_all

__all__ = ["Advance", "Download", "fetch_all"]
