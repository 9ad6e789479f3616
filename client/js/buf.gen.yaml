version: v2
clean: true
inputs:
  - directory: ../../proto
    paths:
      - ../../proto/tickwire/v1/options.proto
      - ../../proto/tickwire/v1/outcome.proto
      - ../../proto/tickwire/v1/recording.proto
      - ../../proto/tickwire/v1/simulation_service.proto
      - ../../proto/tickwire/v1/tensor.proto
plugins:
  - local: protoc-gen-es
    out: src/gen
    opt: [target=ts, import_extension=js]
