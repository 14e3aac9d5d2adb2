"""A synthetic fleet, its answers from one plain process, and the ways to get Spark's."""

import datetime as dt
import json
import os
import random
from collections import defaultdict
from itertools import pairwise

from streamcp.files import dumps, loads
from tests.spark.requirements import import_or_skip

SCHEMA = (
    "farm string, row long, arrival long, power double, "
    "wind double, crew string, turbines long, at timestamp_ntz"
)
ROLES = {"key": "farm", "id": "row", "target": "power", "order": "arrival"}
FEATURES = ("wind", "crew", "turbines", "at")
LEVELS = [0.1, 0.9]


def fleet(n_farms=3, n_rows=60, delay=3):
    """Events in their order, with gaps. A label comes `delay` rows late, without features."""
    generator, events = random.Random(0), []
    for row in range(n_rows):
        for number in range(n_farms):
            wind, names = generator.uniform(0, 10), {"farm": f"farm {number}", "row": row}
            x = {
                "wind": wind if generator.random() < 0.9 else None,
                "crew": generator.choice(["day", "nuit é", None]),
                "turbines": generator.choice([2**60 + 1, 2**60 + 2, None]),
                "at": dt.datetime(2030, 1, 1) + dt.timedelta(hours=row),
            }
            power = min(max(generator.gauss(wind / (12 + number), 0.05), 0), 1)
            events.append(names | x | {"arrival": 10 * row})
            events.append(names | {"arrival": 10 * (row + delay) + 5, "power": float(power)})
    return sorted(events, key=lambda event: event["arrival"])


def one_process(events, model, levels=LEVELS, features=FEATURES, warm_start=False):
    """The sorted answers to events that are taken as they are listed, and each farm's model."""
    models, answers = defaultdict(lambda: model.clone(include_attributes=warm_start)), []
    for event in events:
        x = {name: event[name] for name in features if event.get(name) is not None}
        farm, row = event["farm"], event["row"]
        if event.get("power") is None:
            p = models[farm].predict_distribution(x, id=row)
            answers.append((farm, row, p.forecast, p.lower, p.upper, *p.quantile(levels), None))
        else:
            models[farm].learn_one(x, event["power"], id=row)
    return sorted(answers), models


def shuffled(events):
    return random.Random(1).sample(events, len(events))


def cut(events, *positions):
    return [events[start:stop] for start, stop in pairwise([0, *positions, len(events)])]


def collected(answers):
    """The sorted forecasts, and the errors by their key and id."""
    rows = [tuple(row) for row in answers.collect()]
    errors = [row for row in rows if row[-1] is not None]
    assert all(value is None for row in errors for value in row[2:-1])
    forecasts = sorted(row for row in rows if row[-1] is None)
    return forecasts, sorted(((*row[:2], row[-1]) for row in errors), key=repr)


def ask(events, model, **options):
    options = ROLES | {"quantiles": LEVELS} | options
    return import_or_skip().forecast_stream(events, model, **options)


def static(spark, events, model, **options):
    return collected(ask(spark.createDataFrame(shuffled(events), SCHEMA), model, **options))


class Stream:
    """A query from a folder of files, each a micro-batch, to a folder of Parquet."""

    def __init__(self, spark, folder, model, **options):
        self.spark, self.folder, self.model, self.options = spark, folder, model, options
        (folder / "events").mkdir(exist_ok=True)

    def start(self, **trigger):
        reader = self.spark.readStream.schema(SCHEMA).option("maxFilesPerTrigger", 1)
        answers = ask(reader.json(str(self.folder / "events")), self.model, **self.options)
        writer = answers.writeStream.option("checkpointLocation", str(self.folder / "checkpoint"))
        return (writer.trigger(**trigger) if trigger else writer).start(str(self.folder / "out"))

    def run(self, *micro_batches):
        for events in micro_batches:
            deliver(self.folder, events)
        self.start(availableNow=True).awaitTermination()
        return self.answers()

    def answers(self):
        return collected(self.spark.read.parquet(str(self.folder / "out")))

    def states(self):
        table = self.spark.read.format("statestore").load(str(self.folder / "checkpoint"))
        rows = table.select("key.key_0", "value.groupState.model").collect()
        return {farm: bytes(state) for farm, state in rows}

    def models(self):
        return {farm: loads(state) for farm, state in self.states().items()}

    def bare_states(self):
        """The saved models, without what the stream has attached to them."""
        models = self.models()
        for model in models.values():
            del model.attachments["spark"]
        return {farm: dumps(model) for farm, model in models.items()}


def deliver(folder, events):
    """Spark takes files by the time of their last change, so these are seconds apart."""
    (folder / "events").mkdir(exist_ok=True)
    number, draft = len(list((folder / "events").iterdir())), folder / "draft"
    draft.write_text("\n".join(json.dumps(event, default=str) for event in shuffled(events)))
    os.utime(draft, (1e9 + number, 1e9 + number))
    draft.rename(folder / "events" / f"{number}.json")
