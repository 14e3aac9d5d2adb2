// The fan chart and the chart of parts. Legends are HTML of our own, so they wrap on a phone.
"use strict";

const COLOURS = {
  actual: "#1b2430",
  forecast: "#175ca8",
  interval: "#d3e2f3",
  half: "#a3c3e6",
  tried: "#7d8ba0",
  triedInterval: "#e7eaef",
  missed: "#d1432a",
  unadjusted: "#c77700",
  rule: "#e9ecf1",
  quiet: "#5b6675",
};
const PART_COLOURS = ["#175ca8", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7b61b8", "#8a8f2a",
  "#222222", "#8c564b", "#f0e442", "#9edae5", "#c2185b", "#98df8a", "#999999", "#ffbb78"];
const PRINT_WIDTH = 680;
const LONGEST_NAME = 28;
const CONFIG = { displayModeBar: false, responsive: true, showTips: false };

/** Plotly reads some tags and entities in a label, so users' text is escaped for it. */
function asLabel(text) {
  const letters = [...text];
  const short = letters.length > LONGEST_NAME ? letters.slice(0, LONGEST_NAME).join("") + "…" : text;
  return short.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

const plotted = (value) => (isNumber(value) ? value : null);

function layoutOf(chart, isPrinted) {
  const isNarrow = !isPrinted && chart.clientWidth < 520;
  const font = { family: getComputedStyle(document.body).fontFamily, size: isPrinted ? 10 : 12 };
  return {
    ...(isPrinted && { width: PRINT_WIDTH, height: chart.id === "fan" ? 250 : 160 }),
    autosize: !isPrinted,
    margin: { l: 10, r: 14, t: 10, b: 10 },
    font: { ...font, color: COLOURS.quiet },
    showlegend: false,
    dragmode: false, // So that a finger on the chart scrolls the page.
    hovermode: "x",
    hoverdistance: -1,
    hoverlabel: { bgcolor: "white", bordercolor: "#c3cad4", align: "left", font: { ...font, color: COLOURS.actual } },
    barmode: "relative",
    xaxis: {
      type: page.counter ? "linear" : "date",
      tickformat: page.counter ? "d" : "",
      automargin: true,
      fixedrange: true,
      showgrid: false,
      zeroline: false,
      ticks: "outside",
      tickcolor: COLOURS.rule,
      tickangle: 0,
      nticks: isNarrow ? 4 : 10,
    },
    yaxis: {
      automargin: true,
      fixedrange: true,
      gridcolor: COLOURS.rule,
      zerolinecolor: "#c3cad4",
      exponentformat: "B",
      separatethousands: true,
      ticklabelstandoff: 6,
      nticks: 7,
    },
  };
}

function line(rows, name, style, more = {}) {
  const x = rows.map((row) => row.x);
  const y = rows.map((row) => plotted(row[name]));
  return { type: "scatter", mode: rows.length > 1 ? "lines" : "markers", x, y, line: style, marker: { color: style.color, size: 8 }, cliponaxis: false, hoverinfo: "skip", ...more };
}

/** A band between two columns. It breaks where an end is missing, and is a bar over a lone row. */
function band(rows, lower, upper, colour) {
  const runs = [[]];
  for (const row of rows) {
    if (isNumber(row[lower]) && isNumber(row[upper])) runs.at(-1).push(row);
    else if (runs.at(-1).length) runs.push([]);
  }
  return runs.filter((run) => run.length).map((run) => {
    const back = [...run].reverse();
    return {
      type: "scatter",
      mode: "lines",
      x: [...run, ...back].map((row) => row.x),
      y: [...run.map((row) => row[upper]), ...back.map((row) => row[lower])],
      fill: "toself",
      fillcolor: colour,
      line: { width: run.length > 1 ? 0 : 14, color: colour },
      hoverinfo: "skip",
    };
  });
}

/** One unseen trace gives every label on hover, so that a time has one label and not several. */
function hovering(points) {
  return {
    type: "scatter",
    mode: "markers",
    x: points.map((point) => point.x),
    y: points.map((point) => point.y),
    text: points.map((point) => [`<b>${asLabel(point.when)}</b>`, ...point.lines].join("<br>")),
    hoverinfo: "text",
    marker: { opacity: 0 },
  };
}

function fillLegend(list, entries) {
  list.replaceChildren(
    ...entries.map(([name, colour, shape]) => {
      const mark = element("i");
      mark.className = shape ?? "";
      mark.style.background = colour;
      const entry = element("li");
      entry.append(mark, element("bdi", name));
      return entry;
    }),
  );
}

function hoverPoint(row, series, forecastName) {
  const said = (name) => spell(row[name], decimalsOf(series, name));
  const lines = [];
  if (isNumber(row.label)) lines.push(`Actual: ${said("label")}`);
  if (isNumber(row.plan)) lines.push(`Plan: ${said("plan")}`);
  if ("forecast" in row) {
    lines.push(`${forecastName}: ${said("forecast")}`);
    lines.push(`${page.interval}: ${said("lower")} to ${said("upper")}`);
  }
  if (isAdjusted(row)) lines.push(`Unadjusted: ${said("unadjusted")}`);
  return { x: row.x, y: plotted(row.label ?? row.forecast), when: row.when, lines };
}

function drawFan(chart, legend, series, isPrinted) {
  const history = rowsOf(series.history);
  const tried = rowsOf(series.tried);
  const ahead = rowsOf(series.ahead);
  const actual = [...history, ...tried].filter((row) => isNumber(row.label));
  actual.sort((a, b) => (a.x > b.x) - (a.x < b.x));
  const missed = series.missed.map((i) => tried[i]);
  const hasAdjustments = ahead.some(isAdjusted);

  // The fan opens from the last actual value.
  const last = actual.at(-1);
  const fan = [...ahead];
  if (last && ahead.length > 1 && last.x < ahead[0].x) {
    const start = Object.fromEntries(Object.keys(series.ahead.columns).map((name) => [name, last.label]));
    fan.unshift({ ...start, x: last.x });
  }

  const isSparse = actual.length <= chart.clientWidth / 12 || page.counter === "row";
  const mode = page.counter === "row" ? "markers" : isSparse ? "lines+markers" : "lines";
  const traces = [
    ...band(tried, "lower", "upper", COLOURS.triedInterval),
    ...band(fan, "lower", "upper", COLOURS.interval),
    ...band(fan, "q0.25", "q0.75", COLOURS.half),
    line(tried, "forecast", { color: COLOURS.tried, width: 1.5 }),
    line(actual, "label", { color: COLOURS.actual, width: 1.5 }, { mode, marker: { color: COLOURS.actual, size: 4 } }),
    line(missed, "label", { color: COLOURS.missed }, { mode: "markers", marker: { color: COLOURS.missed, size: 7 } }),
    line(hasAdjustments ? fan : [], "unadjusted", { color: COLOURS.unadjusted, width: 1.5, dash: "dot" }),
    line(fan, "forecast", { color: COLOURS.forecast, width: 2.5 }),
    hovering([
      ...[...history, ...tried].map((row) => hoverPoint(row, series, "Forecast then")),
      ...ahead.map((row) => hoverPoint(row, series, "Forecast")),
    ]),
  ];
  const layout = layoutOf(chart, isPrinted);
  Object.assign(layout.xaxis, { showspikes: true, spikemode: "across", spikethickness: -1, spikedash: "solid", spikecolor: "#c3cad4" });
  // Plotly would leave a wide margin on either side, which only a lone bar needs.
  const xs = [history[0], tried[0], last, fan[0], fan.at(-1)].filter(Boolean).map((row) => row.x);
  xs.sort((a, b) => (a > b) - (a < b));
  if (ahead.length !== 1 && xs[0] !== xs.at(-1)) layout.xaxis.range = [xs[0], xs.at(-1)];
  const entries = [
    [actual.length, "Actual", COLOURS.actual, page.counter === "row" ? "dot" : "line"],
    [ahead.length, "Forecast", COLOURS.forecast, "line"],
    [ahead.length, "Middle half", COLOURS.half],
    [ahead.length, page.interval, COLOURS.interval],
    [hasAdjustments, "Unadjusted", COLOURS.unadjusted, "line"],
    [tried.length, "Past forecast", COLOURS.tried, "line"],
    [tried.length, "Its interval", COLOURS.triedInterval],
    [missed.length, "Outside it", COLOURS.missed, "dot"],
  ];
  fillLegend(legend, entries.filter(([isShown]) => isShown).map((entry) => entry.slice(1)));
  return Plotly.react(chart, traces, layout, CONFIG);
}

/** The first part, which is the level, would dwarf the others. So the bars show what they add. */
function drawParts(chart, legend, series, isPrinted) {
  const ahead = rowsOf(series.ahead);
  const x = ahead.map((row) => row.x);
  const bars = series.parts
    .slice(1)
    .map(([name, , values], k) => ({ name, values, colour: PART_COLOURS[k % PART_COLOURS.length] }))
    .filter(({ values }) => values.some((value) => value));
  chart.hidden = !bars.length;
  fillLegend(legend, bars.map(({ name, colour }) => [name, colour]));
  if (!bars.length) return Promise.resolve();
  const traces = bars.map(({ values, colour }) => ({ type: "bar", x, y: values, marker: { color: colour }, hoverinfo: "skip" }));
  const points = ahead.map((row) => ({
    x: row.x,
    y: 0,
    when: row.when,
    lines: [
      ...series.parts.map(([name, , values]) => `${asLabel(name)}: ${spell(values[row.i], series.fineDecimals)}`),
      `<b>Forecast: ${spell(row.forecast, series.decimals)}</b>`,
    ],
  }));
  const layout = layoutOf(chart, isPrinted);
  layout.bargap = Math.max(1 - ahead.length / 8, 0.2); // So that a few bars are not very wide.
  layout.yaxis.title = { text: "Added to the level", standoff: 6, font: { size: layout.font.size } };
  if (ahead.length <= layout.xaxis.nticks / 2) {
    Object.assign(layout.xaxis, { tickvals: x, ticktext: ahead.map((row) => asLabel(row.when)) });
  }
  return Plotly.react(chart, [...traces, hovering(points)], layout, CONFIG);
}
