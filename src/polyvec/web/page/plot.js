// Draws the map. Points go straight into the canvas's pixels, which needs no GPU to be fast.

const FEW = 3000; // points on the screen, up to which each is a smooth disc
const MOST_NAMES = 14; // on the screen

// Hues a golden angle apart never repeat. A canvas reads a colour back as #rrggbb.
const mixer = new OffscreenCanvas(1, 1).getContext("2d");
export const colourOf = (region) =>
  Object.assign(mixer, { fillStyle: `hsl(${220 + 137.5 * region} 62% ${[56, 44, 64][region % 3]}%)` }).fillStyle;
const packed = (hex, alpha) => ((alpha << 24) | parseInt(hex.slice(1).match(/../g).reverse().join(""), 16)) >>> 0;

export class Plot {
  constructor(canvas, { x, y, regions }) {
    Object.assign(this, { canvas, regions, x: Float32Array.from(x), y: Float32Array.from(y), path: [], chosen: null });
    this.regionOf = Uint16Array.from(regions.flatMap((own, number) => Array(own.size).fill(number)));
    this.fit();
  }

  fit() {
    const [[left, right], [top, bottom]] = [this.x, this.y].map((own) => [Math.min, Math.max].map((end) => own.reduce((a, b) => end(a, b))));
    const { clientWidth: width, clientHeight: height } = this.canvas;
    this.scale = this.least = 0.84 * Math.min(width / Math.max(right - left, 0.3), height / Math.max(bottom - top, 0.3));
    this.left = (width - this.scale * (left + right)) / 2;
    this.top = (height - this.scale * (top + bottom)) / 2;
    this.redraw();
  }

  move(across, down) {
    this.left += across;
    this.top += down;
    this.redraw();
  }

  zoom(factor, x = this.canvas.clientWidth / 2, y = this.canvas.clientHeight / 2) {
    factor = Math.min(Math.max(factor * this.scale, this.least / 2), 2000 * this.least) / this.scale;
    this.scale *= factor;
    this.move((this.left - x) * (factor - 1), (this.top - y) * (factor - 1));
  }

  nearest(x, y) {
    let [found, least] = [-1, 12 ** 2];
    for (let at = 0; at < this.x.length; at++) {
      const square = (this.x[at] * this.scale + this.left - x) ** 2 + (this.y[at] * this.scale + this.top - y) ** 2;
      if (square < least) [found, least] = [at, square];
    }
    return found;
  }

  // The points within the lasso's path, which is drawn unseen and looked up.
  enclosed() {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const pen = new OffscreenCanvas(width, height).getContext("2d");
    for (const point of this.path) pen.lineTo(...point);
    pen.fill();
    const { data } = pen.getImageData(0, 0, width, height);
    return [...this.x.keys()].filter((at) => {
      const [x, y] = [Math.floor(this.x[at] * this.scale + this.left), Math.floor(this.y[at] * this.scale + this.top)];
      return x >= 0 && x < width && data[4 * (y * width + x) + 3] > 127;
    });
  }

  redraw() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      if (this.canvas.clientWidth) this.draw();
    });
  }

  draw() {
    const { canvas, x, y, scale, left, top, chosen, regionOf } = this;
    const ratio = Math.min(devicePixelRatio, 2);
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((own) => Math.round(own * ratio));
    if (this.image?.width !== width || this.image?.height !== height) {
      Object.assign(canvas, { width, height });
      this.image = new ImageData(width, height);
    }
    const [pen, pixels, seen] = [canvas.getContext("2d"), new Uint32Array(this.image.data.buffer).fill(0), []];
    const tints = this.regions.map((_, number) => colourOf(number));
    const colours = tints.map((own) => [packed(own, 50), packed(own, 230)]);
    const side = Math.round(2 * ratio);
    for (let at = 0; at < x.length; at++) {
      const across = ((x[at] * scale + left) * ratio - side / 2) | 0;
      const down = ((y[at] * scale + top) * ratio - side / 2) | 0;
      if (across < 0 || down < 0 || across > width - side || down > height - side) continue;
      if (seen.length <= FEW) seen.push(at);
      const colour = colours[regionOf[at]][chosen ? chosen[at] : 1];
      for (let row = down; row < down + side; row++) {
        for (let column = across; column < across + side; column++) pixels[row * width + column] = colour;
      }
    }
    pen.putImageData(this.image, 0, 0);
    pen.setTransform(ratio, 0, 0, ratio, 0, 0);
    for (const at of seen.length <= FEW ? seen : []) {
      pen.fillStyle = tints[regionOf[at]] + (chosen && !chosen[at] ? "30" : "e6");
      pen.beginPath();
      pen.arc(x[at] * scale + left, y[at] * scale + top, seen.length > 300 ? 3 : 5, 0, 2 * Math.PI);
      pen.fill();
    }
    const { color, backgroundColor } = getComputedStyle(canvas);
    this.drawNames(pen, color, backgroundColor);
    pen.beginPath();
    for (const point of this.path) pen.lineTo(...point);
    pen.closePath();
    Object.assign(pen, { strokeStyle: color, lineWidth: 1.5 }).stroke();
  }

  // The larger regions first. One that would cover another waits for a closer look.
  drawNames(pen, fillStyle, strokeStyle) {
    Object.assign(pen, { font: "600 13px system-ui, sans-serif", textAlign: "center", lineJoin: "round", lineWidth: 4, fillStyle, strokeStyle });
    const drawn = [];
    for (const region of this.regions.toSorted((a, b) => b.size - a.size)) {
      const name = region.name.split(", ").slice(0, 2).join(", ");
      const [x, y, half] = [region.x * this.scale + this.left, region.y * this.scale + this.top - 9, pen.measureText(name).width / 2 + 8];
      const isOff = x < 0 || y < 0 || x > this.canvas.clientWidth || y > this.canvas.clientHeight;
      if (isOff || drawn.some(([a, b, other]) => Math.abs(a - x) < half + other && Math.abs(b - y) < 26)) continue;
      pen.strokeText(name, x, y);
      pen.fillText(name, x, y);
      if (drawn.push([x, y, half]) === MOST_NAMES) return;
    }
  }
}
