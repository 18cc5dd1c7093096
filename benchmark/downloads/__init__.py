"""Fetching published data. `remote` is imported apart, by those who need it: it is slow to load."""

from .transfer import Advance, Download, download_size, fetch_all, missing

__all__ = ["Advance", "Download", "download_size", "fetch_all", "missing"]
