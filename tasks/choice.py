"""Which data a task runs on, and what the tables call it."""

from benchmark import Options, Reading, UsageError


def named_data(options: Options) -> str:
    """Where no files are given: builtin, dev or published."""
    data = options.data or ("published" if options.scale == "paper" else "builtin")
    if data != "published" and options.reading != Reading():
        raise UsageError("--fields, --select and the like apply to files, not to built-in data")
    return data


def label_of_files(options: Options) -> str:
    first, *more = options.paths
    return "dev " * (options.data == "dev") + f"file:{first.name}" + f" +{len(more)}" * bool(more)
