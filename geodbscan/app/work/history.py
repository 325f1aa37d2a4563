"""The drafts so far, to undo and redo. They are on disk before any change is shown."""

import threading
from collections.abc import Callable
from uuid import uuid4

import msgspec

from geodbscan.app.work.draft import Draft
from geodbscan.app.work.workspace import Workspace, write_whole

MOST_UNDO_STEPS = 200


class _Drafts(msgspec.Struct, frozen=True):
    """The drafts in order, and the place of the one in use. Those after it can be redone."""

    drafts: list[Draft]
    place: int


class History:
    """The one draft that all tabs work on, with those before and after it."""

    def __init__(self, workspace: Workspace) -> None:
        self._file = workspace.own / "drafts.json"
        self._lock = threading.Lock()
        self._gesture = ""
        self._state = self._read()
        in_use = {file for draft in self._state.drafts for file in draft.files.values()}
        if self._file.exists():
            workspace.forget_tables(in_use)

    def _read(self) -> _Drafts:
        try:
            state = msgspec.json.decode(self._file.read_bytes(), type=_Drafts)
            if 0 <= state.place < len(state.drafts):
                return state
        except FileNotFoundError:
            return _Drafts([Draft()], 0)
        except msgspec.DecodeError:
            pass
        self._file.rename(self._file.with_name(f"damaged-drafts-{uuid4().hex[:8]}.json"))
        return _Drafts([Draft()], 0)

    @property
    def current(self) -> Draft:
        state = self._state
        return state.drafts[state.place]

    @property
    def actions(self) -> tuple[str | None, str | None]:
        """In words, the change that can be undone and the one that can be redone, if any."""
        drafts, place = self._state.drafts, self._state.place
        return (
            drafts[place].action if place else None,
            drafts[place + 1].action if place + 1 < len(drafts) else None,
        )

    def change(self, action: str, make: Callable[[Draft], Draft], gesture: str = "") -> None:
        """Make a new draft from the current one, unless it would be the same.

        Parameters
        ----------
        action
            The change in words, to follow "Undo".
        make
            Is given the current draft. No other change comes between.
        gesture
            Changes in a row that have the same one, such as a slider's, are undone together.
        """
        with self._lock:
            before, state = self.current, self._state
            draft = make(before)
            if draft.but(changed=before.changed) == before:
                return
            is_kept = draft.scenario != before.scenario or draft.plan_id == before.plan_id
            draft = draft.but(action=action, scenario=draft.scenario if is_kept else None)
            goes_on = bool(gesture) and gesture == self._gesture
            drafts = [*state.drafts[: state.place + (not goes_on)][-MOST_UNDO_STEPS:], draft]
            self._keep(_Drafts(drafts, len(drafts) - 1), gesture)

    def step(self, steps: int) -> None:
        """Go back or forward by so many drafts, as far as there are any."""
        with self._lock:
            drafts, place = self._state.drafts, self._state.place
            self._keep(_Drafts(drafts, min(max(place + steps, 0), len(drafts) - 1)))

    def name_scenario(self, name: str, kept: Draft | None) -> None:
        """Note that a scenario now holds this draft's plan, or with None that it has gone."""

        def named(draft: Draft) -> Draft:
            if draft is kept:
                return draft.but(scenario=name)
            return draft.but(scenario=None) if draft.scenario == name else draft

        with self._lock:
            self._keep(_Drafts(list(map(named, self._state.drafts)), self._state.place))

    def _keep(self, state: _Drafts, gesture: str = "") -> None:
        write_whole(self._file, msgspec.json.encode(state))
        self._state, self._gesture = state, gesture
