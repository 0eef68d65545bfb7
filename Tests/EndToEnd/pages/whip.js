/** A WHIP publisher and a WHEP player that use nothing of `martlet.js`, as any other site's would. */

import { patternTrack } from "./pattern.js";
import { Watcher } from "./watcher.js";

class Session {
  connection = new RTCPeerConnection({ iceServers: [], bundlePolicy: "max-bundle" });
  #location = "";
  #token = "";

  /**
   * @param {string} url
   * @param {string} token
   */
  async open(url, token) {
    this.#token = token;
    await this.connection.setLocalDescription();
    const reply = await this.#send("POST", url, { "Content-Type": "application/sdp" }, this.#offer);
    this.#location = reply.headers.get("Location") ?? "";
    await this.connection.setRemoteDescription({ type: "answer", sdp: await reply.text() });
  }

  async restartIce() {
    const answer = this.connection.remoteDescription?.sdp ?? "";
    await this.connection.setLocalDescription(await this.connection.createOffer({ iceRestart: true }));
    const credentials = [/a=ice-ufrag:.*\r\n/g, /a=ice-pwd:.*\r\n/g];
    const fragment = [/m=.*\r\n/, /a=mid:.*\r\n/, ...credentials].map((line) => this.#offer.match(line)?.[0]).join("");
    const headers = { "Content-Type": "application/trickle-ice-sdpfrag", "If-Match": "*" };
    const theirs = await (await this.#send("PATCH", this.#location, headers, fragment)).text();
    const sdp = credentials.reduce((text, line) => text.replace(line, theirs.match(line)?.[0] ?? ""), answer);
    await this.connection.setRemoteDescription({ type: "answer", sdp });
  }

  async close() {
    await this.#send("DELETE", this.#location, {});
    this.connection.close();
  }

  /** @param {string} type */
  async stats(type) {
    return [...(await this.connection.getStats()).values()].filter((record) => record.type === type);
  }

  get #offer() {
    return this.connection.localDescription?.sdp ?? "";
  }

  /**
   * @param {string} method
   * @param {string} url
   * @param {Record<string, string>} headers
   * @param {string} [body]
   */
  async #send(method, url, headers, body) {
    const reply = await fetch(url, { method, body, headers: { ...headers, Authorization: `Bearer ${this.#token}` } });
    if (!reply.ok) throw new Error(await reply.text());
    return reply;
  }
}

/**
 * Sends the fake microphone and `name`'s pattern, and leaves `session` in the page.
 * @param {{url: string, token: string, name: string, height: number, rids: string[]}} options
 */
export async function publish({ url, token, name, height, rids }) {
  const session = new Session();
  const audio = { autoGainControl: false, echoCancellation: false, noiseSuppression: false };
  const stream = await navigator.mediaDevices.getUserMedia({ audio });
  const sendEncodings = rids.map((rid, index) => ({ rid, scaleResolutionDownBy: 2 ** (rids.length - 1 - index) }));
  const direction = "sendonly";
  session.connection.addTransceiver(stream.getAudioTracks()[0], { direction, streams: [stream] });
  const picture = Object.assign(patternTrack(name, height, 15), { contentHint: "motion" });
  const { sender } = session.connection.addTransceiver(picture, { direction, streams: [stream], sendEncodings });
  await sender.setParameters({ ...sender.getParameters(), degradationPreference: "maintain-resolution" });
  Object.assign(window, { session });
  await session.open(url, token);
}

/**
 * Leaves `session` in the page, and `played()`, which tells what has been seen and heard.
 * @param {{url: string, token: string, name: string | null}} options `name` is whose pattern to expect.
 */
export async function play({ url, token, name }) {
  const session = new Session();
  for (const kind of ["audio", "video"]) session.connection.addTransceiver(kind, { direction: "recvonly" });
  const tracks = session.connection.getReceivers().map(({ track }) => track);
  const video = document.body.appendChild(document.createElement("video"));
  Object.assign(video, { autoplay: true, width: 64, srcObject: new MediaStream(tracks) });
  const watcher = new Watcher(video, name);
  const played = async () => {
    const audio = (await session.stats("inbound-rtp")).find(({ kind }) => kind === "audio");
    return { ...watcher.report, energy: audio?.totalAudioEnergy ?? 0 };
  };
  Object.assign(window, { session, played });
  await session.open(url, token);
}
