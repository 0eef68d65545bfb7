/** Outlasts a step of a resize or a scroll, so that the server hears only where it ended. */
const SETTLE_MS = 200;

/** @typedef {{width: number, height: number}} Size */

/** Watches the elements that show one stream, and reports the largest in device pixels; zero if none can be seen. */
export class Viewport {
  /** @type {Size | null} The last report. */
  size = null;

  #report;
  /** @type {Set<Element>} */
  #elements = new Set();
  /** @type {WeakSet<Element>} */
  #offScreen = new WeakSet();
  #timer = 0;
  #changed = () => {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#measure(), SETTLE_MS);
  };
  #resizes = new ResizeObserver(this.#changed);
  #crossings = new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting) this.#offScreen.delete(target);
      else this.#offScreen.add(target);
    }
    this.#changed();
  });

  /** @param {(size: Size) => void} report */
  constructor(report) {
    this.#report = report;
  }

  /** @param {Element} element */
  watch(element) {
    this.#elements.add(element);
    this.#resizes.observe(element);
    this.#crossings.observe(element);
    this.#listen("addEventListener");
    this.#changed();
  }

  /** @param {Element} element */
  forget(element) {
    this.#elements.delete(element);
    this.#offScreen.delete(element);
    this.#resizes.unobserve(element);
    this.#crossings.unobserve(element);
    if (this.#elements.size === 0) this.#listen("removeEventListener");
    this.#changed();
  }

  /** @param {"addEventListener" | "removeEventListener"} method */
  #listen(method) {
    for (const name of ["visibilitychange", "enterpictureinpicture", "leavepictureinpicture"]) {
      document[method](name, this.#changed);
    }
  }

  #measure() {
    const sizes = [...this.#elements].map((element) => this.#sizeOf(element));
    const [width, height] = [0, 1].map((axis) =>
      Math.round(Math.max(0, ...sizes.map((size) => size[axis])) * devicePixelRatio),
    );
    if (width === this.size?.width && height === this.size.height) return;
    this.size = { width, height };
    this.#report(this.size);
  }

  /** @param {Element} element */
  #sizeOf(element) {
    // A floating picture stays in view when its page does not, and is about a third of the screen across.
    if (document.pictureInPictureElement === element) return [screen.width / 3, screen.height / 3];
    return document.hidden || this.#offScreen.has(element) ? [0, 0] : [element.clientWidth, element.clientHeight];
  }
}
