/** Runs asynchronous steps one after another, in the order given. A failed step does not stop the next. */
export class Queue {
  /** @type {Promise<unknown>} */
  #last = Promise.resolve();

  /**
   * @template T
   * @param {() => Promise<T>} step
   */
  run(step) {
    const result = this.#last.then(step);
    this.#last = result.catch(() => {});
    return result;
  }
}
