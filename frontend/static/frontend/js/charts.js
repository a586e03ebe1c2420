// A backtest's price, equity and drawdown charts, which share one time axis. They hold the range in
// view and a margin, and get other data when the view moves. A range is in steps: the run's timestamps.
(() => {
  const { formatter, newChart, paintChart } = ChartKit;
  const { candleAt, candles, curve, drawdown, fetchData } = ChartLayers;

  const SETTLE_MS = 150;
  const FEWEST_STEPS = 5;
  const AROUND_A_TRADE = 20;
  // The range to show next, as fractions of the one on show.
  const MOVES = { in: [0.3, 0.7], out: [-0.75, 1.75], earlier: [-0.5, 0.5], later: [0.5, 1.5] };

  const clamp = (value, least, most) => Math.max(least, Math.min(value, most));
  const holds = (data, symbol, first, stop) => data.prices.some((each) => each.symbol === symbol) && data.first <= first && stop <= data.stop;

  function server(address) {
    const get = (query) => fetchData(`${address}?${new URLSearchParams(query)}`);
    return {
      whole: (symbol) => get({ symbol }),
      trade: (trade) => get({ trade }),
      range(data, symbol, first, stop) {
        const size = 2 ** Math.max(0, Math.ceil(Math.log2((stop - first) / data.candles_in_view)));
        const slack = (stop - first) / 8;
        const roomy = holds(data, symbol, Math.max(first - slack, 0), Math.min(stop + slack, data.steps));
        const couldMark = data.crowded && 3 * (stop - first) + 1000 < data.stop - data.first;
        return roomy && data.bars_per_candle <= size && !couldMark ? data : get({ symbol, first, stop });
      },
    };
  }

  const report = ({ whole, close_ups }) => ({
    whole: () => whole,
    trade: (number) => close_ups[number] ?? whole,
    range: (data, ...wanted) => (holds(data, ...wanted) ? data : whole),
  });

  function draw(root, source, data) {
    const find = (selector) => root.querySelector(selector);
    const charts = [...root.querySelectorAll("[data-chart]")].map((element) => newChart(element, data.intraday));
    const readout = (name) => find(`[data-readout=${name}]`);
    const priceFormat = formatter(2);
    const layers = [
      candles(charts[0], readout("price")),
      curve(charts[1], readout("buy_and_hold"), "buy_and_hold", "muted", { priceFormat, lineWidth: 1 }),
      curve(charts[1], readout("equity"), "equity", "accent", { priceFormat, lineWidth: 2 }),
      drawdown(charts[2], readout("drawdown")),
    ];
    const [note, chooser, caption] = ["[data-chart-note]", "[data-choose-symbol]", "[data-chosen-trade]"].map(find);
    const { steps } = data;
    let symbol = root.dataset.symbol;
    let view, row, settling, handled;
    let requests = 0;

    const stepAt = (candle) => data.first + candle * data.bars_per_candle;
    const candleOf = (step) => (step - data.first) / data.bars_per_candle;

    function read(index) {
      const last = Math.ceil(candleOf(view[1])) - 1;
      layers.forEach((layer) => layer.read(clamp(index ?? last, 0, data.time.length - 1)));
    }

    function paint() {
      charts.forEach(paintChart);
      layers.forEach((layer) => layer.paint());
    }

    function show(next, range) {
      [data, view, handled] = [next, range, null];
      layers.forEach((layer) => layer.show(data, symbol, row?.dataset.symbol === symbol ? row.dataset : null));
      const logical = { from: candleOf(view[0]), to: Math.max(candleOf(view[0]), Math.ceil(candleOf(view[1])) - 1) };
      for (const chart of charts) {
        chart.priceScale("right").applyOptions({ autoScale: true });
        chart.timeScale().setVisibleLogicalRange(logical);
      }
      paint();
      read();
      const merged = data.bars_per_candle > 1 ? `Each candle spans ${data.bars_per_candle} bars, and keeps their extremes.` : "";
      note.textContent = merged + (data.crowded ? " Zoom in to see the trades marked." : "");
      Object.assign(root.dataset, { state: "drawn", symbol, view: view.join("-"), barsPerCandle: data.bars_per_candle });
    }

    // Only the latest request is shown, whichever is answered first.
    async function load(wanted, rangeIn) {
      const request = ++requests;
      clearTimeout(settling);
      handled = null;
      root.dataset.state = "loading";
      try {
        const next = await wanted;
        if (request === requests) show(next, rangeIn(next));
      } catch {
        if (request !== requests) return;
        note.textContent = "That part of the chart could not be loaded. Try again.";
        root.dataset.state = "failed";
      }
    }

    function moveTo(first, stop) {
      const span = Math.min(Math.max(Math.round(stop - first), FEWEST_STEPS), steps);
      const start = clamp(Math.round(first), 0, steps - span);
      const range = (view = [start, start + span]);
      load(source.range(data, symbol, ...range), () => range);
    }

    function showTrade(chosen) {
      row?.removeAttribute("aria-current");
      row = chosen;
      row.setAttribute("aria-current", "true");
      const { trade, entered, exited } = row.dataset;
      symbol = row.dataset.symbol;
      if (chooser) chooser.value = symbol;
      const [, , side, from, to] = [...row.cells].map((cell) => cell.textContent);
      caption.firstChild.textContent = `Trade ${trade}: ${side} ${symbol}, ${from} to ${to}`;
      caption.hidden = false;
      root.scrollIntoView();
      caption.lastChild.focus({ preventScroll: true });
      load(source.trade(trade), (next) => {
        // Parsing drops a time's microseconds.
        const [entry, exit] = [entered, exited].map((time) => candleAt(next, (Date.parse(time) + 0.9995) / 1000));
        const margin = Math.max(AROUND_A_TRADE, Math.floor((exit - entry) / 8));
        return [entry - margin, exit + 1 + margin].map((i) => clamp(next.first + i * next.bars_per_candle, next.first, next.stop));
      });
    }

    function settle() {
      const wanted = source.range(data, symbol, ...view);
      const range = view;
      if (wanted !== data) load(wanted, () => range);
    }

    // A chart leads the others once it has been dragged or pinched. Data is not swapped under a finger.
    let pressed = false;
    for (const chart of charts) {
      chart.chartElement().addEventListener("pointerdown", () => ([handled, pressed] = [chart, true]));
      chart.subscribeCrosshairMove((point) => read(point.logical));
      chart.timeScale().subscribeVisibleLogicalRangeChange((range) => {
        if (!range || chart !== handled) return;
        for (const other of charts) if (other !== chart) other.timeScale().setVisibleLogicalRange(range);
        const first = clamp(Math.round(stepAt(range.from)), data.first, data.stop - 1);
        view = [first, clamp(Math.round(stepAt(range.to + 1)), first + 1, data.stop)];
        requests += 1;
        Object.assign(root.dataset, { state: "drawn", view: view.join("-") });
        clearTimeout(settling);
        if (!pressed) settling = setTimeout(settle, SETTLE_MS);
      });
    }
    for (const end of ["pointerup", "pointercancel"]) {
      document.addEventListener(end, () => {
        if (pressed) settling = setTimeout(settle, SETTLE_MS);
        pressed = false;
      });
    }
    for (const button of root.querySelectorAll("[data-zoom]")) {
      const move = MOVES[button.dataset.zoom];
      button.addEventListener("click", () => moveTo(...(move?.map((part) => view[0] + part * (view[1] - view[0])) ?? [0, steps])));
    }
    chooser?.addEventListener("change", () => {
      symbol = chooser.value;
      moveTo(...view);
    });
    caption.lastChild.addEventListener("click", () => {
      // Sorting and paging replace the rows.
      (row.isConnected ? row : document.querySelector("[data-trade]")).querySelector("button").focus();
    });
    document.addEventListener("click", ({ target }) => {
      const chosen = target.closest("[data-trade]");
      if (chosen && (target.closest("button") || getSelection().isCollapsed)) showTrade(chosen);
    });
    document.addEventListener("themechange", paint);
    show(data, [0, steps]);
    // A choice may have been made while the first data was on its way.
    if (chooser && chooser.value !== symbol) chooser.dispatchEvent(new Event("change"));
  }

  async function start() {
    const root = document.querySelector("[data-charts]:not([data-state])");
    if (!root) return;
    root.dataset.state = "loading";
    try {
      const inline = document.getElementById("chart-data");
      const source = inline ? report(JSON.parse(inline.textContent)) : server(root.dataset.charts);
      draw(root, source, await source.whole(root.dataset.symbol));
    } catch (error) {
      root.querySelector("[data-chart-note]").textContent = "The charts could not be loaded. Reload the page to try again.";
      throw error;
    }
  }

  document.addEventListener("htmx:load", start);
  start();
})();
