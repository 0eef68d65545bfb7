/**
 * A picture that says who sent it and which frame it is, and whose every cell follows from those two. So a
 * receiver can tell a whole frame from a damaged one. A cell changes only every few frames: the encoder copies
 * the rest from earlier frames, and a decoder with the wrong reference gets them wrong.
 */

const COLUMNS = 16;
const ROWS = 9;
const FRAMES_PER_CHANGE = 8;
const STRIPES = 10;
/** Samples across a cell. Only a middle one is read, away from the ringing at its edges. */
const SAMPLES = 3;

/**
 * Sixteen bits that stand for a name.
 * @param {string} name
 */
export function mark(name) {
  return [...name].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) & 0xffff, 7);
}

/**
 * The first row is the frame's number, the second the sender's mark, and the rest noise made from both.
 * @param {number} cell
 * @param {number} sender
 * @param {number} frame
 */
function isLit(cell, sender, frame) {
  if (cell < 2 * COLUMNS) return (((cell < COLUMNS ? frame : sender) >> cell % COLUMNS) & 1) === 1;
  const step = Math.floor((frame + cell * 3) / FRAMES_PER_CHANGE);
  const mixed = Math.imul(Math.imul(step + 1, 0x9e3779b1) ^ Math.imul(cell + sender, 0x85ebca6b), 0xc2b2ae35);
  return Math.imul(mixed ^ (mixed >>> 15), 0x27d4eb2f) < 0;
}

/**
 * @param {number} width
 * @param {number} height
 * @param {boolean} isRead
 */
export function makeCanvas(width, height, isRead = false) {
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  return /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d", { willReadFrequently: isRead }));
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {string} name
 * @param {number} frame
 */
export function drawPattern(context, name, frame) {
  const [width, height] = [context.canvas.width / COLUMNS, context.canvas.height / ROWS];
  // Lit cells are striped, because Chromium's VP9 encoder leaves out a change from one flat block to another.
  for (let stripe = 0; stripe < COLUMNS * STRIPES; stripe += 1) {
    context.fillStyle = stripe % 2 === 0 ? "#c4c4c4" : "#f4f4f4";
    context.fillRect((stripe * width) / STRIPES, 0, width / STRIPES, context.canvas.height);
  }
  context.fillStyle = "#202020";
  for (let cell = 0; cell < COLUMNS * ROWS; cell += 1) {
    if (isLit(cell, mark(name), frame & 0xffff)) continue;
    context.fillRect((cell % COLUMNS) * width, Math.floor(cell / COLUMNS) * height, width, height);
  }
}

/**
 * @param {string} name
 * @param {number} height
 * @param {number} frameRate
 */
export function patternTrack(name, height, frameRate) {
  const context = makeCanvas((height * 16) / 9, height);
  let frame = 0;
  drawPattern(context, name, frame);
  setInterval(() => drawPattern(context, name, (frame += 1)), 1000 / frameRate);
  return context.canvas.captureStream().getVideoTracks()[0];
}

const reader = makeCanvas(COLUMNS * SAMPLES, ROWS * SAMPLES, true);
reader.imageSmoothingEnabled = false;

/**
 * @param {CanvasImageSource} picture
 * @returns {{sender: number, frame: number, wrongCells: number} | null} Null for a black picture.
 */
export function readPattern(picture) {
  const { width, height } = reader.canvas;
  reader.clearRect(0, 0, width, height);
  reader.drawImage(picture, 0, 0, width, height);
  const { data } = reader.getImageData(0, 0, width, height);
  const levels = Array.from({ length: COLUMNS * ROWS }, (_, cell) => {
    const [x, y] = [cell % COLUMNS, Math.floor(cell / COLUMNS)].map((place) => place * SAMPLES + 1);
    return data[(y * width + x) * 4 + 1];
  });
  if (levels.every((level) => level < 20)) return null;
  const [frame, sender] = [0, COLUMNS].map((start) =>
    levels.slice(start, start + COLUMNS).reduce((bits, level, bit) => bits | (Number(level > 128) << bit), 0),
  );
  // Grey is wrong too: it is what a cell becomes when a change is added to the wrong picture.
  const wrong = levels.filter((level, cell) => (isLit(cell, sender, frame) ? level < 160 : level > 96));
  return { sender, frame, wrongCells: wrong.length };
}
