"""The places that must have a station, in the Plan step."""

from tests.builders import frame


def test_a_place_gets_a_station_and_shows_once_that_is_removed(client, trips, tmp_path):
    frame([(500, 4000)], name="Far <i>Hospital</i>").to_csv(tmp_path / "places.csv", index=False)
    client.bring(trips)
    client.set(stations="3")
    client.bring(tmp_path / "places.csv", role="must_serve")
    view = client.view("plan")
    assert "The place that must have a station has one." in view.text
    (idle,) = (number for number, (_, _, served) in view.stations().items() if not served)
    client.edit("RemoveStation", station=idle)
    assert "Far <i>Hospital</i> No station within 100 m" in client.view("plan").text
