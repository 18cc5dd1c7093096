"""What the grid methods' learning rates share."""


def upsamples(task: str) -> bool:
    """Whether a task of this name scores points that the fit never saw, which favours low rates."""
    return task.endswith("cylinder") or task == "superres"
