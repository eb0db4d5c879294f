
/** The zoomable timeline. Its data is the timeline type of timeline.go; times are in seconds. */
class Timeline {
  static left = 84;
  static lineStyles = ["allowed", "undecided", "good", "violet", "bad"];
  static initials = { leader: "L", follower: "F", observer: "O", looking: "?", down: "×" };
  static dashes = ["", "7 4", "1 4", "9 4 1 4", "3 4"];

  constructor(data) {
    this.data = data;
    for (const name of ["findings", "steps", "faults", "servers"]) data[name] ??= [];
    for (const server of data.servers) for (const name of ["roles", "syncs", "zxids"]) server[name] ??= [];
    this.svg = document.getElementById("plot");
    this.readout = document.getElementById("readout");
    [this.from, this.to] = [data.start, data.end];
    this.placeEpochs();
    this.listen();
    new ResizeObserver(() => this.svg.clientWidth !== this.width && requestAnimationFrame(() => this.render())).observe(this.svg);
    this.render();
  }

  /** Stacks the epochs on one axis, so that a step along it is one transaction. An epoch's zxid 0 is none. */
  placeEpochs() {
    const lengths = new Map();
    for (const server of this.data.servers) {
      for (const [, epoch, counter] of server.zxids) lengths.set(epoch, Math.max(lengths.get(epoch) ?? 0, counter));
    }
    this.epochs = new Map();
    let base = 0;
    for (const epoch of [...lengths.keys()].sort((a, b) => a - b)) {
      this.epochs.set(epoch, base);
      base += lengths.get(epoch);
    }
  }

  zxidText(position) {
    const [epoch, base] = [...this.epochs].findLast(([, first]) => first <= position);
    return hexZxid(epoch, position - base);
  }

  /** A server's last known [epoch, counter], or null while it is not serving. */
  zxidAt(server, bucket) {
    const role = spanAt(server.roles, this.data.start + (bucket + 1) * this.data.bucket);
    if (role?.kind === "looking" || role?.kind === "down") return null;
    const sample = server.zxids[countWhile(server.zxids, ([at]) => at <= bucket) - 1];
    return sample ? sample.slice(1) : null;
  }

  positionOf(zxid) { return zxid && this.epochs.get(zxid[0]) + zxid[1]; }

  x(time) { return Timeline.left + ((time - this.from) / (this.to - this.from)) * (this.right - Timeline.left); }
  clampedX(time) { return clamp(this.x(time), Timeline.left, this.right); }
  visible(span) { return span.to >= this.from && span.from <= this.to; }

  timeOf(event) {
    const share = (event.clientX - this.svg.getBoundingClientRect().left - Timeline.left) / (this.right - Timeline.left);
    return this.from + clamp(share, 0, 1) * (this.to - this.from);
  }

  show(from, to) {
    const { start, end, bucket } = this.data;
    const length = Math.min(Math.max(to - from, 4 * bucket), end - start);
    this.from = clamp((from + to - length) / 2, start, end - length);
    this.to = this.from + length;
    this.render();
  }

  zoom(factor, centre = this.cursor ?? (this.from + this.to) / 2) {
    this.show(centre - (centre - this.from) * factor, centre + (this.to - centre) * factor);
  }

  press(key) {
    const length = this.to - this.from;
    const pan = (share) => this.show(this.from + share * length, this.to + share * length);
    const move = (share) => {
      const time = (this.cursor ?? this.from + length / 2) + share * length;
      if (time < this.from || time > this.to) pan(10 * share);
      this.point(clamp(time, this.from, this.to));
    };
    const action = {
      "+": () => this.zoom(0.5), "=": () => this.zoom(0.5), "-": () => this.zoom(2),
      0: () => this.show(this.data.start, this.data.end),
      PageUp: () => pan(-0.5), PageDown: () => pan(0.5),
      ArrowLeft: () => move(-0.01), ArrowRight: () => move(0.01), Escape: () => this.point(null),
    }[key];
    action?.();
    return Boolean(action);
  }

