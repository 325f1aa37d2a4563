"""The still map: what is on it, and that it is the same however it is made."""

import base64
import html
import io
import re
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import matplotlib
import numpy as np
import pandas as pd
import pytest
import shapely
from matplotlib.figure import Figure
from matplotlib.textpath import TextPath
from PIL import Image, ImageColor

import geodbscan
from geodbscan._core.sphere import Points
from geodbscan.report import style
from geodbscan.report.maps.still.marks import Marks, add_marks, marks_key
from geodbscan.report.maps.still.scene import Scene
from tests.builders import FIXED, at, blobs, frame, layer

NO_ROOM = "Where there is no room for its number, a mark is a small dot."


def still_html(plan, folder):
    """The still map of a plan's report."""
    plan.save(folder, tiles="none")
    page = (folder / "report.html").read_text(encoding="utf-8")
    start = page.index('<div class="still')
    depth = 0
    for tag in re.finditer(r"<(/?)div\b", page[start:]):
        depth += -1 if tag[1] else 1
        if not depth:
            return page[start : start + tag.start()]
    raise AssertionError("the still map is not closed")


def texts(markup):
    return [html.unescape(text) for text in re.findall(r"<text [^>]*>([^<]*)</text>", markup)]


def points(xy):
    return Points(*at(xy).T)


