"""The words of the warnings about a fleet. Each function gives a finding and advice."""

from geodbscan.errors import Words


def first_files_are_gone(file: str) -> Words:
    return (
        f"{file}, which the plan was made from, has been moved or changed. A plan keeps no "
        "drop-offs or fares, so only its pickups could be used.",
        "Put the file back, or make the plan again from where it is now.",
    )


def cleaned_trips_have_no_rides() -> Words:
    return (
        "The plan was made from a cleaned table of pickups, which keeps no drop-offs or fares.",
        "Make the plan from the file itself, or carry those columns along with --keep.",
    )


def clocks_may_differ(learnt: str, replayed: str) -> Words:
    return (
        f"The plan's times are {learnt}, and those of the trips to replay are {replayed}. If the "
        "two clocks differ, the cars are at the stations in the wrong hours.",
        "Give --timezone the city's own zone.",
    )


def about_trips_to_replay(finding: str, advice: str) -> Words:
    return f"About the trips to replay: {finding}", advice


def no_cars_at_stations() -> Words:
    return (
        "No station is asked to hold a car, since the calls near each are too few.",
        "Give more cars with --cars. If the file is a sample, use all the trips.",
    )


def fleet_of_a_sample() -> Words:
    return (
        "The trips are a sample, so these cars are those of a company that has only those trips. "
        "With all the trips it would take more cars, though fewer for each trip.",
        "",
    )


def replayed_as_learnt() -> Words:
    return (
        "The plan has no later days, so the trips that were replayed are those that the sheet was "
        "learnt from. On another day the waits are likely to be a little longer.",
        "Give a file of other trips to replay.",
    )


def calls_in_bunches(are_rounded: bool) -> Words:
    cause = "The times are rounded" if are_rounded else "A row stands for several trips"
    return f"{cause}, so the calls come in bunches. Real ones would need fewer cars.", ""


def replayed_between_centres() -> Words:
    return (
        "The trips begin and end at the centres of areas, so a car often seems to be at the "
        "passenger's door. Real waits would be longer.",
        "",
    )
