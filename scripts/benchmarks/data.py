"""Seeded data that many rows share."""
import base64
import random
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from .race import Bench

MESSAGES = 1_000_000
FIELDS = "sensor_id,sensor_temp,sensor_status"
JQ_FIELDS = "{sensor_id, sensor_temp, sensor_status}"
DUCKDB_FIELDS = "sensor_id: 'VARCHAR', sensor_temp: 'DOUBLE', sensor_status: 'VARCHAR'"
STATUSES = ["ok"] * 5 + ["warning", "critical", "offline"]


def sensors(count: int) -> Iterator[bytes]:
    """JSON bodies of about 200 bytes. A shorter run is a prefix of a longer one."""
    draw = random.Random(1).getrandbits
    for i in range(count):
        bits = draw(96)
        yield (f'{{"sensor_id":"sensor-{bits % 1000:04}","ts":{1798761600000 + 37 * i},'
               f'"sensor_temp":{(bits >> 10) % 10000 / 100},"humidity":{(bits >> 24) % 100},'
               f'"location":{{"site":"plant-{(bits >> 31) % 20}","lat":47.{(bits >> 36) % 9999}1,'
               f'"lon":8.{(bits >> 50) % 9999}1}},"tags":["line-{(bits >> 64) % 9}","indoor"],'
               f'"sensor_status":"{STATUSES[(bits >> 70) % 8]}","fw":"2.{(bits >> 80) % 12}.1"}}'
               ).encode()


def lines(bench: Bench, name: str, count: int, make: Callable[[int], Iterable[bytes]]) -> Path:
    """A file with a line for each body that `make` gives when asked for `count`, scaled."""
    count = bench.scaled(count)

    def write(path: Path) -> None:
        with path.open("wb") as file:
            file.writelines(body + b"\n" for body in make(count))
    return bench.cached(f"{name}-{count}.json", write)


def sensor_lines(bench: Bench) -> Path:
    return lines(bench, "sensors", MESSAGES, sensors)


def zstd_sensor_lines(bench: Bench) -> Path:
    import zstandard
    plain = sensor_lines(bench)
    return bench.cached(f"{plain.name}.zst",
                        lambda path: path.write_bytes(zstandard.compress(plain.read_bytes())))


def iot_hub_lines(bench: Bench) -> Path:
    """As IoT Hub routes messages to storage when they declare no content type."""
    envelope = (b'{"EnqueuedTimeUtc":"2027-01-01T00:00:00.0000000Z","Properties":{},'
                b'"SystemProperties":{"connectionDeviceId":"device-%d",'
                b'"enqueuedTime":"2027-01-01T00:00:00.0000000Z"},"Body":"%s"}')
    return lines(bench, "iot-hub", MESSAGES, lambda count: (
        envelope % (i % 1000, base64.b64encode(body)) for i, body in enumerate(sensors(count))))


def read_json(path: object, columns: str = DUCKDB_FIELDS, layout: str = "newline_delimited") -> str:
    """A table for DuckDB. Told the layout and the columns, it neither samples nor keeps more."""
    return f"read_json('{path}', format = '{layout}', columns = {{{columns}}})"
