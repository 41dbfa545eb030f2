// Canvases, axes and zooming.

const DRAG_PIXELS = 4;

// Clears and sizes a canvas, and returns a context that draws in CSS pixels.
function penFor(canvas, height) {
  canvas.style.height = `${height}px`;
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `11px ${getComputedStyle(canvas).fontFamily}`;
  pen.textBaseline = "middle";
  return pen;
}

function box(pen, kind, x, y, width, height, alpha = 1) {
  pen.fillStyle = colour(kind);
  pen.globalAlpha = alpha;
  pen.fillRect(x, y, width, height);
  pen.globalAlpha = 1;
}

function label(pen, text, x, y, { align = "left", ink = colour("muted"), room = Infinity } = {}) {
  const width = pen.measureText(text).width;
  if (width > room) {
    const characters = [...text];
    text = `${characters.slice(0, Math.max(0, (characters.length * room) / width - 2)).join("")}…`;
  }
  pen.textAlign = align;
  pen.fillStyle = ink;
  pen.fillText(text, x, y);
}

// About `wanted` round, whole numbers from `from` to `to`.
function ticks(from, to, wanted) {
  const rough = Math.max(1, (to - from) / Math.max(1, wanted));
  const power = 10 ** Math.floor(Math.log10(rough));
  const pitch = power * [1, 2, 5, 10].find((factor) => power * factor >= rough);
  const found = [];
  for (let at = Math.ceil(from / pitch) * pitch; at <= to; at += pitch) found.push(at);
  return found;
}

// The visible part of a chart's horizontal axis, and the gestures that change it.
class Viewport {
  // `chart` has draw(), describe(at, y) and optionally choose(at, y).
  constructor(canvas, resetButton, left, leastSpan, chart) {
    Object.assign(this, { canvas, resetButton, left, leastSpan, chart });
    resetButton.onclick = canvas.ondblclick = () => this.show(0, this.whole);
    canvas.onpointerdown = (event) => this.press(event);
    canvas.onpointermove = (event) => this.move(event);
    canvas.onpointerup = (event) => this.release(event);
    canvas.onpointercancel = canvas.onpointerleave = () => tooltip();
    canvas.onlostpointercapture = () => (this.drag = null);
    canvas.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
  }

  get span() {
    return this.to - this.from;
  }

  x(at) {
    return this.left + ((at - this.from) / this.span) * this.width;
  }

  at(x) {
    return this.from + ((x - this.left) / this.width) * this.span;
  }

  reset(whole) {
    this.whole = whole;
    this.show(0, whole);
  }

  show(from, to) {
    const span = Math.min(Math.max(to - from, this.leastSpan), this.whole);
    this.from = clamp(from, 0, this.whole - span);
    this.to = this.from + span;
    this.resetButton.hidden = span === this.whole;
    this.redraw();
  }

  redraw() {
    this.width = Math.max(1, this.canvas.clientWidth - this.left);
    this.chart.draw();
  }

  press(event) {
    if (event.button || event.offsetX < this.left) return;
    this.drag = { x: event.offsetX, from: this.from, pans: event.shiftKey };
    this.canvas.setPointerCapture(event.pointerId);
  }

  move(event) {
    const { drag } = this;
    const x = event.offsetX;
    if (!drag) {
      tooltip(event, x >= this.left && this.chart.describe(this.at(x), event.offsetY));
    } else if (drag.pans) {
      const from = drag.from + ((drag.x - x) / this.width) * this.span;
      this.show(from, from + this.span);
    } else if (Math.abs(x - drag.x) > DRAG_PIXELS) {
      tooltip();
      this.redraw();
      const pen = this.canvas.getContext("2d");
      box(pen, "accent", drag.x, 0, Math.max(x, this.left) - drag.x, this.canvas.height, 0.18);
    }
  }

  release(event) {
    const { drag } = this;
    if (!drag || drag.pans) return;
    const ends = [drag.x, event.offsetX].map((x) => clamp(this.at(x), this.from, this.to));
    if (Math.abs(event.offsetX - drag.x) > DRAG_PIXELS) {
      this.show(Math.min(...ends), Math.max(...ends));
    } else {
      this.redraw();
      this.chart.choose?.(ends[0], event.offsetY);
    }
  }

  // A plain wheel is left to scroll the page. A pinch arrives as Ctrl and the wheel.
  wheel(event) {
    if (event.ctrlKey || event.metaKey) {
      const at = this.at(event.offsetX);
      const span = Math.max(this.span * 2 ** clamp(event.deltaY / 100, -1, 1), this.leastSpan);
      const from = at - ((at - this.from) * span) / this.span;
      this.show(from, from + span);
    } else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      const shift = ((event.deltaX || event.deltaY) / this.width) * this.span;
      this.show(this.from + shift, this.to + shift);
    } else {
      return;
    }
    event.preventDefault();
  }
}
