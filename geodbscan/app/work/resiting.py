"""Go between stations that are sited, and stations that stay as the user left them."""

import json

import pandas as pd

from geodbscan.app.work.desk import Desk
from geodbscan.app.work.draft import Draft
from geodbscan.plans.history import HISTORY_KEY


def layout_of(draft: Draft) -> str:
    """A name that stays the same for as long as the stations' numbers mean the same."""
    return draft.layout if draft.is_by_hand else draft.plan_id


def by_hand(desk: Desk, draft: Draft, stations: pd.DataFrame) -> Draft:
    """The draft with these stations, which stay as they are until the user asks for siting."""
    # The stands that were to close are no longer among them, and no more are to go.
    options = dict.fromkeys(("cover", "close", "relocate"))
    new_stations = str(int((~stations["existing"]).sum()))
    return (
        draft.with_options({**options, "stations": new_stations})
        .with_file("base", desk.workspace.store_table("base", stations))
        .but(sites_the_rest=False, layout=layout_of(draft))
    )


def without_stands(desk: Desk, draft: Draft) -> Draft:
    """The draft whose base, if it has one, keeps its new stations and knows of no stands."""
    if "base" not in draft.files:
        return draft
    base = desk.analysis.table(draft, "base")
    history = json.loads(base.attrs[HISTORY_KEY]) | {"today": []}
    base = base[~base["existing"]]
    base.attrs = {HISTORY_KEY: json.dumps(history)}
    return draft.with_file("base", desk.workspace.store_table("base", base))


def resited(desk: Desk, draft: Draft) -> Draft:
    """The draft in which every new station that is not pinned is sited again.

    A base that holds nothing of the user's is dropped, so that numbers start from 1 again.
    """
    if "base" not in draft.files:
        return draft
    base = desk.analysis.table(draft, "base")
    stands, today = int(base["existing"].sum()), json.loads(base.attrs[HISTORY_KEY])["today"]
    has_their_file = "existing" in draft.files or "osm_stands" in draft.options
    if base["fixed"].any() or stands != len(today) or (stands and not has_their_file):
        return draft.but(sites_the_rest=True)
    return draft.with_file("base", None).but(sites_the_rest=False, changed=draft.changed)