@pytest.fixture(scope="module")
def spread_plan():
    """A town, a stand far to the west that closes, and a gap far to the south."""
    town = [(700 * (i % 3), 700 * (i // 3), 200) for i in range(9)]
    trips = frame(blobs(*town, (0, -25_000, 60)))
    stands = frame([(0, 0), (-30_000, 0)], name=["Square", "Depot"])
    return geodbscan.plan(trips, existing=stands, stations=6, close=1)


def test_every_closing_stand_and_listed_gap_is_on_a_map(spread_plan, tmp_path):
    markup = still_html(spread_plan, tmp_path)
    gaps = spread_plan.summary["unserved"]
    assert min(gap["lat"] for gap in gaps) < 40.6
    new = spread_plan.stations.query("not existing")["station"]
    assert {"\u00d71", *"ABCDEFGHIJ"[: len(gaps)], *map(str, new)} <= set(texts(markup))
    captions = re.findall(r"<figcaption>(.*?)</figcaption>", markup)
    assert any(re.fullmatch("Closing stand \u00d71, about .* km west", one) for one in captions)
    assert any(re.fullmatch("Gap ., about .* km south", one) for one in captions)


def test_the_key_has_a_title_and_only_what_is_on_the_map(spread_plan, tmp_path):
    markup = still_html(spread_plan, tmp_path)
    assert "Who has a station within a 300 m walk?" in markup
    for meaning in ("Served today", "Added by this plan", "Still left out", "Stand that closes"):
        assert meaning in markup
    assert "Lost by this plan" not in markup
    assert NO_ROOM not in markup


def test_the_markup_can_share_a_page(spread_plan, tmp_path):
    markup = still_html(spread_plan, tmp_path)
    assert markup.count("<svg") >= 3
    assert not re.search(r"<style|<script| id=|url\(", markup)


def test_pages_repeat_on_threads_and_under_the_users_settings(spread_plan, tmp_path):
    expected = still_html(spread_plan, tmp_path / "first")
    own = {"text.usetex": True, "svg.image_inline": False, "path.sketch": (2, 9, 3)}
    with matplotlib.rc_context(own | {"font.family": "serif", "image.origin": "lower"}):
        before = dict(matplotlib.rcParams.copy())
        with ThreadPoolExecutor(4) as pool:
            pages = list(pool.map(lambda n: still_html(spread_plan, tmp_path / str(n)), range(4)))
        assert dict(matplotlib.rcParams.copy()) == before
    assert pages == [expected] * 4


def test_trips_lie_where_they_are_and_keep_their_colours():
    scene = Scene(style.around(points([(0, 0)]), 1000), 200, 200)
    places = points([(-500, 800), (500, -300)])
    scene.add_dots(places, np.array([1, 1]), np.array([0, 1]), [style.ORANGE, style.BLUE])
    picture = Image.open(io.BytesIO(scene.figure()._repr_png_())).convert("RGB")
    for (x, y), colour in zip(scene.xy(places), (style.ORANGE, style.BLUE), strict=True):
        assert picture.getpixel((int(2 * x), int(2 * y))) == ImageColor.getrgb(colour)
    # matplotlib stores an SVG's image upside down, and turns it back with a transform.
    data = re.search(r'base64,([^"]*)" transform="scale\(1 -1\)', scene.svg())[1]
    stored = np.asarray(Image.open(io.BytesIO(base64.b64decode(data))))[::-1]
    x, y = (2 * scene.xy(places)[0]).astype(int)
    assert tuple(stored[y, x, :3]) == ImageColor.getrgb(style.ORANGE)


def test_no_number_covers_another_and_the_key_tells_of_dots():
    places = points(np.random.default_rng(0).uniform(-1500, 1500, (150, 2)))
    scene = Scene(style.around(places, 3000), 520, 520)
    labels = [str(number) for number in range(1, 151)]
    placed = add_marks(scene, [Marks(style.MARKS["new"], places, labels)])
    shown = [mark for mark in placed if mark.label_xy is not None]
    assert len(placed) == 150
    assert 30 < len(shown) < 150
    bodies = []
    for mark in shown:
        half = max(TextPath((0, 0), mark.label, size=8).get_extents().width / 2 - 5, 0.01)
        bodies.append(shapely.LineString(mark.label_xy + np.array([(-half, 0), (half, 0)])))
    assert min(a.distance(b) for a, b in combinations(bodies, 2)) > 2 * 6.8
    for dot in (mark for mark in placed if mark.label_xy is None):
        assert min(shapely.distance(shapely.Point(dot.xy), bodies)) > 6.8
    assert marks_key(placed)[1] == [NO_ROOM]


def test_a_districts_name_is_inside_it_or_left_out():
    # The middle of the first is in its bay, and the second is too narrow for any name.
    horseshoe = shapely.box(-1500, -1500, 0, 1500) - shapely.box(-1000, -900, 100, 900)
    areas = [horseshoe, shapely.box(100, -1500, 160, 1500), shapely.box(200, -1500, 1500, 1500)]
    names = ["Horseshoe", "Sliver", "Eastside"]
    trips = frame(blobs((-1300, -1300, 40), (130, 0, 40), (1300, 1300, 40)))
    plan = geodbscan.plan(trips, districts=layer(areas, name=names), **FIXED)
    figure = plan.plot()
    figure.draw_without_rendering()
    written = {text.get_text(): text for text in figure.axes[0].texts}
    assert "Sliver" not in written
    # Three stations tie the figure's pixels to the ground.
    pixels = [written[str(n)].get_window_extent().get_points().mean(0) for n in (1, 2, 3)]
    ground = plan.stations.sort_values("station")[["lon", "lat"]].to_numpy()
    fits = [np.polyfit(np.array(pixels)[:, axis], ground[:, axis], 1) for axis in (0, 1)]
    shapes = dict(zip(names, layer(areas).geometry, strict=True))
    for name in ("Horseshoe", "Eastside"):
        corners = written[name].get_window_extent().corners()
        lon, lat = (np.polyval(fits[axis], corners[:, axis]) for axis in (0, 1))
        assert shapely.contains_xy(shapes[name], lon, lat).all()


def test_the_largest_gap_is_named_in_any_script_and_as_plain_text(tmp_path, recwarn):
    name = "深圳 $x^$ <b>&"
    trips = frame(blobs((0, 0, 200), (2000, 2000, 60)))
    areas = layer([shapely.box(1900, 1900, 2100, 2100)], name=[name])
    markup = still_html(geodbscan.plan(trips, stations=1, districts=areas), tmp_path)
    assert any(name in text for text in texts(markup))
    assert "<b>" not in markup
    assert not [warning for warning in recwarn if "Glyph" in str(warning.message)]


def test_plot_is_a_figure_with_the_same_map(spread_plan, tmp_path):
    figure = spread_plan.plot()
    assert isinstance(figure, Figure)
    drawn = {text.get_text() for axes in figure.axes for text in axes.texts}
    assert set(texts(still_html(spread_plan, tmp_path))) <= drawn
    figure.savefig(tmp_path / "map.pdf")


def test_a_plan_with_no_station_and_one_position(tmp_path):
    plan = geodbscan.plan(pd.concat([frame([(0, 0)])] * 3), stations=0)
    assert "Left out" in still_html(plan, tmp_path)
    plan.plot().savefig(tmp_path / "map.png")
