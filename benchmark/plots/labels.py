"""Text in figures. What users named stays text: matplotlib would typeset it between dollars."""

from ..records import Record


def literal(text: str) -> str:
    return text.replace("$", r"\$")


def method(record: Record) -> str:
    return literal(" ".join(filter(None, (record.row.method, record.row.variant))))


def entry(record: Record, separator: str = ", ") -> str:
    """A method, with its init unless it has nothing to start from."""
    starts = record.row.steps is not None or record.related
    return method(record) + f"{separator}{literal(record.row.init)}" * bool(starts)


def title(record: Record, *details: str) -> str:
    row = record.row
    data = {"builtin": "built-in data", "dev": "built-in dev data"}.get(row.data, row.data)
    steps = [f"{record.overrides['steps']} steps"] if "steps" in record.overrides else []
    return literal(", ".join((f"{row.task} ({row.scale}) on {data}", *details, *steps)))


def case(record: Record) -> str:
    ratio = record.row.target_ratio
    return record.row.case + (f" at {ratio:g}x" if ratio else "")
