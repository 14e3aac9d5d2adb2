// The controls that pick a series. Its number is kept in the address, so links and Back work.
"use strict";

const byId = (id) => document.getElementById(id);
const N_WITHOUT_SEARCH = 15;
let chosen = 0;

function numbersOfLevel(level) {
  return [...allSeries.keys()].filter((number) => allSeries[number].level === level);
}

/** List the series of the chosen level that match the search, and return their numbers. */
function listSeries() {
  const numbers = numbersOfLevel(allSeries[chosen].level);
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const matches = numbers.filter((number) => words.every((word) => allSeries[number].name.toLowerCase().includes(word)));
  const options = matches.map((number) => new Option(allSeries[number].name, number, false, number === chosen));
  byId("series").replaceChildren(...(options.length ? options : [new Option("No series matches", "")]));
  byId("series").disabled = !options.length;
  byId("series-control").hidden = numbers.length < 2;
  byId("search-control").hidden = numbers.length <= N_WITHOUT_SEARCH;
  return matches;
}

function standingOf(series) {
  const said = [];
  if (series.record) {
    const [error, naive, coverage, n] = series.record;
    said.push(`Its average error is ${error}${naive === "–" ? "" : `, and the naive forecast's is ${naive}`}.`);
    said.push(`The interval held the actual value in ${coverage} of the forecasts that were judged (${n}).`);
  }
  if (page.levels[series.level].isTotal) said.push("This is a total, so its interval is measured and not guaranteed.");
  return said.join(" ");
}

async function draw(isPrinted = false) {
  const series = allSeries[chosen];
  byId("why").hidden = !series.parts.length;
  const drawn = [drawFan(byId("fan"), byId("fan-legend"), series, isPrinted)];
  if (series.parts.length) drawn.push(drawParts(byId("parts"), byId("parts-legend"), series, isPrinted));
  await Promise.all(drawn);
  byId("explorer").dataset.drawn = chosen;
}

function show(number) {
  chosen = number;
  const series = allSeries[number];
  byId("level").value = series.level;
  if (!listSeries().includes(number)) {
    byId("search").value = "";
    listSeries();
  }
  const isUnnamed = allSeries.length === 1 && series.name === "all";
  byId("name").replaceChildren(element("bdi", isUnnamed ? "History and forecast" : series.name));
  byId("standing").textContent = standingOf(series);
  byId("reason").textContent = series.reason;
  fillTable(byId("rows"), series);
  draw();
}

function numberInAddress() {
  const number = Number(/^#series-(\d+)$/.exec(location.hash)?.[1] ?? 0);
  return number < allSeries.length ? number : 0;
}

function choose(number) {
  show(number);
  location.hash = `series-${number}`;
}

function start() {
  byId("explorer").hidden = false;
  for (const [k, level] of page.levels.entries()) {
    const count = level.size > 1 ? ` (${level.size.toLocaleString("en-US")})` : "";
    if (numbersOfLevel(k).length) byId("level").add(new Option(level.name + count, k));
  }
  byId("level-control").hidden = byId("level").length < 2;
  byId("level").addEventListener("change", (event) => {
    byId("search").value = "";
    choose(numbersOfLevel(Number(event.target.value))[0]);
  });
  byId("series").addEventListener("change", (event) => choose(Number(event.target.value)));
  byId("search").addEventListener("input", () => {
    const matches = listSeries();
    if (matches.length && !matches.includes(chosen)) choose(matches[0]);
  });
  byId("download").addEventListener("click", downloadTable);
  for (const link of document.querySelectorAll('a[href^="#series-"]')) {
    link.addEventListener("click", () => byId("explorer").scrollIntoView());
  }
  addEventListener("hashchange", () => numberInAddress() !== chosen && show(numberInAddress()));
  // Plotly does not follow the width of the paper by itself.
  addEventListener("beforeprint", () => draw(true));
  addEventListener("afterprint", () => draw());
  show(numberInAddress());
}

if (allSeries.length) start();
