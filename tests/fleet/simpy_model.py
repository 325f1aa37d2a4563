"""The fleet's model in plain SimPy, as docs/fleet.md words it. It shares no code with ours."""

import math

import numpy as np
import simpy

RADIUS_M = 6_371_008.8


def places(lat, lon):
    lat, lon = np.radians(lat), np.radians(lon)
    return RADIUS_M * np.c_[np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)]


class Car:
    def __init__(self, number, place):
        self.number, self.origin, self.goal = number, place, place
        self.left = self.arrives = 0
        self.station, self.is_free, self.last_call = None, True, -1

    def place(self, now):
        if now >= self.arrives:
            return self.goal
        done = (now - self.left) / (self.arrives - self.left)
        return [a + (b - a) * done for a, b in zip(self.origin, self.goal, strict=True)]


class Model:
    """`calls` are (time_s, pickup, ride_s, dropoff) in order. `sheet` is by hour of the week."""

    def __init__(self, calls, stations, starts, sheet, speeds_m_s, rule):
        self.calls, self.stations, self.sheet = calls, stations, sheet
        self.speeds_m_s, self.rule = speeds_m_s, rule
        self.cars = [Car(number, stations[start]) for number, start in enumerate(starts)]
        self.car_of, self.wait_s = [-1] * len(calls), [math.nan] * len(calls)
        self.waiting, self.empty_m, self.loaded_m = [], 0, 0
        self.env = simpy.Environment(calls[0][0] // 60 * 60)
        if rule == "sheet":
            self.env.process(self.rounds())
        self.env.process(self.callers())
        self.env.run(calls[-1][0] + 600 + 1e-6)
        for car in self.cars:
            if car.is_free:
                self.stop(car)

    def speed(self):
        return self.speeds_m_s[int(self.env.now // 3600) % 24]

    def stop(self, car):
        place = car.place(self.env.now)
        self.empty_m += math.dist(car.origin, place)
        car.origin = car.goal = place
        car.station, car.arrives = None, self.env.now

    def send(self, car, station):
        car.goal, car.station, car.left = self.stations[station], station, self.env.now
        car.arrives = self.env.now + math.dist(car.origin, car.goal) / self.speed()

    def callers(self):
        for call, (time_s, pickup, _, _) in enumerate(self.calls):
            yield self.env.timeout(max(time_s - self.env.now, 0))
            yield self.env.timeout(0)  # A round of the same moment goes first.
            now = self.env.now
            free = [(math.dist(c.place(now), pickup), c.number) for c in self.cars if c.is_free]
            if free and min(free)[0] <= 600 * self.speed():
                self.give(self.cars[min(free)[1]], call)
            else:
                self.waiting.append(call)

    def give(self, car, call):
        self.stop(car)
        time_s, pickup, ride_s, dropoff = self.calls[call]
        fetch_s = math.dist(car.goal, pickup) / self.speed()
        self.empty_m += math.dist(car.goal, pickup)
        self.loaded_m += math.dist(pickup, dropoff)
        self.car_of[call], self.wait_s[call] = car.number, self.env.now - time_s + fetch_s
        car.is_free, car.last_call, car.origin, car.goal = False, call, dropoff, dropoff
        self.env.process(self.ride(car, fetch_s + ride_s))

    def ride(self, car, job_s):
        yield self.env.timeout(job_s)
        car.is_free = True
        self.waiting = [one for one in self.waiting if self.calls[one][0] + 600 >= self.env.now]
        for call in self.waiting:
            time_s, pickup, _, _ = self.calls[call]
            there_s = self.env.now + math.dist(car.goal, pickup) / self.speed()
            if call > car.last_call and there_s <= time_s + 600:
                self.waiting.remove(call)
                self.give(car, call)
                return
        if self.rule == "nearest_station":
            self.send(car, int(np.argmin([math.dist(car.goal, one) for one in self.stations])))

    def rounds(self):
        while True:
            wanted = self.sheet[int(self.env.now // 3600) % 168]
            short = {}
            for station, number in enumerate(wanted):
                own = [car for car in self.cars if car.is_free and car.station == station]
                own.sort(key=lambda car: (-car.arrives, car.number))
                for car in own[: max(len(own) - number, 0)]:
                    self.stop(car)
                if number > len(own):
                    short[station] = number - len(own)
            spare = [car for car in self.cars if car.is_free and car.station is None]
            drives = [
                (math.dist(car.goal, self.stations[station]), car.number, station)
                for car in spare
                for station in short
            ]
            for _, number, station in sorted(drives):
                if short[station] and self.cars[number].station is None:
                    self.send(self.cars[number], station)
                    short[station] -= 1
            yield self.env.timeout(60)
