import socket
import threading

import pandas as pd
import pytest
import uvicorn

from geodbscan.app.server.guard import Guard
from geodbscan.app.server.routes import application
from geodbscan.app.work.desk import Desk
from geodbscan.app.work.workspace import Workspace
from tests.app.client import Client
from tests.builders import frame, town


@pytest.fixture
def client(tmp_path):
    """An app with an empty workspace, on a thread of this process."""
    listener = socket.create_server(("127.0.0.1", 0))
    port = listener.getsockname()[1]
    with Workspace(tmp_path / "workspace").opened() as workspace:
        app = Guard(application(Desk(workspace)), port, "token", "once")
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off"))
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        yield Client(f"http://127.0.0.1:{port}", "token", workspace.folder)
        server.should_exit = server.force_exit = True
        thread.join()


@pytest.fixture
def trips(tmp_path):
    """Two weeks of a small town's pickups, outside the workspace."""
    times = pd.date_range("2026-03-02", "2026-03-16", periods=1501)[:-1].floor("s")
    frame(town(1, 1500), time=times).to_csv(tmp_path / "pickups.csv", index=False)
    return tmp_path / "pickups.csv"


@pytest.fixture
def stands(tmp_path):
    frame([(100, 100), (1400, 1400)], name=["Quay", "Hill"]).to_csv(
        tmp_path / "stands.csv", index=False
    )
    return tmp_path / "stands.csv"
