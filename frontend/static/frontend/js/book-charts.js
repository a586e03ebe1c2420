// A book's daily equity with its trades, and its daily returns. It follows the page's refetches.
(() => {
  const { createSeriesMarkers, LineSeries, HistogramSeries } = LightweightCharts;
  const { MARKERS, color, formatter, newChart, paintChart } = ChartKit;
  const redraws = new WeakMap();

  function drawer(element) {
    const chart = newChart(element, false);
    const plain = { priceLineVisible: false, lastValueVisible: false };
    const equity = chart.addSeries(LineSeries, { ...plain, lineWidth: 2, priceFormat: formatter(2) });
    const returns = chart.addSeries(HistogramSeries, { ...plain, priceFormat: formatter(1, "%") }, 1);
    const markers = createSeriesMarkers(equity, []);
    chart.panes()[0].setStretchFactor(3);
    chart.panes()[1].setStretchFactor(1);
    let shown;

    return async (force) => {
      const response = await fetch(element.dataset.bookChart);
      const text = response.ok && !response.redirected ? await response.text() : shown;
      if (!text || (text === shown && !force)) return;
      shown = text;
      const data = JSON.parse(text);
      const colors = Object.fromEntries(["accent", "caution", "gain", "loss"].map((name) => [name, color(name)]));
      paintChart(chart);
      equity.applyOptions({ color: colors.accent });
      equity.setData(data.days.map(([time, value]) => ({ time, value })));
      returns.setData(data.days.map(([time, , value]) => ({ time, value, color: value < 0 ? colors.loss : colors.gain })));
      markers.setMarkers(data.markers.map(([time, kind]) => ({ ...MARKERS[kind], time, color: colors[MARKERS[kind].color] })));
      chart.timeScale().fitContent();
    };
  }

  function redraw(force) {
    for (const element of document.querySelectorAll("[data-book-chart]")) {
      if (!redraws.has(element)) redraws.set(element, drawer(element));
      // While the server is away, the chart keeps what it has.
      redraws.get(element)(force).catch(() => {});
    }
  }

  document.addEventListener("htmx:afterSettle", () => redraw(false));
  document.addEventListener("themechange", () => redraw(true));
  redraw(false);
})();
