// The table of one series on the page, and that of all series as a file.
"use strict";

const TITLES = {
  label: "Actual",
  plan: "Plan",
  forecast: "Forecast",
  lower: "Lower",
  upper: "Upper",
  unadjusted: "Unadjusted",
};
const QUARTILES = ["q0.25", "q0.75"];
const N_PAST_ROWS = 24;

/** Show the forecasts to come or, where there are none, the latest past ones. */
function fillTable(table, series) {
  const ahead = rowsOf(series.ahead);
  const rows = ahead.length ? ahead : rowsOf(series.tried).slice(-N_PAST_ROWS);
  const isShown = (name) => rows.some(name === "unadjusted" ? isAdjusted : (row) => name in row);
  // The quartiles are in the chart. Other quantiles were asked for, such as one to order by.
  const quantiles = Object.keys(series.ahead.columns).filter((name) => !(name in TITLES || QUARTILES.includes(name)));
  const names = [...Object.keys(TITLES).filter(isShown), ...quantiles];
  const parts = ahead.length ? series.parts : [];
  const lineOf = (first, rest, tag) => {
    const made = element("tr");
    made.append(element("th", first), ...rest.map((text) => element(tag, text)));
    return made;
  };
  const head = element("thead");
  head.append(lineOf("For", [...names.map((name) => TITLES[name] ?? name), ...parts.map(([name]) => name)], "th"));
  const body = element("tbody");
  for (const row of rows) {
    const figures = [
      ...names.map((name) => spell(row[name], decimalsOf(series, name))),
      ...parts.map(([, , values]) => spell(values[row.i], series.fineDecimals)),
    ];
    body.append(lineOf(row.when, figures, "td"));
  }
  table.replaceChildren(head, body);
  table.parentElement.hidden = !rows.length;
}

/** Users' text comes as cells that are already quoted, and safe in a spreadsheet. */
function tableAsText() {
  const sections = page.listsPast ? ["tried", "ahead"] : ["ahead"];
  const columnsOf = (series) =>
    sections.flatMap((section) => (page.runs[series[section].run].length ? Object.keys(series[section].columns) : []));
  const names = [...new Set(allSeries.flatMap(columnsOf))];
  const parts = [...new Set(allSeries.flatMap((series) => series.parts.map(([, cell]) => cell)))];
  const taken = new Set(page.header);
  const titles = [...names, ...parts].map((name) => {
    while (taken.has(name)) name = name.replace(/"?$/, "_$&");
    taken.add(name);
    return name;
  });
  const lines = [[...page.header, ...titles]];
  for (const series of allSeries) {
    const partsByCell = new Map(series.parts.map(([, cell, values]) => [cell, values]));
    for (const row of sections.flatMap((section) => rowsOf(series[section]))) {
      const numbers = [...names.map((name) => row[name]), ...parts.map((cell) => partsByCell.get(cell)?.[row.i])];
      lines.push([...series.cells, row.cell, ...numbers]);
    }
  }
  return lines.map((cells) => cells.join(",") + "\n").join("");
}

function downloadTable() {
  // Without the mark at the start, a spreadsheet takes the file for another encoding than UTF-8.
  const file = new Blob(["\ufeff", tableAsText()], { type: "text/csv;charset=utf-8" });
  const link = element("a");
  link.href = URL.createObjectURL(file);
  link.download = "forecasts.csv";
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
