import { MartletError } from "./errors.js";

/** A path that has gone dead reports nothing, and a browser cannot see ping frames: so ask, and time the answer. */
const QUIET_MS = 3000;
const ANSWER_MS = 5000;

/** One WebSocket of JSON messages that notices its own death. */
export class Socket {
  #socket;
  #handlers;
  #timer = 0;
  #isClosed = false;

  /**
   * @param {URL} url
   * @param {{opened: () => void, received: (message: any) => void, quiet: () => void, lost: () => void}} handlers
   *   `quiet` should send something that gets an answer. Nothing is called after `lost` or `close`.
   */
  constructor(url, handlers) {
    this.#handlers = handlers;
    this.#socket = new WebSocket(url.href.replace(/^http/, "ws"));
    this.#socket.onopen = () => {
      this.#heard();
      handlers.opened();
    };
    this.#socket.onmessage = ({ data }) => {
      this.#heard();
      handlers.received(JSON.parse(data));
    };
    this.#socket.onclose = () => this.#lose();
    this.#expectAnswer();
  }

  /** @param {object} message */
  send(message) {
    if (this.#socket.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(message));
  }

  close() {
    this.#isClosed = true;
    clearTimeout(this.#timer);
    this.#socket.onopen = this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close();
  }

  #heard() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      this.#expectAnswer();
      this.#handlers.quiet();
    }, QUIET_MS);
  }

  #expectAnswer() {
    this.#timer = setTimeout(() => this.#lose(), ANSWER_MS);
  }

  #lose() {
    if (this.#isClosed) return;
    this.close();
    this.#handlers.lost();
  }
}

/** @param {URL} url */
export function unreachable(url) {
  return new MartletError("unreachable", `Cannot reach the meeting server at ${url.origin}`);
}
