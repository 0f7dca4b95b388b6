"""How long docs/examples/service.py takes to answer one row, while its labels come and it refits and saves.

Each client sends a row, waits for the answer, and sends the next. The times are by the wall clock, so run it alone.
"""

import argparse
import http.client
import json
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from generated_logs import cards

import bench

SERVICE = Path(__file__).parents[1] / "docs" / "examples" / "service.py"
LEARNED = 24_000  # rows; Grove refits after about 3,000 more
LABELS_AT_ONCE, LATE = 50, 200


def post(connection: http.client.HTTPConnection, path: str, **body: list) -> dict:
    connection.request("POST", path, json.dumps(body).encode(), {"Content-Type": "application/json"})
    response = connection.getresponse()
    if response.status != 200:
        raise SystemExit(f"{path}: {response.read().decode()}")
    return json.load(response)


def measure(port: int, rows: list[dict], labels: list[int], clients: int) -> tuple[np.ndarray, dict]:
    seconds = np.full(len(rows), np.nan)

    def ask(first: int) -> None:
        connection = http.client.HTTPConnection("127.0.0.1", port)
        for row in range(first, len(rows), clients):
            started = time.perf_counter()
            post(connection, "/rows", ids=[row], rows=[rows[row]])
            seconds[row] = time.perf_counter() - started

    with ThreadPoolExecutor(clients) as pool:
        asking, connection = (
            [pool.submit(ask, first) for first in range(clients)],
            http.client.HTTPConnection("127.0.0.1", port),
        )
        for start in range(0, len(rows), LABELS_AT_ONCE):
            while np.isnan(seconds[: start + LATE]).any() and not all(client.done() for client in asking):
                time.sleep(0.01)
            ids = list(range(start, min(start + LABELS_AT_ONCE, len(rows))))
            counts = post(connection, "/labels", ids=ids, labels=[labels[row] for row in ids])
            if start <= len(rows) // 4 < start + LABELS_AT_ONCE or ids[-1] == len(rows) - 1:
                counts = post(connection, "/save")
        for client in asking:
            client.result()
    return seconds, counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=8)
    parser.add_argument("--rows", type=int, default=8_000)
    options = parser.parse_args()
    log = cards(np.random.default_rng(0), LEARNED + options.rows).drop(columns="label_time")
    past, rest = log[:LEARNED], log[LEARNED:].astype({"time": str})
    predictor = bench.Predictor(bench.Grove(random_state=0), schema=bench.Schema.infer(past, time="time"))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        predictor.learn(past, past["label"]).save(file := Path(folder, "predictor.skew"))
        with subprocess.Popen([sys.executable, SERVICE, folder, str(port)]) as server:
            try:
                while server.poll() is None and socket.socket().connect_ex(("127.0.0.1", port)):
                    time.sleep(0.1)
                labels = rest.pop("label").tolist()
                seconds, counts = measure(port, rest.to_dict("records"), labels, options.clients)
            finally:
                server.kill()
        fits = [own.estimator.ensemble_.long_memory.fitted for own in (predictor, bench.Predictor.load(file))]
    median, most, longest = 1e3 * np.quantile(seconds, [0.5, 0.99, 1])
    print(f"{len(seconds):,} rows from {options.clients} clients, and {counts['learned']:,} labels.")
    print(f"The long memory was fitted on {fits[0]:,} rows before, and on {fits[1]:,} after.")
    print(f"Median {median:.1f} ms, 99% within {most:.1f} ms ({most / median:.1f} medians), longest {longest:.0f} ms.")


if __name__ == "__main__":
    main()
