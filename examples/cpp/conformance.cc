// Prints a line for each call of the conformance cases, made on a Play stream.
// Usage: conformance HOST:PORT conformance.json
#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>
#include <grpcpp/grpcpp.h>
#include <openssl/sha.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iostream>
#include <iterator>
#include <map>
#include <numeric>

#include "tickwire/v1/simulation_service.grpc.pb.h"

namespace pb = tickwire::v1;
namespace json = google::protobuf::util;
using google::protobuf::ListValue;
using google::protobuf::RepeatedField;
using google::protobuf::Struct;
using Stacks = std::map<int, std::string>;
using Tensors = google::protobuf::Map<std::string, pb::Tensor>;

void Check(bool holds, const std::string& complaint) {
  if (holds) return;
  std::cerr << complaint << "\n";
  std::exit(1);
}

void Parse(const Struct& fields, google::protobuf::Message* request) {
  std::string text;
  const bool parsed = json::MessageToJsonString(fields, &text).ok() &&
                      json::JsonStringToMessage(text, request).ok();
  Check(parsed, "not a valid request: " + text);
}

// A session with `tensors` sends a tensor in place of the list. The wire is little-endian.
template <typename T>
void PrintList(RepeatedField<T> list, const Tensors& tensors = {}, const std::string& name = "") {
  if (tensors.contains(name)) {
    const std::string& data = tensors.at(name).data();
    list.Resize(data.size() / sizeof(T), T());
    std::memcpy(list.mutable_data(), data.data(), list.size() * sizeof(T));
  }
  for (int i = 0; i < list.size(); i++) std::cout << (i ? "," : " ") << std::boolalpha << list[i];
}

void PrintDigest(const std::string& data) {
  unsigned char digest[SHA256_DIGEST_LENGTH];
  SHA256(reinterpret_cast<const unsigned char*>(data.data()), data.size(), digest);
  for (int i = 0; i < 8; i++) std::printf("%02x", digest[i]);
}

// The whole observations. With WIRE_NEWEST, each agent's frames push its oldest ones out.
std::string Observations(const pb::Outcome& outcome, const ListValue& agents, Stacks& stacks) {
  if (!outcome.has_frames()) return outcome.observations().data();
  const pb::Frames& frames = outcome.frames();
  const size_t frame_bytes =
      frames.data().size() / std::accumulate(frames.counts().begin(), frames.counts().end(), 0);
  std::string whole;
  size_t offset = 0;
  for (int i = 0; i < frames.counts_size(); i++) {
    std::string& stack = stacks[agents.values_size() ? agents.values(i).number_value() : i];
    const std::string fresh = frames.data().substr(offset, frames.counts(i) * frame_bytes);
    offset += fresh.size();
    stack = frames.replace(i) ? fresh : stack.substr(fresh.size()) + fresh;
    whole += stack;
  }
  return whole;
}

void Report(const pb::Outcome& outcome, const std::string& observations) {
  PrintDigest(observations);
  PrintList(outcome.rewards(), outcome.tensors(), "rewards");
  PrintList(outcome.terminated(), outcome.tensors(), "terminated");
  PrintList(outcome.truncated(), outcome.tensors(), "truncated");
  PrintList(outcome.info().ticks(), outcome.info().tensors(), "ticks");
  if (outcome.has_final()) {
    PrintList(outcome.final().positions());
    std::cout << " ";
    PrintDigest(outcome.final().observations().data());
    PrintList(outcome.final().info().ticks());
  }
  std::cout << "\n";
}

const pb::Outcome* OutcomeOf(const pb::PlayResponse& response) {
  if (response.has_reset()) return &response.reset().outcome();
  if (response.has_step()) return &response.step().outcome();
  if (response.has_rollout()) return &response.rollout().outcome();
  if (response.has_restore()) return &response.restore().outcome();
  return nullptr;
}

void Run(pb::SimulationService::Stub& stub, const Struct& test_case) {
  grpc::ClientContext context;
  const auto stream = stub.Play(&context);
  pb::PlayRequest request;
  const auto ask = [&] {
    pb::PlayResponse response;
    if (!stream->Write(request) || !stream->Read(&response)) {
      Check(false, stream->Finish().error_message());
    }
    request.Clear();
    return response;
  };

  Parse(test_case.fields().at("create").struct_value(), request.mutable_create_session());
  const pb::PlayResponse created = ask();
  if (created.has_failure()) {
    std::cout << "error " << created.failure().code() << "\n";
    return context.TryCancel();
  }
  const std::string& id = created.create_session().session_id();
  pb::SnapshotResponse saved;
  Stacks stacks;
  for (const auto& value : test_case.fields().at("calls").list_value().values()) {
    // Without its "expect", a call is a PlayRequest in JSON.
    Struct call = value.struct_value();
    call.mutable_fields()->erase("expect");
    auto& fields = *call.mutable_fields()->begin()->second.mutable_struct_value()->mutable_fields();
    fields["sessionId"].set_string_value(id);
    Parse(call, &request);
    if (request.has_restore()) *request.mutable_restore()->mutable_snapshots() = saved.snapshots();

    const pb::PlayResponse response = ask();
    if (response.has_snapshot()) saved = response.snapshot();
    if (response.has_failure()) {
      std::cout << "error " << response.failure().code() << "\n";
    } else if (const pb::Outcome* outcome = OutcomeOf(response)) {
      Report(*outcome, Observations(*outcome, fields["agents"].list_value(), stacks));
    } else {
      std::cout << "ok\n";
    }
  }
  request.mutable_close_session()->set_session_id(id);
  ask();
  stream->WritesDone();
  const grpc::Status status = stream->Finish();
  Check(status.ok(), status.error_message());
}

int main(int argc, char** argv) {
  Check(argc == 3, "usage: conformance HOST:PORT conformance.json");
  std::ifstream input(argv[2]);
  Struct file;
  const std::string text(std::istreambuf_iterator<char>(input), {});
  Check(json::JsonStringToMessage(text, &file).ok(), std::string("cannot read ") + argv[2]);
  pb::SimulationService::Stub stub(grpc::CreateChannel(argv[1], grpc::InsecureChannelCredentials()));
  for (const auto& test_case : file.fields().at("cases").list_value().values()) {
    Run(stub, test_case.struct_value());
  }
}
