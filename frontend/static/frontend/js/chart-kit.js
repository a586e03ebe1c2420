// The look that every chart shares.
const ChartKit = (() => {
  const { createChart } = LightweightCharts;

  const MARKERS = {
    long: { position: "belowBar", shape: "arrowUp", color: "accent" },
    short: { position: "aboveBar", shape: "arrowDown", color: "accent" },
    long_exit: { position: "aboveBar", shape: "circle", color: "caution", size: 0.6 },
    short_exit: { position: "belowBar", shape: "circle", color: "caution", size: 0.6 },
  };

  // A canvas cannot use the stylesheet's colours until the browser has resolved them.
  function color(name) {
    const probe = document.body.appendChild(document.createElement("i"));
    probe.style.color = `var(--${name})`;
    const resolved = getComputedStyle(probe).color;
    probe.remove();
    return resolved;
  }

  function formatter(digits, suffix = "") {
    const options = { minimumFractionDigits: digits, maximumFractionDigits: digits };
    const format = new Intl.NumberFormat("en-US", { ...options, signDisplay: "negative" }).format;
    return { type: "custom", minMove: 10 ** -digits, formatter: (value) => format(value) + suffix };
  }

  function newChart(element, intraday) {
    return createChart(element, {
      autoSize: true,
      layout: { fontFamily: "Inter, sans-serif", fontSize: 11, attributionLogo: false },
      localization: { locale: "en-US", dateFormat: "yyyy-MM-dd" },
      rightPriceScale: {
        borderVisible: false,
        entireTextOnly: true,
        minimumWidth: 76,
        scaleMargins: { top: element.dataset.chart === "drawdown" ? 0 : 0.06, bottom: 0.06 },
      },
      timeScale: {
        borderVisible: false,
        timeVisible: intraday,
        minBarSpacing: 0.005,
        fixLeftEdge: true,
        fixRightEdge: true,
        lockVisibleTimeRangeOnResize: true,
      },
      // The wheel and a vertical swipe belong to the page.
      handleScroll: { mouseWheel: false, vertTouchDrag: false },
      handleScale: { mouseWheel: false },
    });
  }

  function paintChart(chart) {
    chart.applyOptions({
      layout: { background: { color: color("surface") }, textColor: color("muted"), panes: { separatorColor: color("line") } },
      grid: { vertLines: { visible: false }, horzLines: { color: color("line") } },
    });
  }

  return { MARKERS, color, formatter, newChart, paintChart };
})();