  listen() {
    const on = (name, handler) => this.svg.addEventListener(name, handler);
    on("keydown", (event) => !event.ctrlKey && !event.metaKey && !event.altKey && this.press(event.key) && event.preventDefault());
    on("wheel", (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.zoom(Math.exp(clamp(event.deltaY, -50, 50) / 100), this.timeOf(event));
    });
    on("pointerdown", (event) => {
      if (event.button !== 0 || event.target.closest("a")) return;
      this.svg.setPointerCapture(event.pointerId);
      this.point((this.anchor = this.timeOf(event)));
    });
    on("pointermove", (event) => this.point(this.timeOf(event)));
    on("pointerup", (event) => {
      const [anchor, time] = [this.anchor, this.timeOf(event)];
      this.anchor = null;
      if (anchor != null && Math.abs(this.x(time) - this.x(anchor)) > 6) this.show(Math.min(anchor, time), Math.max(anchor, time));
    });
    on("pointercancel", () => this.point((this.anchor = null)));
    on("pointerleave", (event) => event.pointerType === "mouse" && this.point(null));
    on("blur", () => this.point(null));
    for (const button of document.querySelectorAll("[data-key]")) button.addEventListener("click", () => this.press(button.dataset.key));
    for (const link of document.querySelectorAll("[data-finding]")) {
      link.addEventListener("click", () => {
        const { from, to } = this.data.findings.find((finding) => finding.label === link.dataset.finding);
        const margin = Math.max(0.15 * (to - from), 0.25);
        this.show(from - margin, to + margin);
      });
    }
  }

  /** Sums up the buckets from first up to last. */
  column(first, last) {
    const data = this.data;
    const sum = (series) => series.slice(first, last).reduce((a, b) => a + b, 0);
    const worst = (series) => Math.max(...series.slice(first, last));
    const [ok, seconds] = [sum(data.ok), (last - first) * data.bucket];
    return {
      from: data.start + first * data.bucket, to: data.start + last * data.bucket, lastBucket: last - 1,
      ok: ok / seconds, notOk: sum(data.notOk) / seconds,
      mean: ok ? sum(data.totalLatency) / ok : null, slowest: ok ? worst(data.worstLatency) : null,
      staleReads: sum(data.staleReads), staleTime: worst(data.staleTime), staleVersions: worst(data.staleVersions),
    };
  }

  /** Merges the visible buckets into columns a few pixels wide. */
  makeColumns() {
    const { start, bucket, ok } = this.data;
    const [first, last] = [Math.floor((this.from - start) / bucket), Math.min(ok.length, Math.ceil((this.to - start) / bucket))];
    const size = Math.max(1, Math.ceil((3 * (last - first)) / (this.right - Timeline.left)));
    this.columns = [];
    for (let at = Math.max(0, first - (first % size)); at < last; at += size) this.columns.push(this.column(at, Math.min(at + size, ok.length)));
  }

