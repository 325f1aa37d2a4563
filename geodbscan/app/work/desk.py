"""All that one running app holds."""

from collections.abc import Iterator
from contextlib import contextmanager

from geodbscan.app.work.analysis import Analysis
from geodbscan.app.work.history import History
from geodbscan.app.work.jobs import Jobs
from geodbscan.app.work.workspace import Workspace
from geodbscan.options.reach import path_limit
from geodbscan.options.spelling import keeps_flags


class Desk:
    """A workspace, its drafts, the study of their trips, and the work that is under way."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.history = History(workspace)
        self.analysis = Analysis(workspace)
        self.jobs = Jobs()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """While this thread works, options reach only the workspace, and messages keep flags."""
        limit, flags = path_limit.set(self.workspace.limit), keeps_flags.set(True)
        try:
            yield
        finally:
            path_limit.reset(limit)
            keeps_flags.reset(flags)
