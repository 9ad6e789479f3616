// What the server's page needs: the client, and a writer of recordings.
import { create, type MessageInitShape, toBinary } from "@bufbuild/protobuf";
import { type EpisodeSchema, RecordingSchema } from "../src/gen/tickwire/v1/recording_pb.js";
import { type Options, optionsToMessage } from "../src/options.js";
import { bytesOf, type Tensor } from "../src/tensor.js";

export * from "../src/browser.js";

const CRC_POLYNOMIAL = 0xedb88320;
const CRC_OF_BYTE = Uint32Array.from({ length: 256 }, (_, byte) => {
  let crc = byte;
  for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? CRC_POLYNOMIAL : 0);
  return crc;
});

/** An episode's `observation_digest` after one more observation. It starts from 0. */
export function addToDigest(digest: number, observation: Tensor): number {
  let crc = ~digest;
  for (const byte of bytesOf(observation)) crc = (crc >>> 8) ^ CRC_OF_BYTE[(crc ^ byte) & 0xff];
  return ~crc >>> 0;
}

export function recordingFile(
  envId: string,
  options: Options,
  episodes: MessageInitShape<typeof EpisodeSchema>[],
): Uint8Array<ArrayBuffer> {
  const header = { format: "tickwire-recording", version: 3, source: "keyboard" };
  const whole = episodes.map((episode) => ({ ...episode, isWhole: true }));
  const fields = { ...header, envId, options: optionsToMessage(options), episodes: whole };
  return toBinary(RecordingSchema, create(RecordingSchema, fields));
}
