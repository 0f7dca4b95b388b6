"""A predictor behind HTTP, which takes rows and late labels, and loses no accepted label when it is killed.

    python service.py FOLDER [PORT]

FOLDER holds `predictor.skew` to start from. The service adds `journal.sqlite`, and the monitor's `log.csv`.
"""

import contextlib
import json
import sqlite3
import sys
import threading
import time
from pathlib import Path
from typing import Any

import pandas as pd
import uvicorn
from fastapi import FastAPI
from fastapi.responses import JSONResponse
from pydantic import BaseModel

import bench

SAVE_EVERY = 60  # seconds
LOGGED_ROWS = 200_000  # the latest
TABLES = """
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS calls (number INTEGER PRIMARY KEY AUTOINCREMENT, name, arguments);
CREATE TABLE IF NOT EXISTS log (id TEXT PRIMARY KEY, time, answer, label, label_time);
"""


class Rows(BaseModel):
    ids: list[str | int]
    rows: list[dict[str, Any]]


class Labels(BaseModel):
    ids: list[str | int]
    labels: list[str | int | bool]


class Service:
    """A call is made, then written to the journal, and only then answered.

    After a crash, the journal's calls are made again. Some may be in the saved predictor already, which does no harm:
    it learns from no id twice.
    """

    def __init__(self, folder: Path):
        self.folder, self.predictor = folder, bench.Predictor.load(folder / "predictor.skew")
        self.journal = sqlite3.connect(folder / "journal.sqlite", check_same_thread=False)
        self.journal.executescript(TABLES)
        self.writing, self.saving = threading.Lock(), threading.Lock()
        for name, arguments in self.journal.execute("SELECT name, arguments FROM calls ORDER BY number"):
            getattr(self.predictor, name)(**json.loads(arguments))

    def observe(self, given: Rows):
        answers = self.predictor.observe(given.rows, given.ids).to_dict("records")
        logged = [(key, time.time(), json.dumps(answer)) for key, answer in zip(given.ids, answers, strict=True)]
        self.write("observe", given, "INSERT OR IGNORE INTO log (id, time, answer) VALUES (?, ?, ?)", logged)
        return answers

    def feedback(self, given: Labels):
        receipt = self.predictor.feedback(given.ids, given.labels)
        logged = [(str(label), time.time(), key) for key, label in zip(given.ids, given.labels, strict=True)]
        self.write("feedback", given, "UPDATE log SET label = ?, label_time = ? WHERE id = ? AND label IS NULL", logged)
        return receipt._asdict()

    def write(self, name: str, given: BaseModel, statement: str, logged: list[tuple]):
        """A label waits for the disk, and so do all the rows before it."""
        with self.writing:
            self.journal.execute(f"PRAGMA synchronous = {'FULL' if name == 'feedback' else 'NORMAL'}")
            with self.journal:
                self.journal.execute("INSERT INTO calls VALUES (NULL, ?, ?)", (name, json.dumps(given.model_dump())))
                self.journal.executemany(statement, logged)

    def save(self):
        """The calls that were in the journal before the save began are in the file, and can go."""
        with self.saving, contextlib.closing(sqlite3.connect(self.folder / "journal.sqlite")) as reader:
            (last,) = reader.execute("SELECT MAX(number) FROM calls").fetchone()
            self.predictor.save(self.folder / "predictor.skew")
            with self.writing, self.journal:
                self.journal.execute("DELETE FROM calls WHERE number <= ?", (last,))
                self.journal.execute("DELETE FROM log WHERE rowid <= (SELECT MAX(rowid) FROM log) - ?", (LOGGED_ROWS,))
            log = pd.read_sql("SELECT * FROM log", reader)
            log = log.join(pd.DataFrame(list(map(json.loads, log.pop("answer")))))
            log[["time", "label_time"]] = log[["time", "label_time"]].astype(float).apply(pd.to_datetime, unit="s")
            log.to_csv(self.folder / "log.part", index=False)
            (self.folder / "log.part").replace(self.folder / "log.csv")
        return self.predictor.counts


def app_for(service: Service):
    @contextlib.asynccontextmanager
    async def lifespan(app):
        def keep_saving():
            while not has_ended.wait(SAVE_EVERY):
                try:
                    service.save()
                except (bench.InputError, OSError, sqlite3.Error) as error:  # the journal keeps the calls meanwhile
                    print(f"Not saved: {error}", file=sys.stderr)

        has_ended = threading.Event()
        threading.Thread(target=keep_saving, daemon=True).start()
        yield
        has_ended.set()
        service.save()

    app = FastAPI(lifespan=lifespan)
    app.post("/rows")(service.observe)
    app.post("/labels")(service.feedback)
    app.post("/save")(service.save)
    app.get("/counts")(lambda: service.predictor.counts)
    app.exception_handler(bench.InputError)(lambda request, error: JSONResponse({"detail": str(error)}, 422))
    return app


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    try:
        service = Service(Path(sys.argv[1]))
    except bench.InputError as error:
        sys.exit(str(error))
    if hasattr(service.predictor.estimator, "warm_up"):
        service.predictor.estimator.warm_up()
    uvicorn.run(app_for(service), host="127.0.0.1", port=int([*sys.argv, 8000][2]), log_level="warning")
