// The page's data, and its numbers as text. The script computes no forecast, total or score.
"use strict";

const { page, series: allSeries } = JSON.parse(document.getElementById("data").textContent);

const MOST_DECIMALS = 9;
const LONGEST_PLAIN = 1e15;
const formats = new Map();

/** Spell a number, which is null if it is missing, and text if it is infinite. */
function spell(value, decimals) {
  if (value === null || value === undefined) return "–";
  if (typeof value === "string") return value.replace("inf", "∞");
  if (Math.abs(value) >= LONGEST_PLAIN || decimals > MOST_DECIMALS) return value.toPrecision(4);
  if (!formats.has(decimals)) {
    const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
    formats.set(decimals, new Intl.NumberFormat("en-US", { ...digits, roundingMode: "halfEven" }));
  }
  return formats.get(decimals).format(value).replace(/^-(?=[0.]+$)/, "");
}

const isNumber = (value) => typeof value === "number";
const isAdjusted = (row) => "unadjusted" in row && row.unadjusted !== row.forecast;

function decimalsOf(series, column) {
  return column === "plan" ? series.fineDecimals : series.decimals;
}

/** Turn packed columns into rows, each with its place on the axis, its time's name and its cell. */
function rowsOf(packed) {
  return page.runs[packed.run].map((moment, i) => {
    const [x, when, cell] = page.moments[moment];
    const row = { i, x, when, cell };
    for (const [name, values] of Object.entries(packed.columns)) row[name] = values[i];
    return row;
  });
}

/** Make an element. Its text is set as text, and so is never read as markup. */
function element(tag, text = "") {
  const made = document.createElement(tag);
  made.textContent = text;
  return made;
}
