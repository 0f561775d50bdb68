import { h } from "./dom.js";
import { duration, rate, sum } from "./format.js";
import { card } from "./parts.js";

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

// chart stacks the named series of points, the first at the bottom.
export function chart(title, points, series) {
  const last = points.at(-1);
  const span = Math.max(last.at - points[0].at, 20_000);
  const height = (point, layers) => sum(series.slice(0, layers), (name) => point[name]);
  const top = roundUp(Math.max(2, ...points.map((point) => height(point, series.length))));
  const edge = (layers) => points.map((point) => `${100 - (100 * (last.at - point.at)) / span},${100 - (100 * height(point, layers)) / top}`);

  const layers = series.map((name, i) => points.some((point) => point[name]) && [
    h("path.area", { "data-tone": name, d: `M${edge(i + 1).join("L")}L${edge(i).reverse().join("L")}Z` }),
    h("path.edge", { "data-tone": name, d: `M${edge(i + 1).join("L")}` }),
  ]);
  const legend = h("div.legend", series.map((name) => h("span", { "data-tone": name }, name, " ", h("b", rate(last[name])))));
  return card(title, legend, h("div.chart",
    h("div.y-axis", [top, top / 2, 0].map((n) => h("span", compact.format(n)))),
    h("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": `${title} over time` },
      [0, 50, 100].map((y) => h("line", { x1: 0, x2: 100, y1: y, y2: y })), layers.reverse()),
    h("div.x-axis", [span, span / 2].map((ago) => h("span", `${duration(ago * 1e6)} ago`)), h("span", "now"))));
}

function roundUp(n) {
  const magnitude = 10 ** Math.floor(Math.log10(n));
  return magnitude * [1, 2, 3, 4, 6, 8, 10].find((step) => step * magnitude >= n);
}

// heatMap shades each cell, {value, title, tone}, by its share of the largest value.
export function heatMap(cells) {
  const most = Math.max(1, ...cells.map((cell) => cell.value));
  return h("ol.heat", cells.map(({ value, title, tone }, i) =>
    h("li", { title, "data-tone": tone, style: `--heat: ${(value / most) ** 2}` }, h("small", i), h("b", compact.format(value)))));
}