  render() {
    const { svg, data } = this;
    if (svg.contains(document.activeElement)) svg.focus({ preventScroll: true });
    this.width = svg.clientWidth;
    this.right = Math.max(this.width - 14, Timeline.left + 1);
    this.y = 26;
    svg.replaceChildren();
    const hatch = draw(svg, "pattern", { id: "hatch", width: 6, height: 6, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" });
    draw(hatch, "line", { class: "grid", y2: 6, "stroke-width": 4 });
    const backdrop = draw(svg, "g", {});
    this.makeColumns();
    this.drawFindings();
    if (data.steps.length) this.drawSpans("Steps", data.steps, () => "");
    if (data.faults.length) this.drawFaults();
    for (const server of data.servers) if (server.roles.length) this.drawServer(server);
    this.drawCharts();
    this.drawBackdrop(backdrop);
    svg.setAttribute("height", this.y + 20);
    this.cursorMark = draw(svg, "rect", { class: "cursor", y: 20, height: this.y - 20, width: 0 });
    document.getElementById("range").textContent = `${this.from.toFixed(3)} s to ${this.to.toFixed(3)} s`;
    this.point(this.cursor >= this.from && this.cursor <= this.to ? this.cursor : null);
  }

  drawBackdrop(backdrop) {
    const shade = this.data.faults.filter((fault) => this.visible(fault))
      .map((fault) => `M${this.clampedX(fault.from)},20 H${this.clampedX(fault.to)} V${this.y} H${this.clampedX(fault.from)} Z`);
    draw(backdrop, "path", { class: "shade", d: shade.join("") });
    const rough = ((this.to - this.from) * 80) / (this.right - Timeline.left);
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
    for (let n = Math.ceil(this.from / step); n * step <= this.to; n++) {
      const x = this.x(n * step);
      const label = (n * step).toFixed(Math.max(0, -Math.floor(Math.log10(step)))) + " s";
      draw(backdrop, "line", { class: "grid", x1: x, x2: x, y1: 20, y2: this.y });
      for (const y of [14, this.y + 13]) draw(backdrop, "text", { class: "tick", x, y, "text-anchor": "middle" }, label);
    }
    for (const finding of this.data.findings) {
      const x = this.x(finding.to);
      if (finding.to >= this.from && finding.to <= this.to) draw(backdrop, "line", { class: `moment ${finding.kind}`, x1: x, x2: x, y1: 20, y2: this.y });
    }
  }

  drawTitle(title) { draw(this.svg, "text", { class: "title", x: 8, y: this.y + 14 }, title); }

  drawFindings() {
    if (!this.data.findings.length) return;
    this.drawTitle("Findings");
    for (const finding of this.data.findings) {
      if (this.visible(finding)) {
        const [x, y] = [this.clampedX(finding.to), this.y + 10];
        const link = draw(this.svg, "a", { class: finding.kind, href: "#finding-" + finding.label, "aria-label": `Finding ${finding.label}: ${finding.text}` });
        draw(link, "title", {}, finding.text);
        draw(link, "line", { x1: this.clampedX(finding.from), x2: x, y1: y, y2: y });
        draw(link, "circle", { cx: x, cy: y, r: 9 });
        draw(link, "text", { x, y: y + 4 }, finding.label);
      }
      this.y += 20;
    }
    this.y += 4;
  }

  drawSpans(title, spans, style) {
    this.drawTitle(title);
    for (const span of spans.filter((span) => this.visible(span))) {
      const x = this.clampedX(span.from);
      const width = Math.max(2, this.clampedX(span.to) - x);
      draw(this.svg, "rect", { class: "span " + style(span), x, y: this.y, width, height: 20, rx: 2 });
      const room = Math.floor((width - 4) / 6.6);
      const label = [span.text, span.label, span.kind, Timeline.initials[span.kind]].find((text) => text && text.length <= room);
      if (label || room > 2) draw(this.svg, "text", { x: x + 3, y: this.y + 14 }, label ?? span.label.slice(0, room - 1) + "…");
    }
    this.y += 23;
  }

  /** Faults that overlap go on rows of their own. */
  drawFaults() {
    const rows = [];
    for (const fault of this.data.faults) {
      const row = rows.find((row) => row.at(-1).to <= fault.from) ?? rows[7];
      if (row) row.push(fault);
      else rows.push([fault]);
    }
    rows.forEach((row, index) => this.drawSpans(index ? "" : "Faults", row, () => "fault"));
  }

  drawServer(server) {
    this.drawSpans("Server " + server.id, server.roles, (role) => role.kind);
    let free = 0;
    for (const sync of server.syncs.filter((sync) => this.visible(sync))) {
      const x = this.x(sync.from);
      draw(this.svg, "path", { class: "sync", d: `M${x},${this.y - 5} l4,7 h-8 z` });
      if (x < free) continue;
      draw(this.svg, "text", { class: "tick", x: Math.min(x + 6, this.width - 38), y: this.y + 10 }, sync.label);
      free = x + 44;
    }
    this.y += 13;
  }

  drawCharts() {
    const servers = this.data.servers.filter((server) => server.zxids.length);
    if (servers.length) {
      const series = servers.map((server) => ["server " + server.id, (column) => this.positionOf(this.zxidAt(server, column.lastBucket))]);
      this.drawChart("Zxid", series, { height: 90, floating: true, format: (position) => this.zxidText(position) });
      const newest = new Map(this.columns.map((column) => [column, Math.max(...series.map(([, position]) => position(column)))]));
      const behind = series.map(([name, position]) => [name, (column) => (position(column) === null ? null : newest.get(column) - position(column))]);
      this.drawChart("Lag", behind, { height: 44, format: (transactions) => transactions.toLocaleString("en") + " behind" });
    }
    this.drawChart("Throughput", [["ok", (c) => c.ok], ["failed or unknown", (c) => c.notOk]], { format: perSecond });
    const log = (micros) => (micros === null ? null : Math.log10(Math.max(micros, 1)));
    this.drawChart("Latency", [["mean", (c) => log(c.mean)], ["slowest (log scale)", (c) => log(c.slowest)]], { floating: true, format: (value) => duration(10 ** value) });
    this.drawChart("Staleness", [["of the stalest read", (c) => c.staleTime]], { height: 44, format: duration });
  }

  /** A floating chart's axis begins at its lowest value instead of at zero. */
  drawChart(title, series, { height = 60, floating = false, format }) {
    this.y += 6;
    this.drawTitle(title);
    const style = (index) => ({ class: "series " + Timeline.lineStyles[index % 5], "stroke-dasharray": Timeline.dashes[(index + Math.floor(index / 5)) % 5] });
    let x = Timeline.left + 4;
    series.forEach(([name], index) => {
      const width = 40 + 6 * name.length;
      if (index && x + width > this.width) [x, this.y] = [Timeline.left + 4, this.y + 14];
      draw(this.svg, "path", { ...style(index), d: `M${x},${this.y + 10} h24` });
      draw(this.svg, "text", { class: "tick", x: x + 28, y: this.y + 14 }, name);
      x += width;
    });
    const [top, bottom] = [this.y + 26, this.y + 26 + height];
    this.y = bottom + 4;
    const lines = series.map(([, value]) => this.columns.map(value));
    const known = lines.flat().filter((value) => value !== null);
    draw(this.svg, "line", { class: "grid", x1: Timeline.left, x2: this.right, y1: bottom, y2: bottom });
    if (!known.length) return;
    const [low, high] = [floating ? Math.min(...known) : 0, Math.max(...known)];
    const y = (value) => bottom - (high > low ? (value - low) / (high - low) : 0) * height;
    for (const value of new Set([low, high])) draw(this.svg, "text", { class: "tick", x: Timeline.left - 4, y: y(value) + 3, "text-anchor": "end" }, format(value));
    lines.forEach((values, index) => {
      const d = values.map((value, at) => {
        if (value === null) return "";
        const { from, to } = this.columns[at];
        return `${(values[at - 1] ?? null) === null ? "M" : "L"}${this.clampedX(from)},${y(value)} H${this.clampedX(to)}`;
      });
      draw(this.svg, "path", { ...style(index), d: d.join("") });
    });
  }

  /** Moves the cursor, and says in words what the timeline shows there. */
  point(time) {
    this.cursor = time ?? null;
    if (this.cursor === null) {
      this.cursorMark.setAttribute("width", 0);
      this.readout.textContent = "";
      return;
    }
    const [x, anchor] = [this.x(time), this.x(this.anchor ?? time)];
    this.cursorMark.setAttribute("x", Math.min(x, anchor));
    this.cursorMark.setAttribute("width", Math.max(1.5, Math.abs(x - anchor)));
    Object.assign(this.readout.style, x > this.width / 2 ? { left: "", right: this.width - x + 12 + "px" } : { left: x + 12 + "px", right: "" });
    this.readout.textContent = this.describe(time).filter(Boolean).join("\n");
  }

  describe(time) {
    const { steps, faults, servers } = this.data;
    const column = this.columns.find((column) => column.to >= time) ?? this.columns.at(-1);
    const lines = [time.toFixed(3) + " s", spanAt(steps, time)?.text];
    for (const fault of faults) if (fault.from <= time && time <= fault.to) lines.push("fault: " + fault.text);
    for (const server of servers) {
      const zxid = this.zxidAt(server, column.lastBucket);
      const state = [spanAt(server.roles, time)?.text, zxid && "zxid " + hexZxid(...zxid)].filter(Boolean);
      if (state.length) lines.push(`server ${server.id}: ${state.join(", ")}`);
      for (const sync of server.syncs) if (Math.abs(this.x(sync.from) - this.x(time)) < 6) lines.push(sync.text);
    }
    lines.push(`${perSecond(column.ok)} ok, ${perSecond(column.notOk)} failed or unknown`);
    if (column.mean !== null) lines.push(`latency: mean ${duration(column.mean)}, slowest ${duration(column.slowest)}`);
    if (column.staleReads) lines.push(`stale reads: ${column.staleReads}, by up to ${duration(column.staleTime)} and ${column.staleVersions} versions`);
    return lines;
  }
}

function clamp(value, low, high) { return Math.max(low, Math.min(high, value)); }

/** Counts the leading items that pass a test, by bisection. */
function countWhile(items, test) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (test(items[middle])) low = middle + 1;
    else high = middle;
  }
  return low;
}

function spanAt(spans, time) { return spans[countWhile(spans, (span) => span.from <= time) - 1]; }

function hexZxid(epoch, counter) { return "0x" + ((BigInt(epoch) << 32n) + BigInt(counter)).toString(16); }

function perSecond(rate) { return Math.round(rate).toLocaleString("en") + "/s"; }

function duration(micros) {
  if (micros === 0) return "0";
  return micros < 999500 ? (micros / 1e3).toPrecision(3) + " ms" : (micros / 1e6).toFixed(2) + " s";
}

const timelineData = document.getElementById("timeline-data");
if (timelineData) new Timeline(JSON.parse(timelineData.textContent));
