// What the server's page needs: the client, and a writer of recordings.
import { create, type MessageInitShape, toBinary } from "@bufbuild/protobuf";
import { type EpisodeSchema, RecordingSchema } from "../src/gen/tickwire/v1/recording_pb.js";
import { type Options, optionsToMessage } from "../src/options.js";

export * from "../src/browser.js";

export function recordingFile(
  envId: string,
  options: Options,
  episodes: MessageInitShape<typeof EpisodeSchema>[],
): Uint8Array<ArrayBuffer> {
  const header = { format: "tickwire-recording", version: 2, source: "keyboard" };
  const fields = { ...header, envId, options: optionsToMessage(options), episodes };
  return toBinary(RecordingSchema, create(RecordingSchema, fields));
}
