// Draws a backtest's price, equity and drawdown charts, which share one time axis.
(() => {
  const { createSeriesMarkers, CandlestickSeries, LineSeries, AreaSeries } = LightweightCharts;
  const { MARKERS, color, formatter, newChart, paintChart } = ChartKit;

  // The range to show next, as fractions of the one on show.
  const move = (start, end) => (axis) => {
    const { from, to } = axis.getVisibleLogicalRange();
    axis.setVisibleLogicalRange({ from: from + start * (to - from), to: from + end * (to - from) });
  };
  const MOVES = {
    in: move(0.3, 0.7),
    out: move(-0.75, 1.75),
    earlier: move(-0.5, 0.5),
    later: move(0.5, 1.5),
    all: (axis) => axis.fitContent(),
  };

  function addCandles(chart, data, prices, readout) {
    const lowest = prices.close.reduce((least, close) => Math.min(least, close), Infinity);
    const digits = lowest >= 5 ? 2 : Math.min(12, 4 - Math.floor(Math.log10(lowest)));
    const priceFormat = formatter(digits);
    const series = chart.addSeries(CandlestickSeries, { priceFormat, borderVisible: false, priceLineVisible: false, lastValueVisible: false });
    const candles = data.time.map((time, i) =>
      prices.high[i] === null
        ? { time }
        : { time, open: prices.open[i], high: prices.high[i], low: prices.low[i], close: prices.close[i] },
    );
    series.setData(candles);
    const markers = createSeriesMarkers(series, []);
    let scale = 1;
    function mark() {
      const colors = { accent: color("accent"), caution: color("caution") };
      markers.setMarkers(
        prices.markers.map(([i, kind]) => {
          const { size = 1, color: name, ...look } = MARKERS[kind];
          return { ...look, time: data.time[i], color: colors[name], size: size * scale };
        }),
      );
    }
    // Crowded markers shrink, or they would hide the candles.
    chart.timeScale().subscribeVisibleLogicalRangeChange((range) => {
      const inView = prices.markers.filter(([i]) => range && i >= range.from && i <= range.to).length;
      const room = chart.timeScale().width() / inView;
      const fitting = room > 12 ? 1 : room > 5 ? 0.7 : 0.35;
      if (fitting === scale) return;
      scale = fitting;
      mark();
    });
    return {
      paint() {
        const [up, down] = [color("gain"), color("loss")];
        series.applyOptions({ upColor: up, wickUpColor: up, downColor: down, wickDownColor: down });
        mark();
      },
      read(i) {
        const parts = "open" in candles[i] ? ["open", "high", "low", "close"] : [];
        const when = new Date(data.time[i] * 1000).toISOString().slice(0, data.intraday ? 16 : 10);
        const figures = parts.map((part) => `${part[0].toUpperCase()} ${priceFormat.formatter(candles[i][part])}`);
        readout.textContent = [when.replace("T", " "), ...figures].join("\u2002");
      },
    };
  }

  function addCurve(chart, root, data, name, kind, options, colors) {
    const series = chart.addSeries(kind, { priceLineVisible: false, lastValueVisible: false, ...options });
    series.setData(data.time.map((time, i) => (data[name][i] === null ? { time } : { time, value: data[name][i] })));
    const readout = root.querySelector(`[data-readout=${name}]`);
    return {
      paint: () => series.applyOptions(colors()),
      read: (i) => (readout.textContent = options.priceFormat.formatter(data[name][i])),
    };
  }

  function draw(root, data) {
    const charts = [...root.querySelectorAll("[data-chart]")].map((element) => newChart(element, data.intraday));
    const [equity, drawdown] = charts.slice(-2);
    const readouts = root.querySelectorAll("[data-readout=price]");
    const money = formatter(2);
    const layers = [
      ...data.prices.map((prices, i) => addCandles(charts[i], data, prices, readouts[i])),
      addCurve(equity, root, data, "buy_and_hold", LineSeries, { priceFormat: money, lineWidth: 1 }, () => ({ color: color("muted") })),
      addCurve(equity, root, data, "equity", LineSeries, { priceFormat: money, lineWidth: 2 }, () => ({ color: color("accent") })),
      addCurve(drawdown, root, data, "drawdown", AreaSeries, { priceFormat: formatter(1, "%"), lineWidth: 1, invertFilledArea: true }, () => ({
        lineColor: color("loss"),
        topColor: color("loss-wash"),
        bottomColor: color("loss-wash"),
      })),
    ];

    const last = data.time.length - 1;
    const read = (index) => layers.forEach((layer) => layer.read(Math.max(0, Math.min(index ?? last, last))));
    function paint() {
      charts.forEach(paintChart);
      layers.forEach((layer) => layer.paint());
    }

    for (const chart of charts) {
      chart.timeScale().fitContent();
      chart.subscribeCrosshairMove((point) => read(point.logical));
      chart.timeScale().subscribeVisibleLogicalRangeChange((range) => {
        for (const other of charts) {
          if (range && other !== chart) other.timeScale().setVisibleLogicalRange(range);
        }
      });
    }
    for (const button of root.querySelectorAll("[data-zoom]")) {
      button.addEventListener("click", () => MOVES[button.dataset.zoom](equity.timeScale()));
    }
    document.addEventListener("themechange", paint);
    paint();
    read();
  }

  async function start() {
    const root = document.querySelector("[data-charts]:not([data-state])");
    if (!root) return;
    root.dataset.state = "loading";
    const note = root.querySelector("[data-chart-note]");
    try {
      const inline = document.getElementById("chart-data");
      const data = inline ? JSON.parse(inline.textContent) : await (await fetch(root.dataset.charts)).json();
      draw(root, data);
      if (data.bars_per_candle > 1) note.textContent = `Each candle spans ${data.bars_per_candle} bars.`;
      root.dataset.state = "drawn";
    } catch (error) {
      note.textContent = "The charts could not be loaded. Reload the page to try again.";
      throw error;
    }
  }

  document.addEventListener("htmx:load", start);
  start();
})();
