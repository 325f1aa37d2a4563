"""Ask the app for changes and views as its page does, with no browser."""

import html
import json
import re
from pathlib import Path
from uuid import uuid4

import requests


def words(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", markup)).split())


class View:
    """The messages of one view."""

    def __init__(self, messages):
        self.messages = messages
        self.panels = [message["html"] for message in messages if "html" in message]
        self.maps = [message["map"] for message in messages if "map" in message]
        self.html, self.text = self.panels[-1], words(self.panels[-1])

    @property
    def problem(self):
        found = re.search(r'id="problem"[^>]*>(.*?)</p>', self.html, re.DOTALL)
        return found and words(found[1])

    def layer(self, name, turn=-1):
        (data,) = (p["data"] for p in self.maps[turn]["parts"] if p["data"].get("name") == name)
        return data

    def stations(self, turn=-1):
        """Each station's latitude, longitude and trips on the map, by its number."""
        return {
            one["properties"]["station"]: (
                *one["geometry"]["coordinates"][::-1],
                one["properties"]["trips"],
            )
            for one in self.layer("Stations", turn)["features"]
        }


class Client:
    def __init__(self, origin, token, workspace):
        self.origin, self.workspace = origin, Path(workspace)
        self.session = requests.Session()
        self.session.trust_env = False
        self.session.headers["Authorization"] = f"token {token}"

    @classmethod
    def of(cls, app):
        return cls(app.origin, app.token, app.workspace)

    def get(self, path, **query):
        return self.session.get(self.origin + path, params=query)

    def view(self, step, **asked):
        lines = self.get("/api/view", step=step, **asked).content.splitlines()
        messages = list(map(json.loads, lines))
        assert messages[-1] == {"end": "done"}
        return View(messages)

    def attempt(self, do, **fields):
        """Gives the sentence that refuses the change, or None if it was made."""
        answer = self.session.post(f"{self.origin}/api/change", json={"do": do, **fields})
        messages = map(json.loads, answer.content.splitlines())
        return next((message["refused"] for message in messages if "refused" in message), None)

    def change(self, do, **fields):
        assert self.attempt(do, **fields) is None

    def set(self, **values):
        self.change("SetOptions", values=values)

    def edit(self, do, **fields):
        self.change(do, layout=self.view("plan").maps[-1]["layout"], **fields)

    def upload(self, batch, name, contents):
        address = f"{self.origin}/api/uploads/{batch}"
        return self.session.put(address, params={"name": name}, data=contents)

    def bring(self, *files, role=None):
        batch = uuid4().hex
        for file in files:
            assert self.upload(batch, file.name, file.read_bytes()).ok
        self.change("Bring", batch=batch, role=role)

    def keep(self, name):
        self.change("KeepScenario", name=name)
        return self.workspace / name
