import pandas as pd
import pytest

from geodbscan import InputError, read_trips


def used(header, **options):
    names = header.split("|")
    table = pd.DataFrame([[40.5] * len(names)], columns=names)
    return "|".join(
        read_trips(table, **options).attrs["geodbscan"]["inputs"][0]["columns"].values()
    )


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("LNG|LAT", "LAT|LNG"),
        ("fare|Pickup Lat|Long", "Pickup Lat|Long"),
        ("End_Lat|End_Lon|Start_Lat|Start_Lon", "Start_Lat|Start_Lon"),
        ("dropOffLat|dropOffLng|pickUpLat|pickUpLng", "pickUpLat|pickUpLng"),
        (
            "dropofflatitude|dropofflongitude|PICKUPLATITUDE|PICKUPLONGITUDE",
            "PICKUPLATITUDE|PICKUPLONGITUDE",
        ),
        ("Drop-off Lat|Drop-off Long|Lat|Long", "Lat|Long"),
        ("driver_lat|driver_lon|origin_lat|origin_lon", "origin_lat|origin_lon"),
        ("x|y|latitude (°N)|longitude (°E)", "latitude (°N)|longitude (°E)"),
        (
            "latitud_destino|longitud_destino|latitud_origen|longitud_origen",
            "latitud_origen|longitud_origen",
        ),
        (
            "Latitude do embarque|Longitude do embarque",
            "Latitude do embarque|Longitude do embarque",
        ),
        ("lat_arrivée|lon_arrivée|lat_départ|lon_départ", "lat_départ|lon_départ"),
        (
            "Zielbreite|Ziellänge|Startbreite|Startlänge|Abholzeit",
            "Startbreite|Startlänge|Abholzeit",
        ),
        ("lat|lon|dropoff_time|wait_time|pickup_time", "lat|lon|pickup_time"),
        ("lat|lon|Fecha|Hora", "lat|lon|Fecha + Hora"),
        ("lat|lon|trip_start_hour|trip_start_timestamp", "lat|lon|trip_start_timestamp"),
        ("lat|lon|created_at|updated_at", "lat|lon"),
        ("Etime|elon|elat|Stime|slon|slat", "slat|slon|Stime"),
        ("e_time|e_lng|e_lat|s_time|s_lng|s_lat", "s_lat|s_lng|s_time"),
        ("N Lat|E Long|slate", "N Lat|E Long"),
        ("location.lat|location.lon|lat|lon", "lat|lon"),
        *[
            (
                "|".join([*(name.replace(pickup, dropoff) for name in names.split("|")), names]),
                names,
            )
            for names, pickup, dropoff in [
                (
                    "latitudine_partenza|longitudine_partenza|data_ora_partenza",
                    "partenza",
                    "arrivo",
                ),
                ("vertrek_breedtegraad|vertrek_lengtegraad|vertrektijd", "vertrek", "aankomst"),
                ("BİNİŞ ENLEMİ|BİNİŞ BOYLAMI|BİNİŞ ZAMANI", "BİNİŞ", "İNİŞ"),
                ("Широта посадки|Долгота посадки|Дата и время посадки", "посадки", "высадки"),
                ("乘客上车点纬度|乘客上车点经度|上车时间", "上车", "下车"),
                ("乗車地緯度|乗車地経度|乗車日時", "乗車", "降車"),
                ("승차위도|승차경도|승차일시", "승차", "하차"),
            ]
        ],
    ],
)
def test_finds_the_pickup_columns(header, expected):
    assert used(header) == expected


@pytest.mark.parametrize(
    "header",
    ["lat1|lon1|lat2|lon2", "start_lat|start_lon|pickup_lat|pickup_lon", "lat|lon|lat|lon"],
)
def test_asks_where_two_pairs_are_equally_good(header):
    with pytest.raises(InputError, match="with lat and lon"):
        used(header)


def test_named_columns_override_and_must_exist():
    assert used("lat|lon|A b|c|when", lat="a_B", lon=4, time="when") == "A b|c|when"
    with pytest.raises(InputError, match=r"no column 'north' for lat.*lat, lon"):
        used("lat|lon", lat="north", lon="lon")
