/** A `transformWorker` that encrypts frames with AES-GCM, under a key made from the worker's name. */

const NONCE_BYTES = 12;

const key = crypto.subtle
  .digest("SHA-256", new TextEncoder().encode(self.name))
  .then((bytes) => crypto.subtle.importKey("raw", bytes, "AES-GCM", false, ["encrypt", "decrypt"]));

/**
 * Browsers read the start of a VP8 frame themselves, so it stays clear: ten bytes of a key frame, three of another
 * (RFC 6386 §9.1). Opus keeps its first byte.
 * @param {Uint8Array} bytes
 * @param {string} media
 */
function clearBytes(bytes, media) {
  if (media === "audio") return 1;
  return (bytes[0] & 1) === 0 ? 10 : 3;
}

/**
 * @param {Uint8Array} secret
 * @param {string} side
 */
async function convert(secret, side) {
  if (side === "send") {
    const iv = crypto.getRandomValues(new Uint8Array(NONCE_BYTES));
    return [iv, new Uint8Array(await crypto.subtle.encrypt({ name: "AES-GCM", iv }, await key, secret))];
  }
  const iv = secret.subarray(0, NONCE_BYTES);
  const sealed = secret.subarray(NONCE_BYTES);
  return [new Uint8Array(await crypto.subtle.decrypt({ name: "AES-GCM", iv }, await key, sealed))];
}

addEventListener("rtctransform", (event) => {
  const { readable, writable, options } = /** @type {any} */ (event).transformer;
  const cipher = new TransformStream({
    async transform(frame, output) {
      const bytes = new Uint8Array(frame.data);
      const start = clearBytes(bytes, options.media);
      // A frame under another key is dropped.
      const parts = await convert(bytes.subarray(start), options.side).catch(() => null);
      if (!parts) return;
      frame.data = await new Blob([bytes.subarray(0, start), ...parts]).arrayBuffer();
      output.enqueue(frame);
    },
  });
  readable.pipeThrough(cipher).pipeTo(writable);
});
