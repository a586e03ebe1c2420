// The editor's chart of indicators on sample prices. Nothing is fetched until it is opened.
(() => {
  const root = document.getElementById("indicator-preview");
  const [sample, add, list, canvas, problem] = ["[data-sample]", "[data-add]", "ul", ".chart", "[role=alert]"].map((each) => root.querySelector(each));
  // Saving the code reloads the page, which should not lose the choices.
  const KEY = "indicator-preview";
  const saved = JSON.parse(sessionStorage.getItem(KEY)) ?? { rows: [{ name: "sma" }, { name: "rsi" }] };
  const SUGGESTED = ["sma", "rsi", "bollinger_bands", "macd", "ema"];
  let offered, most, chart, shown, request, timer, starting;

  const element = (tag, properties, ...children) => {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  };
  const load = (src) => new Promise((onload, onerror) => document.head.append(element("script", { src, onload, onerror })));

  async function get(address, signal) {
    const response = await fetch(address, { signal });
    const reply = await response.json();
    if (!response.ok) throw reply;
    return reply;
  }

  function fail(error) {
    problem.textContent = error.refusal ?? "The preview could not be loaded. Reload the page to try again.";
    problem.hidden = false;
    root.dataset.state = "failed";
  }

  const chosen = () =>
    [...list.children].map((row) => ({
      name: row.querySelector("select").value,
      parameters: Object.fromEntries([...row.querySelectorAll("input")].map((input) => [input.name, input.value])),
    }));
  const call = ({ name, parameters }) => `${name}(${Object.entries(parameters).map((pair) => pair.join("=")).join(", ")})`;
  const save = () => sessionStorage.setItem(KEY, JSON.stringify({ open: root.open, sample: sample.value, rows: chosen() }));

  function describe(row, values = {}) {
    const { parameters, signature, help } = offered.get(row.querySelector("select").value);
    const fields = Object.entries(parameters).map(([name, usual]) =>
      element("label", { className: "inline" }, name, element("input", { type: "number", step: "any", name, value: values[name] ?? usual })),
    );
    row.querySelector("[data-parameters]").replaceChildren(...fields);
    row.querySelector(".help code").textContent = signature;
    row.querySelector(".help span").textContent = help.replaceAll("`", "");
  }

  function addRow({ name, parameters }) {
    const row = root.querySelector("template").content.firstElementChild.cloneNode(true);
    const select = row.querySelector("select");
    const groups = new Map();
    for (const each of offered.values()) {
      const label = `${each.origin}: ${each.oscillator ? "in a pane of its own" : "on the prices"}`;
      if (!groups.has(label)) groups.set(label, select.appendChild(element("optgroup", { label })));
      groups.get(label).append(new Option(each.name));
    }
    select.value = name;
    select.addEventListener("change", () => describe(row));
    row.querySelector("[data-remove]").addEventListener("click", () => {
      row.remove();
      refresh();
      add.focus();
    });
    describe(row, parameters);
    list.append(row);
    return select;
  }

  function refresh(delay = 0) {
    request?.abort();
    clearTimeout(timer);
    root.dataset.state = "loading";
    add.disabled = list.children.length >= most;
    [...list.children].forEach((row, i) => {
      row.style.setProperty("--indicator", `var(--indicator-${i})`);
      row.querySelector(".legend").replaceChildren();
    });
    timer = setTimeout(async () => {
      save();
      const { signal } = (request = new AbortController());
      const query = new URLSearchParams([["sample", sample.value], ...chosen().map((each) => ["indicator", call(each)])]);
      try {
        draw(await get(`${root.dataset.values}?${query}`, signal));
        problem.hidden = true;
        root.dataset.state = "drawn";
        read();
      } catch (error) {
        if (!signal.aborted) fail(error);
      }
    }, delay);
  }

  function formatOf(values) {
    const largest = Math.max(...values.map(Math.abs));
    if (largest >= 1e6) return { type: "custom", minMove: 1, formatter: new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 4 }).format };
    return ChartKit.formatter(largest >= 1 || !largest ? 2 : Math.min(12, 2 - Math.floor(Math.log10(largest))));
  }

  function draw(data) {
    const { CandlestickSeries, HistogramSeries, LineSeries, LineStyle, createTextWatermark } = LightweightCharts;
    const { color, newChart, paintChart } = ChartKit;
    const range = shown?.sample === data.sample && chart.timeScale().getVisibleLogicalRange();
    const times = data.time.map((time) => Date.parse(time) / 1000);
    const plain = { priceLineVisible: false, lastValueVisible: false };
    const [up, down] = [color("gain"), color("loss")];
    chart?.remove();
    shown = data;
    canvas.style.setProperty("--panes", data.indicators.filter((each) => each.oscillator).length);
    chart = newChart(canvas, data.interval !== "1d");
    paintChart(chart);
    data.format = formatOf(data.close);
    chart
      .addSeries(CandlestickSeries, { ...plain, priceFormat: data.format, borderVisible: false, upColor: up, wickUpColor: up, downColor: down, wickDownColor: down })
      .setData(times.map((time, i) => ({ time, open: data.open[i], high: data.high[i], low: data.low[i], close: data.close[i] })));
    chart.panes()[0].setStretchFactor(2.3);

    data.indicators.forEach((indicator, index) => {
      const pane = indicator.oscillator ? chart.panes().length : 0;
      const ink = color(`indicator-${index}`);
      indicator.format = pane ? formatOf(indicator.lines.flatMap((line) => line.values)) : data.format;
      indicator.lines.forEach(({ name, values }, order) => {
        const options = { ...plain, priceFormat: indicator.format, color: ink, lineWidth: indicator.lines.length > 1 ? 1 : 2 };
        if (name === "histogram") options.color = color("edge");
        else if (pane ? order > 0 : name === "middle") options.lineStyle = LineStyle.Dashed;
        if (indicator.name === "parabolic_sar") Object.assign(options, { lineVisible: false, pointMarkersVisible: true, pointMarkersRadius: 1.3 });
        const series = chart.addSeries(name === "histogram" ? HistogramSeries : LineSeries, options, pane);
        series.setData(times.map((time, i) => (values[i] === null ? { time } : { time, value: values[i] })));
        if (name === "histogram") series.setSeriesOrder(0);
      });
      if (!pane) return;
      chart.panes()[pane].setStretchFactor(1);
      chart.priceScale("right", pane).applyOptions({ scaleMargins: { top: 0.18, bottom: 0.06 } });
      const lines = [{ text: call(indicator), color: ink, fontSize: 11, fontFamily: "Inter, sans-serif" }];
      createTextWatermark(chart.panes()[pane], { horzAlign: "left", vertAlign: "top", lines });
    });
    chart.timeScale().setVisibleLogicalRange(range || { from: Math.max(0, times.length - canvas.clientWidth / 5), to: times.length - 1 });
    chart.subscribeCrosshairMove((point) => read(point.logical));
    root.querySelector("[data-credit]").textContent = `The last ${times.length} bars; drag to see earlier ones. ${data.credit}`;
  }

  function read(bar) {
    if (root.dataset.state !== "drawn") return;
    const last = shown.time.length - 1;
    const i = Math.max(0, Math.min(bar ?? last, last));
    const figure = (name, value, format) => element("span", {}, `${name} `, element("b", {}, value === null ? "None" : format.formatter(value)));
    const when = shown.time[i].slice(0, shown.interval === "1d" ? 10 : 16).replace("T", " ");
    root.querySelector("[data-bar]").replaceChildren(element("span", {}, when), figure("close", shown.close[i], shown.format));
    shown.indicators.forEach(({ lines, format }, index) => {
      const isEmpty = lines.every(({ values }) => values.every((value) => value === null));
      const figures = isEmpty ? [`No value in these ${last + 1} bars`] : lines.map(({ name, values }) => figure(name, values[i], format));
      list.children[index].querySelector(".legend").replaceChildren(...figures);
    });
  }

  async function start() {
    if (typeof LightweightCharts === "undefined") await load(root.dataset.library);
    if (typeof ChartKit === "undefined") await load(root.dataset.kit);
    const choices = await get(root.dataset.choices);
    offered = new Map(choices.indicators.map((each) => [each.name, each]));
    most = choices.most;
    sample.append(...Object.entries(choices.samples).map(([key, name]) => new Option(name, key, false, key === saved.sample)));
    saved.rows.filter(({ name }) => offered.has(name)).forEach(addRow);
    add.addEventListener("click", () => {
      addRow({ name: SUGGESTED.find((name) => chosen().every((each) => each.name !== name)) }).focus();
      refresh();
    });
    root.addEventListener("input", (event) => event.target.matches("input") && refresh(300));
    root.addEventListener("change", (event) => event.target.matches("select") && refresh());
    root.addEventListener("toggle", save);
    document.addEventListener("themechange", () => shown && draw(shown));
    refresh();
  }

  const startIfOpen = () => root.open && (starting ??= start().catch(fail));
  root.addEventListener("toggle", startIfOpen);
  if (saved.open) root.open = true;
  startIfOpen(); // It may have been opened before this script came.
})();
