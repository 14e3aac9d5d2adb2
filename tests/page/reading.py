"""A page as its file has it, and as a reader in a browser has it."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
from bs4 import BeautifulSoup

MONTHS = pd.date_range("2027-01", periods=48, freq="MS")


def shops(stores=("north", "south"), items=(1, 2)):
    """Synthetic monthly sales, with a season."""
    index = pd.MultiIndex.from_product([stores, items, MONTHS], names=["store", "item", "month"])
    rows = index.to_frame(index=False)
    sizes = 100 * (1 + np.arange(len(rows)) // len(MONTHS))
    season = 1 + 0.2 * np.sin(rows["month"].dt.month * np.pi / 6)
    noise = np.random.default_rng(0).normal(1, 0.03, len(rows))
    return rows.assign(sales=(sizes * season * noise).round(1))


class Written:
    """The text and the data in a file."""

    def __init__(self, path):
        before_scripts = Path(path).read_text("utf-8").partition("\n<script>")[0]
        self.soup = BeautifulSoup(before_scripts, "html.parser")
        data = json.loads(self.soup.select_one("#data").string)
        self.page = data["page"]
        self.series = {series["name"]: series for series in data["series"]}

    def text(self, selector):
        return " ".join(" ".join(one.get_text() for one in self.soup.select(selector)).split())

    def rows(self, name, section="ahead"):
        """Those of a series, under their times as a table spells them."""
        packed = self.series[name][section]
        times = [self.page["moments"][k][2] for k in self.page["runs"][packed["run"]]]
        return pd.DataFrame(packed["columns"], times)


class Reader:
    def __init__(self, page, path):
        self.page = page
        self.faults = []
        address = Path(path).resolve().as_uri()

        def note_request(request):
            if request.url != address and not request.url.startswith(("data:", "blob:")):
                self.faults.append(request.url)

        page.on("request", note_request)
        page.on("console", lambda said: said.type == "error" and self.faults.append(said.text))
        page.on("pageerror", self.faults.append)
        page.on("dialog", lambda dialog: (self.faults.append(dialog.message), dialog.dismiss()))
        page.goto(address)
        self.wait()

    def wait(self):
        self.page.wait_for_function("byId('explorer').dataset.drawn === String(chosen)")

    def text(self, selector):
        return " ".join(" ".join(self.page.locator(selector).all_text_contents()).split())

    def pick(self, control, label):
        self.page.select_option(control, label=label)
        self.wait()

    def hover(self, chart, share):
        """The lines of the label at this share of a chart's width."""
        area = self.page.locator(f"{chart} .nsewdrag")
        box = area.bounding_box()
        area.hover(position={"x": share * box["width"], "y": box["height"] / 2}, force=True)
        lines = self.page.locator(f"{chart} .hovertext tspan.line")
        lines.first.wait_for()
        return lines.all_text_contents()

    def download(self):
        with self.page.expect_download() as started:
            self.page.click("#download")
        return Path(started.value.path()).read_bytes().decode("utf-8-sig")

    def downloaded_rows(self):
        return list(csv.DictReader(io.StringIO(self.download())))
