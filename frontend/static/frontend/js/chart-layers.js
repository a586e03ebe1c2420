// What a backtest's charts are drawn from. Each layer can show other data, repaint, and be read.
const ChartLayers = (() => {
  const { createSeriesMarkers, CandlestickSeries, LineSeries, AreaSeries, LineStyle } = LightweightCharts;
  const { MARKERS, color, formatter } = ChartKit;
  const BARE = { priceLineVisible: false, lastValueVisible: false };

  const points = (times, values) => values?.map((value, i) => (value === null ? { time: times[i] } : { time: times[i], value })) ?? [];

  // The index of the candle that holds this time, or -1 before the first.
  const candleAt = (data, time) => data.time.findLastIndex((start) => start <= time);

  function candles(chart, readout) {
    const series = chart.addSeries(CandlestickSeries, { ...BARE, borderVisible: false });
    const markers = createSeriesMarkers(series, []);
    let data, prices, priceFormat, trade;
    let scale = 1;
    let levels = [];

    function mark() {
      const colors = { accent: color("accent"), caution: color("caution") };
      markers.setMarkers(
        prices.markers.map(([i, kind]) => {
          const { size = 1, color: name, ...look } = MARKERS[kind];
          return { ...look, time: data.time[i], color: colors[name], size: size * scale };
        }),
      );
      levels.forEach((level) => series.removePriceLine(level));
      const fills = trade ? [["Entry", trade.entryPrice, colors.accent], ["Exit", trade.exitPrice, colors.caution]] : [];
      levels = fills.map(([title, price, color]) => series.createPriceLine({ title, price: Number(price), color, lineStyle: LineStyle.Dashed }));
    }
    // Crowded markers shrink, or they would hide the candles.
    chart.timeScale().subscribeVisibleLogicalRangeChange((range) => {
      if (!range || !prices) return;
      const inView = prices.markers.filter(([i]) => i >= range.from && i <= range.to).length;
      const room = chart.timeScale().width() / inView;
      const fitting = room > 12 ? 1 : room > 5 ? 0.7 : 0.35;
      if (fitting === scale) return;
      scale = fitting;
      mark();
    });
    return {
      show(shown, symbol, chosenTrade) {
        [data, prices, trade] = [shown, shown.prices.find((each) => each.symbol === symbol), chosenTrade];
        const lowest = prices.close.reduce((least, close) => Math.min(least, close), Infinity);
        priceFormat = formatter(lowest >= 5 ? 2 : Math.min(12, 4 - Math.floor(Math.log10(lowest))));
        markers.setMarkers([]);
        series.applyOptions({ priceFormat });
        const { open, high, low, close } = prices;
        series.setData(data.time.map((time, i) => (high[i] === null ? { time } : { time, open: open[i], high: high[i], low: low[i], close: close[i] })));
      },
      paint() {
        const [up, down] = [color("gain"), color("loss")];
        series.applyOptions({ upColor: up, wickUpColor: up, downColor: down, wickDownColor: down });
        mark();
      },
      read(i) {
        const parts = prices.high[i] === null ? [] : ["open", "high", "low", "close"];
        const when = new Date(data.time[i] * 1000).toISOString().slice(0, data.intraday ? 16 : 10);
        const figures = parts.map((part) => `${part[0].toUpperCase()} ${priceFormat.formatter(prices[part][i])}`);
        readout.textContent = [when.replace("T", " "), ...figures].join("\u2002");
      },
    };
  }

  // Where a point spans several bars, thin lines follow the highest and the lowest of them.
  function curve(chart, readout, name, tone, options) {
    const thin = { lineWidth: 1, crosshairMarkerVisible: false };
    const lines = { _high: thin, _low: thin, "": {} };
    const drawn = Object.entries(lines).map(([part, look]) => [name + part, chart.addSeries(LineSeries, { ...BARE, ...options, ...look })]);
    let data;
    return {
      show(shown) {
        data = shown;
        for (const [column, series] of drawn) series.setData(points(data.time, data[column]));
      },
      paint: () => drawn.forEach(([, series]) => series.applyOptions({ color: color(tone) })),
      read: (i) => (readout.textContent = i < 0 ? "" : options.priceFormat.formatter(data[name][i])),
    };
  }

  function drawdown(chart, readout) {
    const priceFormat = formatter(1, "%");
    const series = chart.addSeries(AreaSeries, { ...BARE, priceFormat, lineWidth: 1, invertFilledArea: true });
    let data;
    return {
      show(shown) {
        data = shown;
        series.setData(points(data.time, data.drawdown));
      },
      paint: () => series.applyOptions({ lineColor: color("loss"), topColor: color("loss-wash"), bottomColor: color("loss-wash") }),
      read: (i) => (readout.textContent = priceFormat.formatter(data.drawdown[i])),
    };
  }

  async function fetchData(address) {
    const response = await fetch(address);
    if (!response.ok) throw new Error(`The chart's data came with status ${response.status}`);
    return response.json();
  }

  return { candleAt, candles, curve, drawdown, fetchData };
})();
