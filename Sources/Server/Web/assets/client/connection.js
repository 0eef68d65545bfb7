import { MartletError } from "./errors.js";

/** A browser has waited about five seconds by the time it reports a path lost, so little is added to that. */
const RESTART_AFTER_MS = 1000;
const LONGEST_RESTART_GAP_MS = 8000;

/**
 * @typedef {object} ConnectionOptions
 * @property {RTCConfiguration} configuration
 * @property {number} generation Which pair of connections this is, of those that the server has asked for.
 * @property {Worker} [transformWorker]
 */

/**
 * A peer connection that calls `restart`, ever more slowly, for as long as it has no path.
 * @param {RTCConfiguration} configuration
 * @param {() => Promise<unknown>} restart
 */
export function openConnection(configuration, restart) {
  const connection = new RTCPeerConnection({ bundlePolicy: "max-bundle", ...configuration });
  const hasPath = () => ["connected", "completed", "closed"].includes(connection.iceConnectionState);
  let isRecovering = false;

  connection.addEventListener("iceconnectionstatechange", async () => {
    if (isRecovering || !["disconnected", "failed"].includes(connection.iceConnectionState)) return;
    isRecovering = true;
    for (let gap = RESTART_AFTER_MS; !hasPath(); gap = Math.min(gap * 2, LONGEST_RESTART_GAP_MS)) {
      await new Promise((resolve) => setTimeout(resolve, gap));
      // A restart that fails is followed by the next, and the server ends a connection that stays dead.
      if (!hasPath()) await restart().catch(() => {});
    }
    isRecovering = false;
  });
  return connection;
}

/**
 * Whether these connections have had packets, and none for that long.
 * @param {RTCPeerConnection[]} connections
 * @param {number} milliseconds
 */
export async function haveFallenSilent(connections, milliseconds) {
  const reports = await Promise.all(connections.map((connection) => connection.getStats().catch(() => new Map())));
  /** @type {number[]} */
  const silences = [];
  for (const report of reports) {
    report.forEach(({ type, timestamp, lastPacketReceivedTimestamp: last }) => {
      if (type === "candidate-pair" && last) silences.push(timestamp - last);
    });
  }
  return silences.length > 0 && Math.min(...silences) >= milliseconds;
}

/** Throws unless this browser can pass encoded frames through a worker: media must not leave untransformed. */
export function requireTransforms() {
  if (!("RTCRtpScriptTransform" in window)) {
    throw new MartletError("unsupported", "This browser has no encoded transforms, so it cannot use transformWorker");
  }
}

/**
 * Passes an end's encoded frames through the app's worker, if it has one.
 * @param {RTCRtpSender | RTCRtpReceiver} end
 * @param {string} media
 * @param {Worker} [worker]
 */
export function applyTransform(end, media, worker) {
  if (!worker) return;
  const side = end instanceof RTCRtpSender ? "send" : "receive";
  const { RTCRtpScriptTransform } = /** @type {any} */ (window);
  Object.assign(end, { transform: new RTCRtpScriptTransform(worker, { side, media }) });
}
