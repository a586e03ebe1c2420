// The bars of an uploaded file, as they were read.
(() => {
  const { color, formatter, newChart, paintChart } = ChartKit;
  const element = document.querySelector("[data-candles]");
  if (!element) return;

  const candles = JSON.parse(element.dataset.candles).map(([time, open, high, low, close]) => ({ time, open, high, low, close }));
  const lowest = Math.min(...candles.map((candle) => candle.low));
  const digits = Math.min(12, Math.max(2, 4 - Math.floor(Math.log10(lowest))));
  const chart = newChart(element, candles.some((candle) => candle.time % 86400));
  const series = chart.addSeries(LightweightCharts.CandlestickSeries, {
    borderVisible: false,
    priceLineVisible: false,
    lastValueVisible: false,
    priceFormat: formatter(digits),
  });

  function paint() {
    const [gain, loss] = [color("gain"), color("loss")];
    paintChart(chart);
    series.applyOptions({ upColor: gain, wickUpColor: gain, downColor: loss, wickDownColor: loss });
  }

  paint();
  series.setData(candles);
  chart.timeScale().fitContent();
  document.addEventListener("themechange", paint);
})();
