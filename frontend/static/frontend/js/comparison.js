// Several backtests' equity on one chart. Each is a return, since their capitals may differ.
(async () => {
  const { formatter, newChart, paintChart } = ChartKit;
  const { candleAt, curve, fetchData } = ChartLayers;
  const root = document.querySelector("[data-comparison]");
  const note = root.querySelector("[data-chart-note]");
  const keys = [...root.querySelectorAll("[data-run]")];

  async function returnsOf({ dataset: { run, capital } }) {
    const data = await fetchData(run);
    for (const name of ["equity", "equity_high", "equity_low"]) data[name] = data[name]?.map((equity) => 100 * (equity / capital - 1));
    return data;
  }

  const runs = await Promise.all(keys.map(returnsOf)).catch((error) => {
    note.textContent = "The chart could not be loaded. Reload the page to try again.";
    throw error;
  });
  const chart = newChart(root.querySelector("[data-chart]"), runs.some((run) => run.intraday));
  const look = { priceFormat: formatter(2, "%"), lineWidth: 2 };
  const layers = keys.map((key, i) => curve(chart, key.querySelector("b"), "equity", `run-${i + 1}`, look));
  const read = (time = Infinity) => layers.forEach((layer, i) => layer.read(candleAt(runs[i], time)));
  function paint() {
    paintChart(chart);
    layers.forEach((layer) => layer.paint());
  }

  layers.forEach((layer, i) => layer.show(runs[i]));
  chart.timeScale().fitContent();
  chart.subscribeCrosshairMove((point) => read(point.time));
  document.addEventListener("themechange", paint);
  paint();
  read();
  if (runs.some((run) => run.bars_per_candle > 1)) note.textContent = "A long run's points span several bars, and keep their extremes. Its own page has every bar.";
  root.dataset.state = "drawn";
})();
