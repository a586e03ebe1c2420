// A persona's equity at each decision so far. It follows the page's refetches.
(() => {
  const { color, formatter, newChart, paintChart } = ChartKit;
  const redraws = new WeakMap();

  function drawer(element) {
    const chart = newChart(element, false);
    const line = chart.addSeries(LightweightCharts.LineSeries, { priceLineVisible: false, lineWidth: 2, priceFormat: formatter(2) });
    return async () => {
      const { points } = await (await fetch(element.dataset.growingChart)).json();
      paintChart(chart);
      chart.timeScale().applyOptions({ timeVisible: points.some(([time]) => time % 86400) });
      line.applyOptions({ color: color("accent") });
      line.setData(points.map(([time, value]) => ({ time, value })));
      chart.timeScale().fitContent();
      element.dataset.points = points.length;
    };
  }

  function redraw() {
    const element = document.querySelector("[data-growing-chart]");
    if (!element) return;
    if (!redraws.has(element)) redraws.set(element, drawer(element));
    // While the server is away, the chart keeps what it has.
    redraws.get(element)().catch(() => {});
  }

  document.addEventListener("htmx:afterSettle", redraw);
  document.addEventListener("themechange", redraw);
  redraw();
})();
